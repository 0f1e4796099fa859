package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

const (
	conversations = "/api/im/conversations"
	withMei       = `users: {mei: {name: Mei, permissions: [crm.order.approve]}}`
	answers       = ".turn .prose"
	typed         = ".message:not(.turn, .unsent) .plain-text"
)

func (b browser) group(t *testing.T) {
	s := Start(t, withMei)
	ada, mei := b.as(t, s.As("ada"), ""), b.as(t, s.As("mei"), "")
	ada.click("button", "New group")
	ada.fill("input[name=members]", "mei，bo")
	ada.fill("input[name=name]", "Refunds")
	ada.enter()
	ada.sees(".top-bar", "3 members")
	ada.say("hello Mei")
	mei.sees(".conversations a", "Ada: hello Mei")
	mei.reads(".conversations .counter", "1")
	mei.click(".conversations a", "Refunds")
	mei.reads(typed, "hello Mei")
	mei.counts(".conversations .counter", 0)
	mei.fill(composer, "hi")
	ada.sees(".typing", "Mei")
	Equal(t, "model calls without a mention", len(s.Model.Requests()), 0)

	ada.fill(composer, "@an")
	ada.reads(".mentions small", "@AI")
	ada.fill(composer, "@")
	ada.reads(".mentions small", "@AI", "@bo", "@mei")
	ada.press(kb.ArrowDown + kb.ArrowUp)
	ada.enter()
	ada.until(`document.querySelector(%s).value === '@AI '`, composer)
	ada.press(`call order.refund {"id":7}`)
	ada.enter()
	ada.sees(".gate", "Someone else must decide")
	ada.reads(".gate button", "Withdraw")
	mei.sees(".gate .json", `"id": 7`)
	mei.reads(".places .counter", "1")
	mei.reads(".gate button", "Approve", "Deny")
	mei.click(".gate button", "Approve")
	for _, p := range []tab{ada, mei} {
		p.sees(".gate footer", "by Mei")
		p.reads(answers, `result: {"ok":true}`)
	}
	mei.click("summary", "order.refund")
	mei.sees(".fold-body", "Only the person who asked")
	Equal(t, "refunds", len(s.Tools.Calls("refund")), 1)

	ada.click("button", "Conversation settings")
	ada.click("button", "Add rule")
	ada.fill("input[name=keyword]", "urgent")
	ada.fill("input[name=cooldown]", "5m")
	ada.click("button", "Save rules")
	ada.sees("dialog", "Saved")
	mei.say("this is urgent")
	mei.sees(answers, "this is urgent")
	ada.click("button", "Remove Mei")
	mei.sees(".dock", "no longer in this conversation")
	ada.click("button", "Delete conversation")
	ada.click("button.danger", "Delete")
	ada.sees(".conversations", "Your conversations appear here")
}

func (b browser) midAnswer(t *testing.T) {
	w := NewWorld(t)
	first := w.Launch("").Ready()
	more := w.Model.Hold("One 😀 ", "two ")
	ada := b.as(t, first.As("ada"), "")
	ada.say("count")
	ada.reads(answers, "One 😀 two")
	ada.reload()
	more <- "three "
	ada.reads(answers, "One 😀 two three")

	first.Kill()
	ada.sees(".connection", "Reconnecting")
	ada.say("sent while it was down")
	ada.sees(".unsent", "Sending")
	more = w.Model.Hold("Once more: ", "one ")
	w.Launch(first.Address()).Ready()
	ada.reads(answers, "Once more: one")
	more <- "**two**"
	close(more)
	for range 2 {
		ada.reads(answers, "Once more: one two", "echo: sent while it was down")
		ada.reads(typed, "count", "sent while it was down")
		ada.reload()
	}
}

