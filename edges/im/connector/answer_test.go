package connector_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakechat"
	"github.com/parley/parley/testkit/fakemodel"
)

// awaitExactly waits for a message with just this text.
func (b *bench) awaitExactly(text string) {
	b.Helper()
	Eventually(b, "a message is "+text, func() bool { return b.await(text).Text == text })
}

func limitedLastEdit(b *bench) {
	b.start()
	var refused atomic.Int32
	b.chat.Judge(func(m message) fakechat.Verdict {
		if m.Text == "One two three." && refused.Add(1) <= 2 {
			return fakechat.TooFast
		}
		return fakechat.Accept
	})
	more := b.Model.Hold("One")
	b.chat.Say(said{From: ada, Text: "count"})
	first := b.await("One")
	more <- " two"
	Equal(b, "the message that grew", b.await("One two").ID, first.ID)
	more <- " three."
	close(more)
	b.chat.Say(said{From: ada, Text: "next"})
	b.await("echo: next")
	Equal(b, "messages", texts(b.settle()), []string{"One two three.", "echo: next"})
	Equal(b, "tries of the last edit", refused.Load(), 3)
}

func slowEdit(b *bench) {
	b.start()
	stalled, landed := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() {
		close(stalled)
		time.Sleep(2500 * time.Millisecond) // a platform that is slow for longer than the pace holds the last edit back
		close(landed)
	})
	b.chat.Judge(func(m message) fakechat.Verdict {
		if m.Edits > 0 && strings.Contains(m.Text, "…") {
			stall()
		}
		return fakechat.Accept
	})
	more := b.Model.Hold("One")
	b.chat.Say(said{From: ada, Text: "count"})
	b.await("One")
	more <- " two"
	Receive(b, "an edit", stalled)
	more <- " three."
	close(more)
	Receive(b, "the edit to land", landed)
	b.awaitExactly("One two three.")
	Equal(b, "messages", texts(b.settle()), []string{"One two three."})
}

func crashMidAnswer(b *bench) {
	first := b.Launch("").Ready()
	more := b.Model.Hold("Abandoned")
	b.chat.Say(said{From: ada, Text: "hello"})
	b.await("Abandoned")
	more <- " words"
	b.await("Abandoned words")
	Equal(b, "runs", first.Admin().Get("/api/admin/agent-runs?status=running").Get("total").Int(), 1)
	first.Kill()
	b.start()
	b.awaitExactly("echo: hello")
	Equal(b, "messages", texts(b.settle()), []string{"echo: hello"})
}

func longChineseAnswer(b *bench) {
	b.start()
	var long strings.Builder
	for i := range 20_000 - 1 {
		long.WriteRune([]rune{0x4e00, 0x20000}[min(1, i%1000/999)] + rune(i)) // some beyond 16 bits
	}
	answer := long.String() + "。"
	more := b.Model.Hold(answer[:30])
	b.chat.Say(said{From: ada, Text: "写"})
	b.await(answer[:30])
	more <- answer[30:]
	close(more)
	b.chat.Say(said{From: ada, Text: "next"})
	Eventually(b, "a second part is posted", func() bool { return len(b.chat.Messages()) > 1 })
	b.start()
	b.await("echo: next")
	Equal(b, "the parts, joined", strings.Join(texts(b.settle()), ""), answer+"echo: next")
}

func longCodeBlock(b *bench) {
	b.start()
	var lines []string
	for i := range map[string]int{"slack": 200, "feishu": 900, "telegram": 200}[b.chat.Platform] {
		lines = append(lines, fmt.Sprintf("\tif a[%d] < b && *c { return }", i))
	}
	code := strings.Join(lines, "\n")
	b.Model.Next(fakemodel.Reply{Text: []string{"Here:\n\n```go\n" + code + "\n```\n\nThat is all."}})
	b.chat.Say(said{From: ada, Text: "code"})
	b.await("That is all.")
	var blocks []string
	for _, m := range b.chat.Messages() {
		blocks = append(blocks, m.Code...)
	}
	Equal(b, "it was split", len(blocks) > 1, true)
	Equal(b, "the blocks, joined", strings.Join(blocks, "\n"), code)
}

func noPings(b *bench) {
	b.start()
	pings := `<!channel> <!here|here> <@U123> <at id=all></at> <at user_id="all">all</at> @everyone @**admin** &lt;at id=all&gt; &#60;!here&#62;`
	b.Model.Next(fakemodel.Reply{Text: []string{
		pings + " [you](tg://user?id=101) [x](!channel) [y](https://example.com/><!here>) `" + pings + "`\n\n" +
			"````\n```\n" + pings + "\n````\n\n<at id=all>\n\nwrite to ada@example.com",
	}})
	b.chat.Say(said{From: ada, Group: ops, Text: "shout", Mention: true})
	answer := b.await("write to ada@example.com")
	Equal(b, "it pings", answer.Pings, false)
	Contains(b, "the answer", answer.Text, "<!channel>")
}

func refusedMessage(b *bench) {
	b.start()
	b.chat.Judge(func(m message) fakechat.Verdict {
		if m.Edits > 0 || m.Person == eve || strings.Contains(m.Text, "forbidden") {
			return fakechat.Refuse
		}
		return fakechat.Accept
	})
	b.chat.Say(said{From: eve, Text: "blocked the bot"})
	b.chat.Say(said{From: ada, Text: "forbidden"})
	b.await("refused this part")
	Eventually(b, "Eve's answer is given up", func() bool { return strings.Contains(b.Server.Log(), "a delivery was given up") })
	more := b.Model.Hold("One")
	b.chat.Say(said{From: ada, Text: "count"})
	b.await("One")
	more <- " two."
	close(more)
	Eventually(b, "the answer is posted anew", func() bool { return slices.Contains(texts(b.chat.Messages()), "One two.") })
}
