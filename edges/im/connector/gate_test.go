package connector_test

import (
	"slices"
	"strings"

	. "github.com/parley/parley/testkit"
)

func clicks(b *bench) {
	b.start()
	asked := b.chat.Say(said{From: ada, Group: ops, Mention: true, Text: "call order.refund {\"order\":\"A-4711 ``` <!here> \u202e\"}"})
	waiting, card := b.await("Waiting for approval to run order.refund"), b.await("Approval needed")
	Equal(b, "the notice's place", []string{waiting.Group, waiting.Thread, waiting.Approve}, []string{ops, asked.ID, ""})
	Lacks(b, "the notice", waiting.Text, "4711")
	Equal(b, "who is asked", card.Person, bob)
	Equal(b, "the card's input", card.Code, []string{"{\n \"order\": \"A-4711 \\u0060\\u0060\\u0060 <!here> \\u202e\"\n}"})
	Equal(b, "the card pings", card.Pings, false)
	Lacks(b, "the button", card.Approve, "4711")

	for _, wrong := range []string{ada, eve, stranger} {
		b.chat.Click(wrong, card, card.Approve)
		Eventually(b, "the clicker is told", func() bool {
			return slices.ContainsFunc(b.chat.Messages(), func(m message) bool {
				return m.Person == wrong && strings.HasPrefix(m.Text, "Your click changed nothing")
			})
		})
	}
	Equal(b, "refunds", len(b.Tools.Calls("refund")), 0)

	b.start()
	b.chat.Click(bob, card, card.Approve)
	b.chat.Click(bob, card, card.Approve)
	answer, decided := b.await(`result: {"ok":true}`), b.await("Approved by Bob")
	Equal(b, "the answer's place", []string{answer.Group, answer.Thread}, []string{ops, asked.ID})
	Equal(b, "the card and its buttons", []string{decided.ID, decided.Approve}, []string{card.ID, ""})
	b.chat.Click(bob, card, card.Deny)
	b.await("already approved")
	refunds := b.Tools.Calls("refund")
	Equal(b, "refunds", len(refunds), 1)
	Equal(b, "the refund's user", refunds[0].Header.Get("X-Parley-User"), "ada")
	Equal(b, "messages", len(b.settle()), 7)
}

func decidedElsewhere(b *bench) {
	b.start()
	b.chat.Say(said{From: ada, Text: `call customer.archive {"ids":[1]}`})
	card := b.await("Approval needed")
	gate := b.As("ada").Get(ACP + "/approvals").Get("items.0.pendingTurnId").Str
	more := b.Model.Hold("Archiving went")
	resumed := b.As("ada").Execute(JSON{"pendingTurnId": gate, "confirmed": true, "input": JSON{"ids": []int{22}}})
	decided, growing := b.await("Approved by Ada, with this input instead"), b.await("Archiving went")
	Equal(b, "the card and its buttons", []string{decided.ID, decided.Approve}, []string{card.ID, ""})
	Contains(b, "the card", decided.Text, "22")
	more <- " well."
	close(more)
	resumed.Finish()
	b.awaitExactly("Archiving went well.")
	Equal(b, "who is answered", growing.Person, ada)
	Equal(b, "messages", len(b.settle()), 3)
}

func deniedAndExpired(b *bench) {
	b.Configure(`tools: {order.refund: {approval_ttl: 1s}}`)
	b.start()
	b.chat.Say(said{From: ada, Text: `call order.refund {}`})
	b.await("expired before anyone decided")

	b.chat.Say(said{From: olga, Text: `call customer.archive {"ids":[1]}`})
	card := b.await("(destructive) for Olga")
	b.chat.Click(olga, card, card.Deny)
	b.await("Denied by Olga")
	b.await("was denied, so it did not run")
	Eventually(b, "no card has buttons", func() bool {
		return !slices.ContainsFunc(b.chat.Messages(), func(m message) bool { return m.Approve != "" })
	})

	b.chat.Say(said{From: ada, Text: `call customer.archive {"ids":[1],"why":"` + strings.Repeat("x", 25_000) + `"}`})
	Equal(b, "the buttons under an input that is not shown", b.await("too long to show here").Approve, "")
	Equal(b, "calls", len(b.Tools.Calls("archive"))+len(b.Tools.Calls("refund")), 0)
}
