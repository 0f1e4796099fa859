package conversation

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/parley/parley/actors/chat"
)

// disk holds copies of what was committed, under the constraints of the real tables.
type disk struct {
	stored    chat.Stored
	log       []*chat.Entry
	byKey     map[string]*chat.Entry
	runs      map[string]*chat.Run
	approvals map[string]*chat.Approval
	withdrawn map[int64]bool
	endings   map[string]int // parcels that announce a run's end
}

func newDisk() *disk {
	return &disk{
		stored: chat.Stored{Members: chat.Members{}}, byKey: map[string]*chat.Entry{}, runs: map[string]*chat.Run{},
		approvals: map[string]*chat.Approval{}, withdrawn: map[int64]bool{}, endings: map[string]int{},
	}
}

func sortedKeys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func copyOf[T any](record *T) (copied *T) {
	encoded, err := json.Marshal(record)
	if err != nil || json.Unmarshal(encoded, &copied) != nil {
		panic("a record cannot be stored")
	}
	return copied
}

func (d *disk) apply(t *rapid.T, c *chat.Change) {
	if c.Conversation != nil {
		d.stored.Conversation = copyOf(c.Conversation)
	}
	for id := range c.Members {
		d.stored.Members[id] = struct{}{}
	}
	for _, entry := range c.Entries {
		if d.stored.Pos++; entry.Message != nil {
			d.stored.Seq++
		}
		if entry.Pos != d.stored.Pos || entry.Message != nil && entry.Message.Seq != d.stored.Seq || d.byKey[entry.DedupKey] != nil {
			t.Fatalf("%+v is out of sequence, or a duplicate", entry)
		}
		if d.log = append(d.log, entry); entry.DedupKey != "" {
			d.byKey[entry.DedupKey] = entry
		}
	}
	for _, pos := range c.Withdrawn {
		d.withdrawn[pos] = true
	}
	for _, run := range c.Runs {
		if old := d.runs[run.ID]; old != nil && old.Status.Final() && (old.Error == nil || !old.Error.Retryable) {
			t.Fatalf("run %s changed after it was %s", run.ID, old.Status)
		}
		d.runs[run.ID] = copyOf(run)
	}
	for _, approval := range c.Approvals {
		if old := d.approvals[approval.ID]; old != nil && old.State != chat.ApprovalPending {
			t.Fatalf("gate %s was decided twice", approval.ID)
		}
		d.approvals[approval.ID] = copyOf(approval)
	}
	for _, parcel := range c.Parcels {
		if parcel.Destination == chat.TurnCompleted || parcel.Destination == chat.TurnFailed {
			d.endings[string(parcel.Body)]++
		}
	}
}

func (d *disk) with(statuses ...chat.Status) (runs []*chat.Run) {
	for _, id := range sortedKeys(d.runs) {
		if slices.Contains(statuses, d.runs[id].Status) {
			runs = append(runs, copyOf(d.runs[id]))
		}
	}
	return runs
}

func (d *disk) load() *chat.Stored {
	if d.stored.Conversation == nil {
		return nil
	}
	stored := copyOf(&d.stored)
	stored.Open = d.with(chat.Queued, chat.Running, chat.Pending)
	return stored
}

func (d *disk) lookUp(r *chat.Request) (f facts) {
	runID := runAskedFor(r)
	switch {
	case r.Post != nil && d.byKey[r.Post.DedupKey] != nil:
		f.entry = d.byKey[r.Post.DedupKey]
		runID = f.entry.RunID
	case r.Decide != nil:
		f.approval = d.approvals[r.Decide.ApprovalID]
		runID = f.approval.RunID
	}
	f.run = copyOf(d.runs[runID])
	return f
}

// text is what a client should show of a run.
func (d *disk) text(runID string) (text string) {
	for _, e := range d.log {
		if e.RunID == runID && !d.withdrawn[e.Pos] && (e.Streamed || e.End != nil && e.End.Status == chat.Denied) {
			text += e.Text
		}
	}
	return text
}

func (d *disk) check(t *rapid.T, now time.Time) {
	answers, inFlight := map[string]int{}, map[string]bool{}
	var line []string // the runs that wait or run, in order of arrival
	for _, e := range d.log {
		switch {
		case e.Input != nil, e.Retried, e.Decided != nil && e.End == nil:
			line = append(line, e.RunID)
		case e.End != nil:
			line = slices.DeleteFunc(line, func(id string) bool { return id == e.RunID })
		}
		if (e.Started != nil || e.Dispatch != nil) && line[0] != e.RunID {
			t.Fatalf("run %s worked at %d, out of its turn in %v", e.RunID, e.Pos, line)
		}
		if e.Dispatch != nil || e.Result != nil {
			inFlight[e.RunID] = e.Dispatch != nil
		}
		if e.Message != nil && e.Message.Sender == chat.SenderAssistant && !d.withdrawn[e.Pos] {
			answers[e.RunID]++
		}
	}
	for id, run := range d.runs {
		ended := map[bool]int{true: 1}[run.Status.Final()]
		if answers[id] != ended || d.endings[id] != ended+run.Retries {
			t.Fatalf("run %s is %s after %d retries, with %d answers and %d announced endings", id, run.Status, run.Retries, answers[id], d.endings[id])
		}
		if (run.Gate != nil) != (run.Status == chat.Pending) || run.Gate != nil && !now.Before(run.Gate.ExpiresAt) {
			t.Fatalf("run %s is %s, with the gate %+v", id, run.Status, run.Gate)
		}
		if inFlight[id] && run.Status.Final() {
			t.Fatalf("run %s ended with a call that has no result", id)
		}
	}
}
