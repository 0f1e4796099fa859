package im

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/parley/parley/actors/chat"
)

// A name is one way to call on an agent.
type name struct {
	folded []rune
	agent  string
}

// names is in order of preference: the longest, then the conversation's own agents.
type names []name

func namesIn(agents *chat.Agents, in *chat.Conversation) names {
	var all names
	add := func(text, agent string) {
		if text != "" {
			all = append(all, name{[]rune(strings.Map(fold, text)), agent})
		}
	}
	add("AI", firstAgent(agents, in))
	for _, code := range slices.Concat(in.Agents, slices.Sorted(maps.Keys(agents.ByCode))) {
		if agent := agents.ByCode[code]; agent != nil && agent.Serves(in.Key.Tenant) {
			add(agent.Code, code)
			add(agent.Name, code)
		}
	}
	slices.SortStableFunc(all, func(a, b name) int { return cmp.Compare(len(b.folded), len(a.folded)) })
	return all
}

// fold hides letter case, full-width forms and kinds of space.
func fold(r rune) rune {
	if r >= utf8.RuneSelf {
		r = cmp.Or(width.LookupRune(r).Folded(), r)
	}
	if unicode.IsSpace(r) {
		return ' '
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// length returns how many bytes of text the name begins it with, or -1.
func (n name) length(text string) int {
	length := 0
	for _, want := range n.folded {
		r, size := utf8.DecodeRuneInString(text[length:])
		if size == 0 || fold(r) != want {
			return -1
		}
		length += size
	}
	return length
}

func nextAt(text string) int { return strings.IndexAny(text, "@＠") }

// find returns the first agent that text mentions, and the text without the mentions of that agent.
func (all names) find(text string) (agent, rest string, ok bool) {
	var kept strings.Builder
	copied := 0
	for from := 0; ; {
		at := nextAt(text[from:])
		if at < 0 {
			break
		}
		at += from
		_, size := utf8.DecodeRuneInString(text[at:])
		from = at + size
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		if at > copied && (inWord(before) || before == '/') {
			continue // an e-mail address or a link
		}
		called, length := all.opening(text[from:])
		if length < 0 || ok && called != agent {
			continue
		}
		kept.WriteString(text[copied:at])
		agent, ok, from = called, true, from+length
		switch {
		case at == 0:
			from = len(text) - len(strings.TrimLeftFunc(text[from:], func(r rune) bool { return strings.ContainsRune(" ,:", fold(r)) }))
		case unicode.IsSpace(before):
			from = len(text) - len(strings.TrimLeft(text[from:], " "))
		}
		copied = from
	}
	if !ok {
		return "", "", false
	}
	return agent, strings.TrimSpace(kept.String() + text[copied:]), true
}

// opening returns the agent whose whole name text begins with, and the name's length or -1.
func (all names) opening(text string) (agent string, length int) {
	for _, n := range all {
		if length := n.length(text); length >= 0 && !goesOn(n.folded[len(n.folded)-1], text[length:]) {
			return n.agent, length
		}
	}
	return "", -1
}

// goesOn reports whether rest makes a longer name, or a domain, of one that ends in last.
func goesOn(last rune, rest string) bool {
	next, size := utf8.DecodeRuneInString(rest)
	if next == '.' || next == '-' {
		next, _ = utf8.DecodeRuneInString(rest[size:])
		return inWord(next)
	}
	return inWord(last) && inWord(next)
}

// inWord reports whether r is part of a word, in a script that puts spaces after names.
func inWord(r rune) bool {
	unspaced := unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	joins := r == '_' || unicode.In(r, unicode.Lu, unicode.Ll, unicode.Lo, unicode.Nd, unicode.Mn, unicode.Mc)
	return joins && !unspaced && !unicode.Is(unicode.Variation_Selector, r)
}
