package connector

import (
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxPartBytes is more text than any platform takes in a message.
const maxPartBytes = 32 << 10

// Next returns the message that begins at an offset of String, and where the one after it begins: 0 if
// there is none. A code block that has to be cut is a whole block in each message.
func (t Text) Next(from int, fits func(Text) bool) (part Text, next int) {
	all := t.String()
	window := all[min(from, len(all)):min(len(all), from+maxPartBytes)]
	whole := func(size int) int {
		for size > 0 && from+size < len(all) && !utf8.RuneStart(all[from+size]) {
			size--
		}
		return size
	}
	size := whole(sort.Search(len(window), func(i int) bool { return !fits(t.slice(from, from+whole(i+1))) }))
	if size == 0 {
		_, size = utf8.DecodeRuneInString(window) // always move on
	}
	if from+size < len(all) {
		size = bestCut(t.slice(from, from+size), all[from+size:])
	}
	if next = from + size; strings.TrimSpace(all[min(next, len(all)):]) == "" {
		next = 0
	}
	return t.slice(from, from+size), next
}

// bestCut returns how many bytes to keep of the longest text that fits.
func bestCut(longest Text, rest string) int {
	text := longest.String()
	if last := longest[len(longest)-1]; last.Style == Block {
		start := len(text) - len(last.Text)
		if strings.TrimSpace(text[:start]) != "" {
			return start // the block may fit in the next message
		}
	}
	for _, boundary := range []string{"\n\n", "\n", "。", ". ", " "} {
		if at := strings.LastIndex(text, boundary); at > len(text)/2 {
			return at + len(boundary)
		}
	}
	after, _ := utf8.DecodeRuneInString(rest)
	for cut := len(text); cut > len(text)/2; {
		before, size := utf8.DecodeLastRuneInString(text[:cut])
		if !joined(before, after) {
			return cut
		}
		cut, after = cut-size, before
	}
	return len(text)
}

// joined reports whether two code points may be parts of one character as a reader sees it.
func joined(before, after rune) bool {
	const zeroWidthJoiner, firstSkinTone, lastSkinTone = 0x200D, 0x1F3FB, 0x1F3FF
	return before == zeroWidthJoiner || unicode.In(after, unicode.M, unicode.Cf) || after >= firstSkinTone && after <= lastSkinTone ||
		unicode.Is(unicode.Regional_Indicator, before) && unicode.Is(unicode.Regional_Indicator, after)
}
