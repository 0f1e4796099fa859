package connector

import "strings"

// Style is a set of the looks that all platforms have.
type Style uint8

// Code is within a line, and Block a code block on lines of its own.
const (
	Bold Style = 1 << iota
	Italic
	Strike
	Code
	Block
)

// Span is literal text with one look. A platform escapes it, so no markup or mention can come from it.
type Span struct {
	Text  string
	Style Style
	// URL is http, https or mailto, and percent-encoded.
	URL string
	// Language is a code block's, in ASCII letters and digits.
	Language string
}

// Text is a message in no platform's markup.
type Text []Span

// Plain is text with no looks.
func Plain(text string) Text { return Text{{Text: text}} }

// String is the text without its looks.
func (t Text) String() string {
	var all strings.Builder
	for _, span := range t {
		all.WriteString(span.Text)
	}
	return all.String()
}

// Marks are a platform's delimiters for emphasis.
type Marks struct{ Bold, Italic, Strike string }

// Around puts the marks of a style around each line of escaped text. They must touch the words to count.
func (m Marks) Around(text string, style Style) string {
	if style&(Bold|Italic|Strike) == 0 {
		return text
	}
	var marked strings.Builder
	for line := range strings.Lines(text) {
		words := strings.TrimSpace(line)
		if words == "" {
			marked.WriteString(line)
			continue
		}
		before, after, _ := strings.Cut(line, words)
		for i, mark := range []string{m.Bold, m.Italic, m.Strike} {
			if style&(Bold<<i) != 0 {
				words = mark + words + mark
			}
		}
		marked.WriteString(before + words + after)
	}
	return marked.String()
}

// Joiner is an invisible character. It breaks up what a platform would act on and offers no escape for.
const Joiner = "\u2060"

// slice returns the bytes from one offset of String up to another.
func (t Text) slice(from, to int) (part Text) {
	for _, span := range t {
		if to <= 0 {
			break
		}
		size := len(span.Text)
		if from < size {
			span.Text = span.Text[max(0, from):min(to, size)]
			part = append(part, span)
		}
		from, to = from-size, to-size
	}
	return part
}

// Fenced is a code block in backticks, which nothing in the code can close.
func Fenced(language, code string) string {
	return "```" + language + "\n" + strings.ReplaceAll(strings.TrimSuffix(code, "\n"), "``", "`"+Joiner+"`"+Joiner) + "\n```"
}
