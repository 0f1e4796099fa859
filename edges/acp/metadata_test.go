package acp_test

import (
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestARunEchoesMetadataOnlyToItsSender(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada, bob := s.As("ada"), s.As("bob")
	group := ada.Post("/api/im/conversations", JSON{"type": "group", "memberIds": []string{"bob"}}).Get("conversationId").Raw
	run := ada.Post("/api/im/conversations/"+group+"/messages", JSON{"content": "@AI hi", "metadata": JSON{"task": 7}}).Get("runId").Str
	Equal(t, "the sender's view", ada.Get(ACP+"/runs/"+run).Get("metadata").Raw, `{"task":7}`)
	Equal(t, "another member's view", bob.Get(ACP+"/runs/"+run).Get("metadata").Raw, "")
}
