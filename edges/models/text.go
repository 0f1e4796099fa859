package models

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A server may split a character between two events, as raw bytes or as the two
// escapes of a surrogate pair. So strings are decoded onto the end of what came
// before, where a lone first half waits in its three-byte form.

// AppendText appends the text of a JSON string. Any other value adds nothing.
func AppendText(dst []byte, value gjson.Result) []byte {
	if value.Type == gjson.String {
		dst, _, _ = unescape(dst, []byte(value.Raw[1:]))
	}
	return dst
}

// Valid returns the text with whatever is not UTF-8 replaced.
func Valid(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	return string(bytes.ToValidUTF8(text, []byte("\uFFFD")))
}

// special marks the bytes that cannot stand in a JSON string as they are.
var special = func() (table [256]bool) {
	for c := range table {
		table[c] = c < ' ' || c == '"' || c == '\\'
	}
	return table
}()

const escapes, escaped = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

// unescape appends a JSON string's text up to its closing quote, and returns what follows that.
func unescape(dst, s []byte) (text, rest []byte, ok bool) {
	for {
		plain := 0
		for plain < len(s) && !special[s[plain]] {
			plain++
		}
		dst, s = append(dst, s[:plain]...), s[plain:]
		switch {
		case len(s) > 0 && s[0] == '"':
			return dst, s[1:], true
		case len(s) < 2 || s[0] != '\\':
			return dst, nil, false
		case s[1] == 'u' && len(s) >= 6:
			unit, err := strconv.ParseUint(string(s[2:6]), 16, 16)
			if err != nil {
				return dst, nil, false
			}
			dst, s = appendUnit(dst, rune(unit)), s[6:]
		default:
			at := strings.IndexByte(escapes, s[1])
			if at < 0 {
				return dst, nil, false
			}
			dst, s = append(dst, escaped[at]), s[2:]
		}
	}
}

func appendUnit(dst []byte, unit rune) []byte {
	switch n := len(dst); {
	case unit&^0x3FF == 0xD800:
		return append(dst, 0xED, 0x80|byte(unit>>6)&0x3F, 0x80|byte(unit)&0x3F)
	case unit&^0x3FF == 0xDC00 && endsInHalf(dst):
		first := 0xD000 | rune(dst[n-2]&0x3F)<<6 | rune(dst[n-1]&0x3F)
		return utf8.AppendRune(dst[:n-3], utf16.DecodeRune(first, unit))
	default:
		return utf8.AppendRune(dst, unit)
	}
}

func endsInHalf(text []byte) bool {
	n := len(text)
	return n >= 3 && text[n-3] == 0xED && text[n-2]&0xF0 == 0xA0
}

// wholeCharacters is the length of text without a last character that has only begun.
func wholeCharacters(text []byte) int {
	if endsInHalf(text) {
		return len(text) - 3
	}
	for i := len(text) - 1; i >= 0 && i > len(text)-utf8.UTFMax; i-- {
		if utf8.RuneStart(text[i]) && !utf8.FullRune(text[i:]) {
			return i
		}
	}
	return len(text)
}

// Pattern is what stood around the one string that mattered in an event. Most
// events differ from the last only in that string and in padding, and need no parsing.
type Pattern struct {
	head, tail []byte
	obfuscated bool
}

// Learn takes the pattern from a valid JSON object and a string in it.
func (p *Pattern) Learn(event string, value gjson.Result) {
	tail := strings.TrimRight(event[value.Index+len(value.Raw):len(event)-1], " ")
	// OpenAI pads with a last field of random letters, and Anthropic with spaces.
	const field = `,"obfuscation":"`
	at := strings.LastIndex(tail, field)
	if p.obfuscated = at >= 0 && strings.IndexByte(tail[at+len(field):], '"') == len(tail)-at-len(field)-1; p.obfuscated {
		tail = tail[:at+len(field)]
	}
	p.head, p.tail = append(p.head[:0], event[:value.Index+1]...), append(p.tail[:0], tail...)
}

// Forget makes the pattern match nothing.
func (p *Pattern) Forget() { p.head = p.head[:0] }

// Append adds the event's string to text, if the event fits the pattern.
func (p *Pattern) Append(text *[]byte, event []byte) bool {
	rest, ok := bytes.CutPrefix(event, p.head)
	if !ok || len(p.head) == 0 || endsInHalf(*text) { // joining two halves could not be undone
		return false
	}
	longer, rest, ok := unescape(*text, rest)
	if ok {
		rest, ok = bytes.CutPrefix(rest, p.tail)
	}
	if ok && p.obfuscated {
		_, rest, ok = unescape(longer[len(longer):], rest)
	}
	if ok = ok && string(bytes.TrimLeft(rest, " ")) == "}"; ok {
		*text = longer
	}
	return ok
}
