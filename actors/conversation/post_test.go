package conversation

import (
	"testing"

	"github.com/parley/parley/actors/chat"
)

func TestOnlyAClientsRepeatRetriesAFailedRun(t *testing.T) {
	const storedID = 2
	ada := chat.Principal{ID: "ada"}
	post := func(id int64) *chat.Post {
		return &chat.Post{
			Text: "hi", DedupKey: "key", Message: chat.Posted{ID: id, Sender: chat.SenderUser, SenderID: ada.ID},
			Turn: &chat.Turn{Run: chat.Run{ID: "run", User: ada, Author: ada.ID}},
		}
	}
	s := newMachine().s
	first, err := s.decide(&chat.Request{From: ada, Post: post(storedID), Create: &chat.Create{Type: chat.TypeBot, Owner: ada.ID}}, facts{})
	if err != nil {
		t.Fatal(err)
	}
	stored := facts{entry: s.change.Entries[len(s.change.Entries)-1], run: first.Run}
	s.advance()
	s.finish(first.Run, &chat.Entry{End: &chat.End{Status: chat.Failed, Error: chat.ErrUnavailable}})
	// A node's resend has the stored id, and a client's repeat a new one.
	for retries, id := range []int64{storedID, storedID + 1} {
		reply, err := s.decide(&chat.Request{From: ada, Post: post(id), Resent: true}, stored)
		if err != nil || reply.Run.Retries != retries {
			t.Fatalf("message %d: got %+v and %v, want %d retries", id, first.Run, err, retries)
		}
	}
}
