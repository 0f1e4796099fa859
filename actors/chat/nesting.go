package chat

// MaxNesting bounds JSON from clients, models and tools. It is stored inside records,
// and a record that passed the decoder's own limit of 10,000 could never be read again.
const MaxNesting = 1000

// TooDeep reports whether JSON nests arrays and objects more than MaxNesting deep.
func TooDeep(text []byte) bool {
	if len(text) <= MaxNesting {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= MaxNesting; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > MaxNesting
}
