package chat

import (
	"strconv"
	"strings"
)

// Cursor is how much of a conversation a client has. It refers only to stored
// positions and to counts of text, so it holds across restarts and nodes.
type Cursor struct {
	Pos  int64 // every entry up to this one
	Part int   // and the parts of the next entry up to this one
	// Text and Thought count the code points received of the reply being written.
	Text, Thought int
}

// Append writes the opaque form that clients hold.
func (c Cursor) Append(dst []byte) []byte {
	dst = strconv.AppendInt(dst, c.Pos, 36)
	for _, n := range [...]int{c.Part, c.Text, c.Thought} {
		dst = strconv.AppendInt(append(dst, '.'), int64(n), 36)
	}
	return dst
}

func (c Cursor) String() string { return string(c.Append(nil)) }

// ParseCursor reads what String wrote.
func ParseCursor(s string) (Cursor, error) {
	invalid := ErrInvalid.Withf("%.40q is not an event id that this server sent", s)
	fields := strings.SplitN(s, ".", 5)
	if len(fields) != 4 {
		return Cursor{}, invalid
	}
	var numbers [4]int64
	for i, bits := range [...]int{53, 4, 31, 31} {
		n, err := strconv.ParseUint(fields[i], 36, bits)
		if err != nil || i == 1 && n >= partEnd { // past an entry's end, a cursor names the entry itself
			return Cursor{}, invalid
		}
		numbers[i] = int64(n)
	}
	return Cursor{Pos: numbers[0], Part: int(numbers[1]), Text: int(numbers[2]), Thought: int(numbers[3])}, nil
}

// skip returns s without its first n code points.
func skip(s string, n int) string {
	for i := range s {
		if n <= 0 {
			return s[i:]
		}
		n--
	}
	return ""
}