func (b browser) writing(t *testing.T) {
	s := Start(t, `limits: {request_bytes: 4096}`)
	ada := b.as(t, s.As("ada"), "")
	ada.fill(composer, "say ")
	ada.must(chromedp.Call(ada.ctx, input.ImeSetComposition, input.ImeSetCompositionParams{Text: "nihao", SelectionStart: 5, SelectionEnd: 5}))
	ada.must(chromedp.Call(ada.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "rawKeyDown", Key: "Enter", WindowsVirtualKeyCode: 13}))
	ada.must(chromedp.Call(ada.ctx, input.InsertText, input.InsertTextParams{Text: "你好"}))
	s.Model.Next(fakemodel.Reply{Thinking: "A greeting.", Text: []string{"| a |\n|--:|\n| 1 |\n\n", "```go\nb := 2\n```"}})
	ada.enter()
	ada.reads(typed, "say 你好")
	ada.reads(".prose :is(td, pre code)", "1", "b := 2")
	ada.click("summary", "Thinking")
	ada.sees(".thinking", "A greeting.")

	s.Model.Hold("A long story")
	ada.say("go on")
	ada.sees(answers, "A long story")
	ada.click("button", "Stop")
	Contains(t, "the stopped answer", ada.sees(".turn", "Cancelled"), "A long story")

	s.Model.Next(fakemodel.Reply{Text: []string{"Half"}, Cut: true})
	ada.say("once more")
	ada.click(".turn button", "Try again")
	Lacks(t, "the retried answer", ada.sees(".turn", "echo: once more"), "Half")
	ada.counts(".turn", 3)

	s.Tools.Answer("query", http.StatusOK, `[{"id":9007199254740993,"name":"Acme"},{"id":2,"constructor":[1.10]}]`)
	ada.say("call customer.query {}")
	ada.sees(answers, "result:")
	ada.fill(composer, "a draft")
	for range 2 {
		ada.reads(".result td", "9007199254740993", "Acme", "", "2", "", "[1.10]")
		ada.until(`document.querySelector(%s).value === 'a draft'`, composer)
		ada.reload()
	}
	ada.say(strings.Repeat("long ", 1000))
	ada.sees(".unsent .notice", "request_bytes")
	ada.click("button", "Discard")
	ada.counts(".unsent", 0)
}

func (b browser) gates(t *testing.T) {
	s := Start(t, withMei)
	ada := b.as(t, s.As("ada"), "")
	ada.say(`call customer.archive {"ids":[9007199254740993],"to":"a\u202eb\u200b\u00a0\udb40\udc41<青>"}`)
	const shown = `{
  "ids": [9007199254740993],
  "to": "a\u202eb\u200b\u00a0\udb40\udc41<青>"
}`
	for range 2 {
		ada.reads(".gate .json", shown)
		ada.reads(".gate mark", `\u202e`, `\u200b`, `\u00a0`, `\udb40\udc41`)
		ada.reload()
	}
	ada.click(".gate button", "Edit")
	ada.until(`document.querySelector('.gate textarea').value === %s`, shown)
	for text, cause := range map[string]string{`{"ids":`: "not valid JSON", `[1]`: "must be a JSON object", `{"ids":["a"]}`: "the new input is not valid"} {
		ada.fill(".gate textarea", text)
		ada.click(".gate button", "Approve as edited")
		ada.sees(".gate .problem", cause)
	}
	ada.fill(".gate textarea", `{"ids": [9007199254740995]}`)
	ada.click(".gate button", "Approve as edited")
	ada.sees(answers, "result:")
	Contains(t, "the card", ada.sees(".gate", "Input as edited"), "9007199254740995")
	Equal(t, "what the tool got", s.Tools.Calls("archive")[0].Body, `{"ids":[9007199254740995]}`)

	s.Model.Next(fakemodel.Reply{Text: []string{"I will ask."}, Calls: []fakemodel.Call{{Name: "order_refund", Arguments: "{}"}}})
	ada.say("refund it")
	ada.sees(".gate", "Someone else must decide")
	mei := b.as(t, s.As("mei"), "approvals")
	Contains(t, "the inbox", mei.sees(".gate", "Expires in 24 hours"), "Asked by ada through Analyst")
	mei.click("a.permalink", "")
	mei.sees(".top-bar", "All approvals")
	mei.click(".gate button", "Deny")
	mei.fill(".gate input", "Too late")
	mei.enter()
	mei.sees(".gate footer", "Denied")
	for range 2 {
		ada.reads(".turn:last-child .prose", "I will ask.", "The request to run order.refund was denied, so it did not run. Reason: Too late")
		ada.reload()
	}
	mei.click("a", "All approvals")
	mei.sees(".empty", "Nothing to decide")
	Equal(t, "refunds", len(s.Tools.Calls("refund")), 0)
}

func (b browser) phone(t *testing.T) {
	s := Start(t)
	ada := b.as(t, s.As("ada", "*"), "")
	ada.do(chromedp.EmulateViewport(360, 740))
	ada.click("button", "Menu")
	ada.click("button.account", "")
	ada.choose("theme", "dark")
	ada.choose("language", "zh-CN")
	ada.sees("h2", "你好，Ada")
	ada.until(`getComputedStyle(document.body).colorScheme === 'dark' && document.documentElement.lang === 'zh-CN'`)
	const fits = `[...document.querySelectorAll('main, .scroller, .timeline')].every((e) => e.scrollWidth <= e.clientWidth)`
	ada.say(`call customer.archive {"ids":[1],"note":"` + strings.Repeat("w", 300) + `"}`)
	ada.sees(".gate button", "批准")
	ada.until(fits)
	ada.click("button", "菜单")
	ada.click("nav a", "运行记录")
	ada.sees(".chart", "轮次")
	ada.until(fits)
	ada.click(".runs a", "")
	ada.sees("h2", "链路追踪")
	ada.until(fits)
}
