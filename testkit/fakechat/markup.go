package fakechat

import (
	"html"
	"regexp"
	"strings"
)

var fenced = regexp.MustCompile("(?s)```(?:\\w*\\n)?(.*?)\\n?```")

// readFenced fills in a message from markup in which backticks fence code and entities escape text.
func (s *Service) readFenced(m *Message, markup string, entitiesInCode bool) {
	if strings.Count(markup, "```")%2 != 0 {
		s.broken("a code block is not closed")
	}
	m.Text, m.Code = "", nil
	from := 0
	for _, at := range fenced.FindAllStringSubmatchIndex(markup, -1) {
		code := markup[at[2]:at[3]]
		if entitiesInCode {
			code = html.UnescapeString(code)
		}
		m.Text, m.Code, from = m.Text+html.UnescapeString(markup[from:at[0]])+code, append(m.Code, code), at[1]
	}
	m.Text += html.UnescapeString(markup[from:])
}
