package conversation

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/parley/parley/actors/chat"
)

// maxCrashes is how often a turn may be interrupted at the same step before it fails.
const maxCrashes = 8

func (s *state) enqueue(run *chat.Run) {
	run.Status, run.QueuedPos = chat.Queued, s.pos
	s.advance()
}

// advance starts the turn that has waited longest, if none is running.
func (s *state) advance() {
	if s.running != nil {
		return
	}
	var next *chat.Run
	for _, run := range s.open {
		if run.Status == chat.Queued && (next == nil || run.QueuedPos < next.QueuedPos) {
			next = run
		}
	}
	if next != nil && s.slot == nil {
		_ = s.takeSlot(&next.User, nil)
	}
	// The slot is counted before Draining is read, so whoever drains sees one or the other.
	if next == nil || s.lease.Draining.Load() {
		s.releaseSlot()
		return
	}
	started := &chat.TurnStarted{AgentCode: next.Agent, UserID: next.User.ID, MessageID: next.MessageID}
	if n := len(s.change.Entries); n > 0 && s.change.Entries[n-1].RunID == next.ID {
		s.change.Entries[n-1].Started = started
	} else {
		s.append(next, &chat.Entry{Started: started})
	}
	next.Status, s.running, s.stint, s.since = chat.Running, next, s.pos, s.now
}

func (s *state) takeSlot(user *chat.Principal, limits *chat.Limits) error {
	if err := s.env.Slots.take(user, limits); err != nil {
		return err
	}
	s.slot = user
	s.lease.Running.Add(1)
	return nil
}

func (s *state) releaseSlot() {
	if s.slot != nil {
		s.env.Slots.release(s.slot)
		s.slot = nil
		s.released++
	}
}

// told lets a draining shard go of the turns that have stopped, now that their ends are stored and published.
func (s *state) told() {
	s.lease.Running.Add(-s.released)
	s.released = 0
}

// step stores the running turn's next entry.
func (s *state) step(entry *chat.Entry) {
	run := s.running
	run.Worked, s.since = run.Worked+s.now.Sub(s.since), s.now
	if entry.Dispatch == nil { // a call that is only started again is no progress
		run.Crashes = 0
	}
	if entry.Streamed {
		s.draft.moveTo(entry)
	}
	if entry.Model != nil {
		s.meter.Take() // the entry accounts for it
	}
	switch {
	case entry.Gate != nil:
		s.pause(run, entry)
	case entry.End != nil:
		s.finish(run, entry)
	case len(entry.Calls) > 0 && s.lease.Leaving.Load():
		// No text is open and no tool has started, so the next owner can go on from here.
		s.append(run, entry)
		run.Status, s.running = chat.Queued, nil
		s.releaseSlot()
	default:
		s.append(run, entry)
	}
}

// finish ends a run, however it ended, with its one assistant message.
func (s *state) finish(run *chat.Run, entry *chat.Entry) {
	if run.InFlight != nil {
		s.append(run, run.InFlight.UnknownOutcome("the turn ended while it was running"))
	}
	if run == s.running && !entry.Streamed {
		s.draft.salvageTo(entry)
		if unpaid := s.meter.Take(); unpaid != nil {
			entry.Model, unpaid.Error = unpaid, entry.End.Error.Code
		}
	}
	if !entry.Streamed && entry.Text == "" {
		entry.Text = "No answer: " + entry.End.Error.Message + "."
	}
	entry.Message = &chat.Posted{ID: run.MessageID + 1, Sender: chat.SenderAssistant, SenderID: run.Agent, ReplyToID: run.MessageID}
	run.Error, run.CompletedAt, run.Shown = entry.End.Error, s.now, 0
	if entry.Streamed {
		run.Shown = utf8.RuneCountInString(entry.Text)
	}
	s.open = slices.DeleteFunc(s.open, func(other *chat.Run) bool { return other == run })
	s.rest(run, entry)
	if entry.Decided != nil {
		s.announce(chat.ApprovalClosed, run, entry, entry.Decided)
	}
	if run.Status == chat.Success {
		s.announce(chat.TurnCompleted, run, entry, nil)
	} else {
		s.announce(chat.TurnFailed, run, entry, nil)
	}
}

// rest stores the entry with which a run stops running, for good or at a gate.
func (s *state) rest(run *chat.Run, entry *chat.Entry) {
	run.Status = entry.End.Status
	s.append(run, entry)
	end := entry.End
	end.TraceID, end.Usage, end.OutcomeUnknown, end.Since = run.Trace.ID, run.Usage, run.OutcomeUnknown, cmp.Or(run.RetriedAt, run.CreatedAt)
	if run == s.running {
		s.running, s.meter = nil, nil
		s.releaseSlot()
	}
}

func (s *state) cancel(by *chat.Principal, run *chat.Run) (*chat.Reply, error) {
	switch {
	case run == nil:
		return nil, chat.ErrNotFound.Withf("there is no such run")
	case run.User.ID != by.ID && !by.Can(chat.PermRunAdmin):
		return nil, chat.ErrForbidden.Withf("only the requester or a holder of %s may cancel a run", chat.PermRunAdmin)
	case !run.Status.Final():
		s.stop(run, chat.ErrCancelled, by)
	}
	return &chat.Reply{Run: run}, nil
}

// stop cancels a run that has not ended.
func (s *state) stop(run *chat.Run, reason *chat.Error, by *chat.Principal) {
	entry := &chat.Entry{End: &chat.End{Status: chat.Cancelled, Error: reason}}
	if run.Gate != nil {
		s.closeGate(run, entry, chat.ApprovalCancelled, by, &chat.Decide{})
	}
	s.audit(run, "run.cancel_requested", by, map[string]string{"by": by.ID})
	s.finish(run, entry)
}

// retry reopens a run that failed in a way that may pass. Its answer is withdrawn, to be written again.
func (s *state) retry(run *chat.Run, by *chat.Principal) {
	if run.Status != chat.Failed || !run.Error.Retryable || !s.members.Has(run.User.ID) {
		return
	}
	if s.env.Retention > 0 && s.now.Sub(run.CompletedAt) > s.env.Retention {
		return // it may be pruned at any moment
	}
	if by.ID == run.User.ID {
		run.User.Grants = by.Grants // the first token's ended with the run
	}
	s.change.Withdrawn = append(s.change.Withdrawn, run.LastPos)
	run.Retries, run.RetriedAt = run.Retries+1, s.now
	s.append(run, &chat.Entry{Retried: true, Discard: run.Shown})
	run.Error, run.CompletedAt, run.Shown, run.Crashes, run.Worked = nil, never, 0, 0, 0
	s.open = append(s.open, run)
	s.enqueue(run)
}

// recover puts the turn that was running when memory was lost back at the head of the line.
func (s *state) recover() {
	for _, run := range slices.Clone(s.open) {
		if run.Status != chat.Running {
			continue
		}
		if run.Crashes++; run.Crashes >= maxCrashes {
			s.finish(run, &chat.Entry{Restarted: true, End: &chat.End{Status: chat.Failed, Error: chat.ErrCrashLoop}})
			continue
		}
		s.append(run, &chat.Entry{Restarted: true})
		run.Status = chat.Queued
	}
}
