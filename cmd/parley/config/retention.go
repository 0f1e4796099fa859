package config

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Retention says how long records are kept. Without a period, that is for ever.
type Retention struct {
	Messages Period `yaml:"messages"`
	Audit    Period `yaml:"audit"`
}

// Period is a duration that may also be written in days.
type Period string

// Duration is zero for a period that is not set.
func (p Period) Duration() time.Duration {
	duration, _ := p.parse() // check has seen it
	return duration
}

func (p Period) parse() (time.Duration, error) {
	const mostDays = 36_500
	text, inDays := strings.CutSuffix(string(p), "d")
	if !inDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.Atoi(text)
	if err != nil || days < 0 || days > mostDays {
		return 0, errors.New("not a number of days")
	}
	return time.Duration(days) * 24 * time.Hour, nil
}

func (r Retention) check(at place) {
	r.Messages.check(at.in("messages"))
	r.Audit.check(at.in("audit"))
}

func (p Period) check(at place) {
	if duration, err := p.parse(); p != "" && (err != nil || duration < time.Second) {
		at.fail("must be a period of a second or more, such as 90d or 12h; leave it out to keep everything")
	}
}
