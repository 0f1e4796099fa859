package conversation

import (
	"maps"
	"slices"
	"time"

	"github.com/parley/parley/actors/chat"
)

// post stores a message, and queues its turn in the same change.
func (s *state) post(from *chat.Principal, post *chat.Post, f facts) (*chat.Reply, error) {
	if f.entry != nil {
		return s.repeat(from, post, f)
	}
	turn := post.Turn
	if turn != nil && turn.Rule != nil && !s.mayFire(turn.Rule) {
		turn = nil
	}
	if turn != nil {
		if err := s.admit(&turn.Run.User, turn.OnBusy); err != nil {
			if turn.Rule == nil {
				return nil, err
			}
			turn = nil // the message is for the group, whether or not a rule can answer it
		}
	}
	posted := post.Message
	entry := &chat.Entry{Message: &posted, Text: post.Text, DedupKey: post.DedupKey}
	var run *chat.Run
	if turn != nil {
		run, entry.Input = new(turn.Run), &turn.Input
		s.coolDown(turn.Rule)
	}
	s.append(run, entry)
	s.keys.add(post.DedupKey)
	if run != nil {
		run.Key, run.Ref, run.Group, run.CreatedAt = s.key, s.conversation.Ref, s.conversation.Type == chat.TypeGroup, s.now
		run.MessageID, run.MessageSeq, run.FirstPos = posted.ID, posted.Seq, entry.Pos
		s.open = append(s.open, run)
		s.enqueue(run)
	}
	return &chat.Reply{Message: entry.AsMessage(), Run: run}, nil
}

// repeat answers a message whose dedup key is already stored.
func (s *state) repeat(from *chat.Principal, post *chat.Post, f facts) (*chat.Reply, error) {
	first := f.entry
	// In a group, the agent follows from the text and from rules that may have changed since.
	otherAgent := post.Turn != nil && post.Turn.Run.Source != chat.SourceRule && post.Turn.Run.Source != chat.SourceGroup &&
		(first.Input == nil || first.Input.Agent != post.Turn.Input.Agent)
	if first.Text != post.Text || first.Message.SenderID != from.ID || otherAgent {
		conflict := chat.ErrConflict.Withf("this clientMsgId was used for a message with another text, agent or sender")
		conflict.Stored = first.AsMessage()
		return nil, conflict
	}
	run := s.knownRun(first.RunID, f)
	// A chat platform resends by itself, and so does a node, whose copy has the stored id. Neither is anyone asking for a retry.
	if run != nil && run.User.ID == from.ID && !run.Lent() && run.Origin == nil && first.Message.ID != post.Message.ID {
		s.retry(run, from)
	}
	return &chat.Reply{Message: first.AsMessage(), Run: run, Duplicate: true}, nil
}

// admit makes room for a new turn, or says why there is none.
func (s *state) admit(user *chat.Principal, onBusy string) error {
	queued, paused := 0, 0
	for _, run := range s.open {
		switch run.Status {
		case chat.Queued:
			queued++
		case chat.Pending:
			paused++
		}
	}
	switch limit := s.env.Limits.QueuedTurns; {
	case paused >= s.env.Limits.PausedTurns:
		return chat.ErrLimit.Withf("%d turns in this conversation wait for approval (limits.paused_turns)", paused)
	case s.running == nil && queued == 0:
		return s.takeSlot(user, &s.env.Limits)
	case onBusy == chat.OnBusyReject:
		return chat.ErrBusy
	case queued >= limit:
		return chat.ErrLimit.Withf("%d turns are already queued in this conversation (limits.queued_turns)", limit)
	case onBusy == chat.OnBusyInterrupt && s.running != nil && s.running.Author == user.ID && s.running.User.ID == user.ID:
		s.stop(s.running, chat.ErrCancelled.Withf("the turn was interrupted by a newer message"), user)
	}
	return nil
}

func (s *state) mayFire(rule *chat.Rule) bool {
	return s.members.Has(rule.RunAs.ID) && !s.now.Before(s.conversation.QuietUntil[rule.ID])
}

func (s *state) coolDown(rule *chat.Rule) {
	if rule == nil || rule.Cooldown <= 0 {
		return
	}
	quiet := map[string]time.Time{rule.ID: s.now.Add(rule.Cooldown)}
	for id, until := range s.conversation.QuietUntil {
		if until.After(s.now) {
			quiet[id] = until
		}
	}
	s.amend().QuietUntil = quiet
}

// create makes the conversation, unless the request that would make it is refused.
func (s *state) create(r *chat.Request) (*chat.Reply, error) {
	spec := r.Create
	s.conversation = &chat.Conversation{Key: s.key, Ref: spec.Ref, Type: spec.Type, Name: spec.Name, Owner: spec.Owner, Agents: spec.Agents, CreatedAt: s.now}
	s.change.Conversation = s.conversation
	err := s.addMembers(append(slices.Clip(spec.Members), spec.Owner))
	var reply *chat.Reply
	if err == nil {
		reply, err = s.decide(r, facts{})
	}
	if err != nil {
		s.conversation, s.members, s.change = nil, nil, &chat.Change{}
	}
	return reply, err
}

// joinAndPost admits a sender whom a chat platform has vouched for.
func (s *state) joinAndPost(r *chat.Request, f facts) (*chat.Reply, error) {
	joining := []string{r.From.ID}
	if turn := r.Post.Turn; turn != nil {
		joining = append(joining, turn.Run.User.ID)
	}
	members, changed := s.members, maps.Clone(s.change.Members)
	if err := s.addMembers(joining); err != nil {
		return nil, err
	}
	reply, err := s.post(&r.From, r.Post, f)
	if err != nil {
		s.members, s.change.Members = members, changed
	}
	return reply, err
}
