package ws

import (
	"github.com/parley/parley/actors/chat"
)

type subscribed struct {
	ConversationID   int64             `json:"conversationId"`
	Cursor           string            `json:"cursor"`
	LastSeq          int64             `json:"lastSeq"`
	ActiveRuns       []activeRun       `json:"activeRuns"`
	PendingApprovals []pendingApproval `json:"pendingApprovals"`
}

type activeRun struct {
	RunID     string      `json:"runId"`
	RunStatus chat.Status `json:"runStatus"`
	AgentCode string      `json:"agentCode"`
	UserID    string      `json:"userId"`
	MessageID int64       `json:"messageId"`
}

type pendingApproval struct {
	chat.ConfirmRequired
	RunID     string `json:"runId"`
	UserID    string `json:"userId"`
	CanDecide bool   `json:"canDecide"`
}

func (s *socket) subscribe(r *request) error {
	var body struct {
		After    string `json:"after"`
		AfterSeq *int64 `json:"afterSeq"`
	}
	err := r.decode(&body)
	if err != nil {
		return err
	}
	if body.AfterSeq != nil && *body.AfterSeq < 0 {
		return chat.ErrInvalid.Withf("afterSeq must be a whole number from 0")
	}
	var after *chat.Cursor
	if body.After != "" {
		after = &chat.Cursor{}
		if *after, err = chat.ParseCursor(body.After); err != nil {
			return err
		}
	}
	if f := s.feedOf(r.conversation); f != nil {
		return s.subscribeAgain(r, f)
	}
	f, err := s.openFeed(&r.by, r.conversation, after, body.AfterSeq)
	if err != nil {
		return err
	}
	s.push(r.reply("subscribed", viewOf(f.watch.Snapshot, f.watch.Cursor, &r.by)))
	f.begin()
	return nil
}

// subscribeAgain says where things stand, and changes nothing.
func (s *socket) subscribeAgain(r *request, f *feed) error {
	snapshot, err := s.edge.Turns.Look(s.edge.ctx, &r.by, f.id, chat.Look{Open: true})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	s.push(r.reply("subscribed", viewOf(snapshot, f.cursor, &r.by)))
	return nil
}

func viewOf(snapshot *chat.Snapshot, cursor chat.Cursor, viewer *chat.Principal) *subscribed {
	view := &subscribed{
		ConversationID: snapshot.Conversation.Key.ID, Cursor: cursor.String(), LastSeq: snapshot.LastSeq,
		ActiveRuns: []activeRun{}, PendingApprovals: []pendingApproval{},
	}
	for _, run := range snapshot.Open {
		if gate := run.Gate; gate != nil {
			view.PendingApprovals = append(view.PendingApprovals, pendingApproval{gate.Prompt(gate.MaySee(viewer)), run.ID, run.User.ID, gate.MayDecide(viewer)})
		} else {
			view.ActiveRuns = append(view.ActiveRuns, activeRun{run.ID, run.Status, run.Agent, run.User.ID, run.MessageID})
		}
	}
	return view
}

func (s *socket) unsubscribe(r *request) {
	if f := s.feedOf(r.conversation); f != nil {
		f.stop()
	}
	s.push(r.reply("unsubscribed", map[string]int64{"conversationId": r.conversation}))
}
