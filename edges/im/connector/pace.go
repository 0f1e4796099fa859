package connector

import (
	"maps"
	"sync"
	"time"
)

// pacer spaces calls so that they stay within a platform's limits.
type pacer struct {
	pace Pace
	// nodes is how many like this one share the limits that hold over all chats.
	nodes func() float64

	mu      sync.Mutex
	free    map[string]time.Time // by limit: when its next call may be made
	pruneAt int
}

// The kinds of call.
type call int

const (
	posting call = iota
	editing
	// previewing leaves room for the others. It counts as an edit even if it posts, since an edit must follow.
	previewing
)

// limits returns the intervals that a call is subject to.
func (p *pacer) limits(in Place, kind call) map[string]time.Duration {
	shared := func(interval time.Duration) time.Duration { return time.Duration(float64(interval) * p.nodes()) }
	limits := map[string]time.Duration{"all": shared(p.pace.All)}
	if kind != posting {
		limits["edits"] = shared(p.pace.Edits)
	}
	if in.Person != "" {
		limits["person "+in.Person] = p.pace.Direct
	} else {
		limits["group "+in.Chat] = p.pace.Group
	}
	return limits
}

// take claims a call and returns 0, or returns how long until there may be room for it.
func (p *pacer) take(in Place, kind call) (wait time.Duration) {
	limits := p.limits(in, kind)
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for name, interval := range limits {
		free := p.free[name]
		if kind == previewing {
			free = free.Add(interval / 2)
		}
		wait = max(wait, free.Sub(now))
	}
	if wait > 0 {
		return wait
	}
	for name, interval := range limits {
		p.free[name] = now.Add(interval)
	}
	if len(p.free) > p.pruneAt {
		maps.DeleteFunc(p.free, func(_ string, free time.Time) bool { return now.Sub(free) > time.Minute })
		p.pruneAt = 2*len(p.free) + 64
	}
	return 0
}

// obey holds back calls like one that the platform refused with a time to wait.
func (p *pacer) obey(in Place, kind call, wait time.Duration) {
	limits := p.limits(in, kind)
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, interval := range limits {
		if name != "all" && interval > 0 {
			p.free[name] = time.Now().Add(wait)
		}
	}
}
