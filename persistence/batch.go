package persistence

import (
	"cmp"
	"slices"
	"time"

	"github.com/parley/parley/actors/chat"
)

// A write is one change as rows, waiting for the committer.
type write struct {
	held    held
	rows    []row
	spend   []chat.Spend
	tallies []*tally
	bytes   int
	queued  time.Time
	done    func(error)
}

type row struct {
	statement *statement
	values    []any
}

type held struct {
	shard int
	epoch int64
}

func (w *write) add(s *statement, values ...any) { w.rows = append(w.rows, row{s, values}) }

// rowsOf encodes a change. It runs on the conversation's goroutine, not the committer's.
func rowsOf(c *chat.Change) *write {
	w := &write{held: held{c.Key.Shard(), c.Epoch}, spend: c.Spend, rows: make([]row, 0, 8)}
	tenant, ref, shard := c.Key.Tenant, c.Ref, int64(w.held.shard)
	if c.Conversation != nil {
		w.add(putConversation, ref, tenant, c.Key.ID, c.Conversation.Type, encode(c.Conversation))
	}
	if c.Conversation != nil || len(c.Entries) > 0 {
		w.add(putHead, ref, c.Pos, c.Seq, time.Now().UnixMicro())
	}
	w.addMembers(c)
	for _, entry := range c.Entries {
		w.addEntry(ref, entry)
	}
	for _, pos := range c.Withdrawn {
		w.add(withdraw, ref, pos)
	}
	for _, run := range c.Runs {
		w.addRun(run, shard, c)
		w.addTallies(run, c.Entries)
	}
	for _, a := range c.Approvals {
		w.add(putApproval, a.ID, tenant, ref, c.Key.ID, shard, a.Requester, a.Approvers, a.ExpiresAt.UnixMicro(), a.State, encode(a))
	}
	for i := range c.Audit {
		w.add(addAudit, auditRow(&c.Audit[i])...)
	}
	for _, p := range c.Parcels {
		w.add(addParcel, p.ID, p.Destination, shard, p.CreatedAt.UnixMicro(), p.CreatedAt.UnixMicro(), int64(0), p.Body, p.Lane)
	}
	if c.Conversation != nil && c.Conversation.Deleted {
		w.add(eraseAlias, tenant, c.Key.ID)
		for _, s := range erase {
			w.add(s, ref)
		}
	}
	return w
}

func auditRow(a *chat.Audit) []any {
	return []any{a.Tenant, a.RunID, a.Action, a.Source, a.UserID, a.At.UnixMicro(), encode(a)}
}

func (w *write) addMembers(c *chat.Change) {
	before := c.Seq // what was said before a member came is not unread
	for _, entry := range c.Entries {
		if entry.Message != nil {
			before--
		}
	}
	for userID, member := range c.Members {
		if member {
			w.add(addMember, c.Ref, userID, c.Key.Tenant, before)
		} else {
			w.add(removeMember, c.Ref, userID)
		}
	}
	for userID, seq := range c.Read {
		w.add(markRead, seq, c.Ref, userID)
	}
}

func (w *write) addEntry(ref int64, e *chat.Entry) {
	var seq any
	author := ""
	if e.Message != nil {
		if seq = e.Message.Seq; e.Message.Sender == chat.SenderUser {
			author = e.Message.SenderID
		}
	}
	body := encode(e)
	w.bytes += len(body) + len(e.Text)
	w.add(addEntry, ref, e.Pos, seq, e.RunID, author, orNull([]byte(e.DedupKey)), orNull([]byte(e.Text)), body)
	if d := e.Dispatch; d != nil && !d.Repeatable {
		w.add(addToLedger, d.Call.ID, d.At.UnixMicro())
	}
}

func (w *write) addRun(run *chat.Run, shard int64, c *chat.Change) {
	var completed, metadata any
	if run.Status.Final() {
		completed = run.CompletedAt.UnixMicro()
	}
	// Metadata may be large, so it is written once, beside the body that each step rewrites.
	if run.FirstPos > c.Pos-int64(len(c.Entries)) {
		metadata = orNull(run.Metadata)
	}
	body := *run
	body.Metadata = nil
	w.add(putRun, run.ID, run.Key.Tenant, run.Ref, run.Key.ID, shard, run.Source, run.Agent, run.User.ID,
		run.CreatedAt.UnixMicro(), string(run.Status), completed, metadata, encode(&body))
}

func orNull(value []byte) any {
	if len(value) == 0 {
		return nil
	}
	return value
}

// A batch is several writes, sorted by statement.
type batch struct {
	rows   [][][]any
	epochs map[held]struct{}
}

func batchOf(writes []*write) *batch {
	b := &batch{rows: make([][][]any, len(statements)), epochs: map[held]struct{}{}}
	var spend []chat.Spend
	var tallies []*tally
	for _, w := range writes {
		if w.held.epoch != 0 {
			b.epochs[w.held] = struct{}{}
		}
		for _, r := range w.rows {
			b.rows[r.statement.order] = append(b.rows[r.statement.order], r.values)
		}
		spend, tallies = append(spend, w.spend...), append(tallies, w.tallies...)
	}
	b.addSpend(spend)
	b.addStats(tallies)
	return b
}

// addSpend sums rows with one key, and sorts them so that two nodes cannot deadlock.
func (b *batch) addSpend(all []chat.Spend) {
	order := func(x, y chat.Spend) int {
		return cmp.Or(cmp.Compare(x.UserID, y.UserID), cmp.Compare(x.Tenant, y.Tenant), cmp.Compare(x.Day, y.Day),
			cmp.Compare(x.AgentCode, y.AgentCode), cmp.Compare(x.Model, y.Model))
	}
	slices.SortFunc(all, order)
	for len(all) > 0 {
		s := all[0]
		for all = all[1:]; len(all) > 0 && order(s, all[0]) == 0; all = all[1:] {
			s.ModelCalls, s.Usage = s.ModelCalls+all[0].ModelCalls, s.Plus(all[0].Usage)
		}
		b.rows[addSpend.order] = append(b.rows[addSpend.order], []any{
			s.Tenant, s.Day, s.UserID, s.AgentCode, s.Model, s.ModelCalls, s.InputTokens, s.OutputTokens, s.CacheReadTokens, s.CacheWriteTokens, costOf(s.Usage),
		})
	}
}

// all yields each statement that has rows.
func (b *batch) all(yield func(*statement, [][]any) bool) {
	for i, rows := range b.rows {
		if len(rows) > 0 && !yield(statements[i], rows) {
			return
		}
	}
}
