package im

import (
	"encoding/json"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/parley/parley/actors/chat"
)

const (
	maxWhenBytes = 4096
	// maxRegexSteps bounds the work for each character of a message: in one regex, and in all of a group's.
	maxRegexSteps = 2000
	// maxRegexWork bounds steps times bytes, which at those two limits would be a minute of CPU for one message.
	maxRegexWork = 16_000_000
)

// A condition is a When, ready to match.
type condition struct {
	When
	regex *regexp.Regexp
	steps int
}

var conditions, _ = lru.New[string, *condition](4096) // fails only for a size below 1

func conditionOf(when json.RawMessage) (*condition, error) {
	if c, ok := conditions.Get(string(when)); ok {
		return c, nil
	}
	c := &condition{}
	switch err := json.Unmarshal(when, &c.When); {
	case err != nil:
		return nil, err
	case len(when) > maxWhenBytes:
		return nil, chat.ErrInvalid.Withf("when is at most %d bytes", maxWhenBytes)
	case strings.TrimSpace(c.Keyword) == "" && c.Regex == "" && c.Category == "" && !c.Always:
		return nil, chat.ErrInvalid.Withf("when needs a keyword, a regex, a category or always: true")
	case c.From != nil && slices.Contains(c.From, ""):
		return nil, chat.ErrInvalid.Withf("from holds an empty id")
	}
	c.Keyword = strings.Map(fold, c.Keyword)
	if err := c.compileRegex(); err != nil {
		return nil, err
	}
	conditions.Add(string(when), c)
	return c, nil
}

func (c *condition) compileRegex() error {
	if c.Regex == "" {
		return nil
	}
	parsed, err := syntax.Parse(c.Regex, syntax.Perl)
	if err != nil {
		return chat.ErrInvalid.Withf("regex is not valid RE2: %.200v", err)
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil || len(program.Inst) > maxRegexSteps {
		return errTooComplex
	}
	c.steps = len(program.Inst)
	c.regex, err = regexp.Compile(c.Regex)
	return err
}

var errTooComplex = chat.ErrInvalid.Withf("regex is too complex: a group's regexes compile to at most %d steps in all", maxRegexSteps)

func firstMatch(rules []chat.Rule, m Message) *chat.Rule {
	if len(rules) == 0 {
		return nil
	}
	folded, steps := strings.Map(fold, m.Text), 0
	for i := range rules {
		if c, err := conditionOf(rules[i].When); err == nil {
			steps += c.steps
		}
	}
	m.Text = m.Text[:min(len(m.Text), maxRegexWork/max(steps, 1))] // only regexes read it
	for i := range rules {
		if c, err := conditionOf(rules[i].When); err == nil && c.matches(m, folded) {
			return &rules[i]
		}
	}
	return nil
}

func (c *condition) matches(m Message, folded string) bool {
	named := slices.Contains(c.From, m.SenderID) || slices.Contains(c.From, m.PlatformID)
	return (named || len(c.From) == 0 && !m.Bot) &&
		(c.Category == "" || strings.EqualFold(c.Category, strings.TrimSpace(m.Category))) &&
		strings.Contains(folded, c.Keyword) &&
		(c.regex == nil || c.regex.MatchString(m.Text))
}
