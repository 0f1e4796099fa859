package acp_test

import (
	"strings"
	"testing"

	. "github.com/parley/parley/testkit"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

// JSON just within the decoder's limit is past it once it is inside a stored record.
func TestDeepJSONSpoilsNoConversation(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "models: {main: {context_tokens: 1000000}}")
	s := w.Start()
	ada, deep := s.As("ada"), nested(9998)
	say := func(message string) *Stream { return ada.Chat(JSON{"conversationId": 1, "message": message}).Finish() }

	for _, field := range []string{"pageContext", "metadata"} {
		reply := ada.Do("POST", ACP+"/chat/stream", `{"conversationId":1,"message":"hi","`+field+`":[`+deep+`]}`)
		Contains(t, field, reply.Want(400).Message, "nested")
	}
	ada.Chat(`{"conversationId":1,"message":"\"` + deep + `","pageContext":` + nested(999) + `}`).Finish().Want("chunk done")

	say(`call order.refund {"a":` + deep + `}`).Want("tool_result chunk done")
	gate := say(`call customer.archive {"ids":[1]}`).Gate()
	ada.Do("POST", ACP+"/execute", `{"pendingTurnId":"`+gate+`","confirmed":true,"input":{"ids":[1],"a":`+deep+`}}`).Want(400)

	w.Tools.Answer("query", 200, deep)
	result := say("call customer.query {}").First("tool_result")
	Equal(t, "a deep result is passed on as text", result.Data.Get("result.data").Str == deep, true)

	s.Stop()
	s = w.Start()
	ada = s.As("ada")
	Equal(t, "approvals", s.Admin().Get(ACP+"/approvals").Get("items.#").Int(), 1)
	say("still there?").Want("chunk done")
}
