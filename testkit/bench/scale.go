package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/persistence"
)

const (
	seededUsers = 1000
	seededDays  = 30
	// longChat is the conversation, of user 0, that holds a tenth of the runs. The others hold ten each.
	longChat = 1
)

// scale times reads, a cold turn and start-up on a database that is already large.
func scale(l *lab) error {
	database, err := l.newDatabase()
	if err != nil {
		return err
	}
	oldRun, err := seed(database, *seededRuns)
	if err != nil {
		return err
	}
	s, err := l.parleyOn(database, "")
	if err != nil {
		return err
	}
	defer s.stop()
	fmt.Printf("\n%-72s%10s\n%-72s%10.1f\n", fmt.Sprint("scale, ", *seededRuns, " runs"), "ms", "start-up", s.startup.Seconds()*1000)
	const acp, runs = "/api/ai/aurabot", "/api/admin/agent-runs"
	turn := fmt.Sprintf(`{"conversationId":%d,"message":%q}`, longChat, prompt(100, 0))
	for _, request := range [][2]string{
		{acp + "/chat/stream", turn}, {acp + "/conversations/1/messages"}, {acp + "/conversations/1/messages?afterSeq=100"},
		{acp + "/conversations"}, {"/api/im/conversations"}, {acp + "/approvals"}, {acp + "/runs/" + oldRun + "/stream"},
		{runs + "/" + oldRun}, {runs}, {runs + "?status=failed"}, {runs + "?status=running"}, {runs + "?userId=user-7"}, {runs + "?agentCode=bench"},
		{runs + "?conversationId=1"}, {"/api/admin/audit"}, {"/api/admin/audit?action=run.failed"}, {"/api/admin/usage"},
	} {
		times := make([]time.Duration, 5)
		if request[1] != "" {
			times = times[:1] // only the first turn is cold
		}
		for i := range times {
			began := time.Now()
			if _, err := call(context.Background(), s.url+request[0], bearerFor(user(0), "*"), request[1]); err != nil {
				return err
			}
			times[i] = time.Since(began)
		}
		fmt.Printf("%-72s%10.1f\n", request[0], percentileMs(times, .5))
	}
	return nil
}

// seed stores finished turns, and returns the id of an early one.
func seed(database string, runs int) (oldRun string, err error) {
	store, err := persistence.Open(context.Background(), persistence.Options{Location: database, Log: slog.Default()})
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	const group = 100 // changes, each of another conversation
	var changes []*chat.Change
	first := chat.Now().AddDate(0, 0, -seededDays)
	for n := 0; n < runs; n += 10 {
		id, turn := int64(2+n/10), 0
		if n%100 == 0 {
			id, turn = longChat, n/10
		}
		at := first.Add(time.Duration(float64(n) / float64(runs) * float64(seededDays*24*time.Hour)))
		change := tenTurns(id, turn, at)
		if n == 100 {
			oldRun = change.Runs[0].ID
		}
		if i := slices.IndexFunc(changes, func(c *chat.Change) bool { return c.Ref == id }); i >= 0 {
			merge(changes[i], change)
		} else {
			changes = append(changes, change)
		}
		if len(changes) == group || n+10 >= runs {
			if err := commitAll(store, changes); err != nil {
				return "", err
			}
			changes = nil
		}
	}
	return oldRun, nil
}

func merge(into, next *chat.Change) {
	into.Pos, into.Seq = next.Pos, next.Seq
	into.Entries, into.Runs = append(into.Entries, next.Entries...), append(into.Runs, next.Runs...)
	into.Audit, into.Spend = append(into.Audit, next.Audit...), append(into.Spend, next.Spend...)
}

func commitAll(store *persistence.Store, changes []*chat.Change) (err error) {
	outcomes := make(chan error, len(changes))
	for _, change := range changes {
		store.Commit(change, func(err error) { outcomes <- err })
	}
	for range changes {
		err = errors.Join(err, <-outcomes)
	}
	return err
}

func tenTurns(id int64, firstTurn int, at time.Time) *chat.Change {
	key, owner := chat.Key{Tenant: chat.DefaultTenant, ID: id}, user(int(id-1)%seededUsers)
	c := &chat.Change{Key: key, Ref: id, Pos: int64(2 * firstTurn)}
	if firstTurn == 0 {
		c.Conversation, c.Members = &chat.Conversation{Key: key, Ref: id, Type: chat.TypeBot, Owner: owner, CreatedAt: at}, map[string]bool{owner: true}
	}
	for turn := range 10 {
		usage := chat.Usage{InputTokens: 900, OutputTokens: 100}
		end := &chat.End{Status: chat.Success, Usage: usage, Since: at}
		if turn == 9 && id%10 == 0 {
			end.Status, end.Error = chat.Failed, chat.ErrModelRejected
		}
		run := &chat.Run{
			ID: ulid.MustNewDefault(at).String(), Key: key, Ref: id, Status: end.Status, Error: end.Error, Source: chat.SourceACP, Agent: "bench", Model: "mock",
			User: chat.Principal{Tenant: key.Tenant, ID: owner}, Author: owner, Caller: owner, Trace: chat.Trace{ID: chat.Digest(at.String())},
			MessageSeq: c.Pos + 1, FirstPos: c.Pos + 1, LastPos: c.Pos + 2, Usage: usage, CreatedAt: at, CompletedAt: at.Add(time.Second),
		}
		c.Entries = append(c.Entries,
			&chat.Entry{Pos: c.Pos + 1, RunID: run.ID, UserID: owner, At: at, Text: prompt(100, 0), DedupKey: run.ID, Input: &chat.Input{Agent: run.Agent},
				Message: &chat.Posted{Seq: c.Pos + 1, Sender: chat.SenderUser, SenderID: owner}},
			&chat.Entry{Pos: c.Pos + 2, RunID: run.ID, UserID: owner, At: run.CompletedAt, Text: strings.Repeat("word ", 100), Streamed: true, End: end,
				Model: &chat.ModelCall{ID: run.Model, Start: at, Usage: usage}, Message: &chat.Posted{Seq: c.Pos + 2, Sender: chat.SenderAssistant, SenderID: run.Agent}})
		c.Runs, c.Audit = append(c.Runs, run), append(c.Audit, run.Audit("run."+string(run.Status), at, usage))
		c.Spend = append(c.Spend, chat.Spend{Tenant: key.Tenant, Day: at.Format(time.DateOnly), AgentCode: run.Agent, Model: run.Model, UserID: owner, ModelCalls: 1, Usage: usage})
		c.Pos += 2
		c.Seq, at = c.Pos, at.Add(time.Millisecond)
	}
	return c
}
