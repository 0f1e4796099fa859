package conversation

import (
	"cmp"
	"slices"
	"time"

	"github.com/parley/parley/actors/agent"
	"github.com/parley/parley/actors/chat"
)

// state is a conversation as it will be once change is stored.
type state struct {
	env   *Env
	lease *Lease
	key   chat.Key
	now   time.Time // of this cycle

	conversation *chat.Conversation // nil until it is created
	members      chat.Members
	pos, seq     int64
	keys         keySet
	recent       recent

	open    []*chat.Run // every run that has not ended, oldest first
	running *chat.Run
	stint   int64 // the position at which the running turn started
	since   time.Time
	draft   draft
	meter   *agent.Meter    // the running turn's
	slot    *chat.Principal // whose slot the conversation holds
	// released counts the slots given back in this cycle, which the lease still counts.
	released int64

	change *chat.Change
}

func newState(env *Env, lease *Lease, key chat.Key, stored *chat.Stored, now time.Time) *state {
	s := &state{env: env, lease: lease, key: key, now: now, change: &chat.Change{}}
	if stored == nil {
		return s
	}
	s.conversation, s.members, s.pos, s.seq, s.open = stored.Conversation, stored.Members, stored.Pos, stored.Seq, stored.Open
	s.keys.partial, s.recent.after = stored.Seq > 0, stored.Pos
	slices.SortFunc(s.open, func(a, b *chat.Run) int { return cmp.Compare(a.FirstPos, b.FirstPos) })
	s.recover()
	return s
}

// facts are what a request needed from storage.
type facts struct {
	entry    *chat.Entry
	run      *chat.Run
	approval *chat.Approval
}

// needsFacts reports whether the request is about something that memory may not hold.
func (s *state) needsFacts(r *chat.Request) bool {
	switch {
	case s.conversation == nil || s.conversation.Deleted:
		return false
	case r.Post != nil:
		return (r.Post.Message.ClientMsgID != "" || r.Resent) && s.keys.mayHave(r.Post.DedupKey)
	case r.Decide != nil:
		return s.atGate(r.Decide.ApprovalID) == nil
	default:
		id := runAskedFor(r)
		return id != "" && s.openRun(id) == nil
	}
}

func runAskedFor(r *chat.Request) string {
	switch {
	case r.Cancel != nil:
		return r.Cancel.RunID
	case r.Look != nil:
		return r.Look.RunID
	default:
		return ""
	}
}

// decide answers a request. If it returns an error, it has changed nothing.
func (s *state) decide(r *chat.Request, f facts) (*chat.Reply, error) {
	if s.conversation == nil && r.Create != nil {
		return s.create(r)
	}
	switch {
	case s.conversation == nil:
		return nil, chat.ErrNotFound.Withf("there is no conversation %d", s.key.ID)
	case s.conversation.Deleted:
		return nil, chat.ErrDeleted
	case r.Decide != nil:
		return s.answerGate(&r.From, r.Decide, f)
	case r.Cancel != nil:
		return s.cancel(&r.From, s.knownRun(r.Cancel.RunID, f))
	case r.Post != nil && r.Create != nil && r.Create.Join:
		return s.joinAndPost(r, f)
	case !s.members.Has(r.From.ID):
		return nil, s.notMember()
	case r.Post != nil:
		return s.post(&r.From, r.Post, f)
	case r.Edit != nil:
		return &chat.Reply{}, s.edit(&r.From, r.Edit)
	case r.Read != nil:
		s.markRead(r.From.ID, *r.Read)
	case r.Look != nil:
		return &chat.Reply{Run: s.knownRun(r.Look.RunID, f)}, nil
	}
	return &chat.Reply{}, nil
}

func (s *state) openRun(id string) *chat.Run {
	for _, run := range s.open {
		if run.ID == id {
			return run
		}
	}
	return nil
}

func (s *state) knownRun(id string, f facts) *chat.Run { return cmp.Or(s.openRun(id), f.run) }

func (s *state) atGate(approvalID string) *chat.Run {
	for _, run := range s.open {
		if run.Gate != nil && run.Gate.ID == approvalID {
			return run
		}
	}
	return nil
}

// append adds an entry to the log, and to run if there is one.
func (s *state) append(run *chat.Run, entry *chat.Entry) {
	s.pos++
	entry.Pos, entry.At = s.pos, s.now
	if entry.Message != nil {
		s.seq++
		entry.Message.Seq = s.seq
	}
	if run != nil {
		entry.RunID, entry.UserID, entry.Try, run.LastPos = run.ID, run.User.ID, run.Retries, s.pos
		if !slices.Contains(s.change.Runs, run) {
			s.change.Runs = append(s.change.Runs, run)
		}
		s.account(run, entry)
	}
	s.change.Entries = append(s.change.Entries, entry)
}

// takeChange ends the cycle's decisions.
func (s *state) takeChange() *chat.Change {
	change := s.change
	s.change = &chat.Change{}
	change.Key, change.Epoch, change.Pos, change.Seq = s.key, s.lease.Epoch, s.pos, s.seq
	if s.conversation != nil {
		change.Ref = s.conversation.Ref
	}
	return change
}

// complete adds to a reply what is true now that the change is stored.
// It refuses a reader whom a later request of the same cycle removed, as there is nothing left to show them.
func (s *state) complete(r *chat.Request, reply *chat.Reply) error {
	if reply.Run != nil {
		reply.Run = new(*reply.Run)
	}
	if !s.members.Has(r.From.ID) {
		if r.Post != nil || r.Decide != nil || r.Cancel != nil || r.Edit != nil {
			return nil
		}
		return s.notMember()
	}
	reply.Snapshot = &chat.Snapshot{Conversation: s.conversation, Pos: s.pos, LastSeq: s.seq}
	if s.running != nil {
		reply.Snapshot.Draft = s.draft.whole(s.running)
	}
	if r.Look != nil && r.Look.Open {
		for _, run := range s.open {
			reply.Snapshot.Open = append(reply.Snapshot.Open, new(*run))
		}
	}
	if r.Look != nil && r.Look.Members {
		reply.Snapshot.Members = s.members
	}
	return nil
}

func (s *state) notMember() error {
	if s.conversation.Deleted {
		return chat.ErrDeleted
	}
	return chat.ErrForbidden.Withf("you are not a member of conversation %d", s.key.ID)
}
