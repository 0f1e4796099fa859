package conversation

import (
	"sync"

	"github.com/parley/parley/actors/chat"
)

// Slots counts a node's running turns.
type Slots struct {
	mu     sync.Mutex
	total  int
	byUser map[slotUser]int
}

type slotUser struct{ tenant, id string }

// Running is the number of turns that run now.
func (s *Slots) Running() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total
}

// take counts a turn. With nil limits it cannot fail: a turn that was accepted earlier must run.
func (s *Slots) take(p *chat.Principal, limits *chat.Limits) error {
	user := slotUser{p.Tenant, p.ID}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case limits == nil:
	case s.total >= limits.RunningTurns:
		return chat.ErrLimit.Withf("this server is running %d turns (limits.running_turns)", limits.RunningTurns)
	case !p.Service && s.byUser[user] >= limits.UserTurns:
		return chat.ErrLimit.Withf("you are running %d turns (limits.user_turns)", limits.UserTurns)
	}
	if s.byUser == nil {
		s.byUser = map[slotUser]int{}
	}
	s.total++
	s.byUser[user]++
	return nil
}

func (s *Slots) release(p *chat.Principal) {
	user := slotUser{p.Tenant, p.ID}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total--
	if s.byUser[user]--; s.byUser[user] == 0 {
		delete(s.byUser, user)
	}
}
