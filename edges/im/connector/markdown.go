package connector

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extended "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

var (
	markdown     = goldmark.New(goldmark.WithExtensions(extension.Strikethrough)).Parser()
	languageName = regexp.MustCompile(`^[A-Za-z0-9]{1,20}$`)
)

const (
	maxURLBytes = 1000
	maxIndent   = 16
)

// Markdown reads a model's answer. HTML stays text, an image becomes a link and a table a code block.
func Markdown(source string) Text {
	if tangled(source) {
		return Plain(source)
	}
	r := reader{source: []byte(strings.ReplaceAll(source, "\r\n", "\n")), room: len(source) + maxPartBytes}
	r.blocks(markdown.Parse(text.NewReader(r.source)), "", "\n\n")
	if r.room < 0 {
		return Plain(source)
	}
	r.flush()
	return r.text
}

// tangled finds a line or paragraph that no one would write, on which the parser's time grows with the square of the length.
func tangled(source string) bool {
	const most, mostMarks = 300, 5000
	marks := 0
	for line := range strings.Lines(source) {
		if strings.Trim(line, " \t\r\n") == "" {
			marks = 0
		}
		for _, mark := range []string{"*", "_", "~", "["} {
			marks += strings.Count(line, mark)
		}
		nesting := len(line) - len(strings.TrimLeft(line, ">-*+ \t0123456789.)"))
		if nesting > most || strings.Count(line, "](") > most || marks > mostMarks {
			return true
		}
	}
	return false
}

type reader struct {
	source []byte
	text   Text
	// room is the bytes left for links' addresses, which references can repeat without end.
	room int
	// The last span is kept open while its look stays the same.
	look Span
	open strings.Builder
}

func (r *reader) add(look Span, text string) {
	if text == "" {
		return
	}
	if look != r.look {
		r.flush()
	}
	r.look = look
	r.open.WriteString(text)
}

func (r *reader) flush() {
	if r.open.Len() > 0 {
		r.look.Text = r.open.String()
		r.text = append(r.text, r.look)
		r.open.Reset()
	}
}

func (r *reader) blocks(parent ast.Node, indent, gap string) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if node.PreviousSibling() != nil {
			r.add(Span{}, gap+indent)
		}
		r.block(node, indent)
	}
}

func (r *reader) block(node ast.Node, indent string) {
	deeper := func(by string) string {
		if len(indent) >= maxIndent {
			return indent
		}
		return indent + by
	}
	lines := func() string { return strings.TrimRight(string(node.Lines().Value(r.source)), "\n") }
	switch node := node.(type) {
	case *ast.Heading:
		r.inlines(node, Span{Style: Bold})
	case *ast.FencedCodeBlock:
		r.add(Span{Style: Block, Language: string(languageName.Find(node.Language(r.source)))}, lines())
	case *ast.CodeBlock:
		r.add(Span{Style: Block}, lines())
	case *ast.HTMLBlock:
		r.add(Span{}, lines())
		if node.HasClosure() {
			r.add(Span{}, "\n"+strings.TrimRight(string(node.ClosureLine.Value(r.source)), "\n"))
		}
	case *ast.ThematicBreak:
		r.add(Span{}, "———")
	case *ast.Blockquote:
		r.add(Span{}, "▎")
		r.blocks(node, deeper("▎"), "\n")
	case *ast.List:
		for i, item := 0, node.FirstChild(); item != nil; i, item = i+1, item.NextSibling() {
			if i > 0 {
				r.add(Span{}, "\n"+indent)
			}
			marker := "• "
			if node.IsOrdered() {
				marker = strconv.Itoa(node.Start+i) + ". "
			}
			r.add(Span{}, marker)
			r.blocks(item, deeper("  "), "\n")
		}
	default:
		if source := lines(); strings.HasPrefix(source, "|") && strings.Contains(source, "\n|") {
			r.add(Span{Style: Block}, source)
		} else if node.HasChildren() {
			r.inlines(node, Span{})
		}
	}
}

func (r *reader) inlines(parent ast.Node, look Span) {
	with := func(style Style) Span { return Span{Style: look.Style | style, URL: look.URL} }
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			value := node.Value(r.source)
			if node.IsRaw() {
				value = bytes.ReplaceAll(value, []byte("\n"), []byte(" "))
			} else {
				value = unescape(value)
			}
			r.add(look, string(value))
			if node.SoftLineBreak() || node.HardLineBreak() {
				r.add(look, "\n")
			}
		case *ast.CodeSpan:
			r.inlines(node, Span{Style: Code})
		case *ast.Emphasis:
			r.inlines(node, with([]Style{Italic, Bold}[min(node.Level, 2)-1]))
		case *extended.Strikethrough:
			r.inlines(node, with(Strike))
		case *ast.Link:
			r.link(node, look, node.Destination)
		case *ast.Image:
			r.link(node, look, node.Destination)
		case *ast.AutoLink:
			r.add(look, string(node.Label(r.source)))
		case *ast.RawHTML:
			r.add(look, string(node.Segments.Value(r.source)))
		}
	}
}

// link keeps only web and mail addresses: other schemes can mention people.
func (r *reader) link(node ast.Node, look Span, destination []byte) {
	if r.room -= len(destination); r.room < 0 {
		return
	}
	address := strings.NewReplacer("|", "%7C", "(", "%28", ")", "%29").Replace(string(util.URLEscape(destination, true)))
	parsed, err := url.Parse(address)
	if err == nil && len(address) <= maxURLBytes && slices.Contains([]string{"http", "https", "mailto"}, parsed.Scheme) {
		look.URL = address
	}
	if r.inlines(node, look); !node.HasChildren() {
		r.add(look, string(destination))
	}
}

func unescape(value []byte) []byte {
	return util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(value)))
}
