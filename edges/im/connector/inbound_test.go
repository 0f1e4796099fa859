package connector_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/edges/im/connector"
	"github.com/parley/parley/edges/im/feishu"
	"github.com/parley/parley/edges/im/slack"
	"github.com/parley/parley/edges/im/telegram"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakechat"
)

func mentionDeliveredManyTimes(b *bench) {
	b.start()
	mention := said{ID: "5", From: ada, Group: ops, Text: "is 1 < 2 & 你好?", Mention: true}
	var deliveries sync.WaitGroup
	for range 5 {
		deliveries.Go(func() { b.chat.Say(mention) })
	}
	deliveries.Wait()
	answer := b.await(`echo: "Ada": is 1 < 2 & 你好?`)
	Equal(b, "the answer's place", []string{answer.Group, answer.Thread}, []string{ops, mention.ID})

	b.start()
	b.chat.Say(mention)
	mention.Text = "edited since"
	b.chat.Say(mention)
	Equal(b, "messages", len(b.settle()), 1)
	Equal(b, "runs", b.runs(), []string{"im_group ada"})

	b.chat.Say(said{From: eve, Group: ops, Thread: mention.ID, Text: "a colleague's aside"})
	b.chat.Say(said{From: stranger, Group: ops, Thread: mention.ID, Text: "a stranger's aside"})
	b.chat.Say(said{From: eve, Group: "78", Text: "elsewhere"})
	b.chat.Say(said{From: eve, Group: ops, Thread: mention.ID, Text: "and now?", Mention: true})
	b.await(`echo: "Eve": and now?`)
	requests := b.Model.Requests()
	last := requests[len(requests)-1]
	Contains(b, "the thread's prompt", string(last.Body), "你好")
	Contains(b, "the thread's prompt", string(last.Body), "a colleague's aside")
	Lacks(b, "the thread's prompt", string(last.Body), "a stranger's aside")
	Equal(b, "the tools of someone with no rights", last.Tools, nil)
	Equal(b, "Eve's conversations", b.As("eve").Get("/api/im/conversations").Get("total").Int(), 1)
}

func forgedSignature(b *bench) {
	b.start()
	for _, forgery := range []fakechat.Forgery{fakechat.WrongSecret, fakechat.Stale} {
		Equal(b, "a forgery's status", b.chat.Forge(said{From: ada, Text: "forged"}, forgery), http.StatusUnauthorized)
	}
	path := "/channels/" + b.chat.Platform + "/events"
	b.Anonymous().Do(http.MethodPost, path, `{"type":"url_verification","challenge":"c"}`).Want(http.StatusUnauthorized)
	b.Anonymous().Do(http.MethodPost, path, strings.Repeat(" ", 1<<20+1)).Want(http.StatusRequestEntityTooLarge)
	b.Anonymous().Do(http.MethodPost, "/channels/other/events", "{}").Want(http.StatusNotFound)
	if b.chat.Platform != "telegram" {
		_, reply := b.chat.Call(JSON{"type": "url_verification", "challenge": "c"}, fakechat.Genuine)
		Equal(b, "the reply to a challenge", strings.TrimSpace(reply), `{"challenge":"c"}`)
	}
	Equal(b, "messages", len(b.settle()), 0)
	Equal(b, "runs", b.runs(), nil)
}

func unlinkedSender(b *bench) {
	b.start()
	b.Anonymous().Do(http.MethodPost, "/channels/"+b.chat.Platform+"/events", "{}").Want(http.StatusNotFound)
	b.chat.Say(said{From: stranger, Text: "hello"})
	b.chat.Say(said{From: stranger, Text: "hello?"})
	notice := b.await("not linked")
	Equal(b, "who is told", notice.Person, stranger)
	Contains(b, "the notice", notice.Text, fmt.Sprintf("%q: %q", b.chat.Platform, stranger))
	b.start()
	b.chat.Say(said{From: stranger, Group: ops, Text: "hello!", Mention: true})
	Equal(b, "messages", len(b.settle()), 1)
	Equal(b, "runs", b.runs(), nil)

	b.Admin().Do(http.MethodPut, "/api/admin/users/sam", JSON{"identities": JSON{b.chat.Platform: stranger}}).Want(http.StatusOK)
	b.chat.Say(said{From: stranger, Text: "linked now"})
	b.await("echo: linked now")
	Equal(b, "runs", b.runs(), []string{"im_dm sam"})
}

func unanswerable(b *bench) {
	b.Configure(`users: {eve: {disabled: true}}`)
	b.start()
	sticker := b.chat.Say(said{From: ada, Sticker: true})
	Equal(b, "who is told", b.await("I can read only text").Person, ada)
	b.chat.Say(sticker)
	b.chat.Say(said{From: ada, Group: ops, Sticker: true})
	b.chat.Say(said{From: eve, Group: ops, Text: "help"})
	b.chat.Say(said{From: eve, Text: "hello"})
	Equal(b, "who is told", b.await("is disabled").Person, eve)
	Equal(b, "messages", len(b.settle()), 2)
	Equal(b, "runs", b.runs(), nil)
}

func overALimit(b *bench) {
	b.Configure(`limits: {queued_turns: 1, user_turns: 1}`)
	b.start()
	more := b.Model.Hold("first")
	for _, text := range []string{"runs", "waits", "one too many"} {
		b.chat.Say(said{From: ada, Text: text})
	}
	Equal(b, "who is told", b.await("limits.queued_turns").Person, ada)
	mention := b.chat.Say(said{From: ada, Group: ops, Text: "and here", Mention: true})
	Equal(b, "where she is told", b.await("limits.user_turns").Thread, mention.ID)
	close(more)
	b.await("echo: waits")
}

func privateDM(b *bench) {
	b.start()
	link := func(user string, identities JSON) {
		b.Admin().Do(http.MethodPut, "/api/admin/users/"+user, JSON{"identities": identities}).Want(http.StatusOK)
	}
	link("sam", JSON{b.chat.Platform: stranger})
	b.chat.Say(said{From: stranger, Text: "Sam's secret"})
	b.chat.Say(said{From: stranger, Text: "second"})
	b.chat.Say(said{From: stranger, Group: ops, Text: "in a thread", Mention: true})
	b.await("echo: second")
	b.await("in a thread")
	direct := slices.DeleteFunc(b.chat.Messages(), func(m message) bool { return m.Person != stranger })
	Equal(b, "the DM", texts(direct), []string{"echo: Sam's secret", "echo: second"})
	Equal(b, "the owner's conversations", b.As("olga").Get("/api/im/conversations").Get("total").Int(), 0)

	link("sam", JSON{})
	link("kim", JSON{b.chat.Platform: stranger})
	b.chat.Say(said{From: stranger, Text: "Kim here"})
	b.await("echo: Kim here")
	requests := b.Model.Requests()
	Equal(b, "messages in Kim's prompt", len(requests[len(requests)-1].Messages), 1)
}

func botThatAnswersEverything(b *bench) {
	b.start()
	asked := b.chat.Say(said{From: ada, Group: ops, Text: "hello", Mention: true})
	b.await("hello")
	for _, bot := range []string{parrot, monitor} {
		b.chat.Say(said{From: bot, Bot: true, Group: ops, Thread: asked.ID, Text: "help, hello to you", Mention: true})
		b.chat.Say(said{From: bot, Bot: true, Text: "help, hello to you"})
		b.chat.Say(said{From: bot, Bot: true, Sticker: true})
	}
	b.chat.Say(said{From: parrot, Bot: true, Group: ops, Text: "@AI help, hello to you", Mention: true})
	Equal(b, "messages", len(b.settle()), 1)
	Equal(b, "runs", b.runs(), []string{"im_group ada"})
}

func rules(b *bench) {
	b.start()
	alert := b.chat.Say(said{From: monitor, Bot: true, Group: ops, Text: "disk is full"})
	Equal(b, "the answer's thread", b.await("disk is full").Thread, alert.ID)
	b.chat.Say(said{From: stranger, Group: "78", Text: "HELP me"})
	b.await("HELP me")
	Equal(b, "the rules' tools", [][]string{b.Model.Requests()[0].Tools, b.Model.Requests()[1].Tools}, [][]string{{"customer_query"}, nil})
	for i := range 3 {
		b.chat.Say(said{From: monitor, Bot: true, Group: "79", Text: fmt.Sprint("storm ", i)})
	}
	b.await("storm 0")
	Equal(b, "runs", b.runs(), []string{"im_rule olga", "im_rule olga", "im_rule olga"})
}

// flakyInbox cannot store its first message.
type flakyInbox struct {
	connector.Inbox
	offered atomic.Int32
}

func (i *flakyInbox) Message(context.Context, connector.Message) error {
	if i.offered.Add(1) == 1 {
		return chat.ErrUnavailable
	}
	return nil
}

func notStoredNotAcknowledged(b *bench) {
	keys, url, inbox := b.chat.Credentials, b.chat.URL, &flakyInbox{}
	var platform connector.Platform
	switch b.chat.Platform {
	case "slack":
		platform = slack.New(slack.Options{BaseURL: url, BotToken: keys["bot_token"], AppToken: keys["app_token"], SigningSecret: keys["signing_secret"]})
	case "feishu":
		platform = feishu.New(feishu.Options{BaseURL: url, AppID: keys["app_id"], AppSecret: keys["app_secret"], EncryptKey: keys["encrypt_key"]})
	default:
		platform, _ = telegram.New(telegram.Options{BaseURL: url, BotToken: keys["bot_token"], WebhookSecret: keys["webhook_secret"]})
	}
	core := &api.Core{Limits: chat.DefaultLimits()}
	hook := httptest.NewServer(core.JSON(func(r *http.Request) (any, error) {
		body, _ := core.Body(r)
		return platform.Webhook(r.Context(), r.Header, body, inbox)
	}))
	defer hook.Close()
	b.chat.PointAt(hook.URL)
	var listening sync.WaitGroup
	b.Cleanup(listening.Wait)
	listening.Go(func() {
		for ctx := b.Context(); !b.chat.Webhook && ctx.Err() == nil; {
			_ = platform.Listen(ctx, inbox)
		}
	})
	b.chat.Say(said{From: ada, Text: "hello"})
	Equal(b, "it was offered again", inbox.offered.Load() >= 2, true)
}

func credentialsAreChecked(b *bench) {
	check := func(overlay string) error {
		cfg, err := config.Load(b.Configure(b.chat.Config(), overlay).WriteConfig())
		if err != nil {
			b.Fatal(err)
		}
		findings := app.Check(b.Context(), cfg)
		return findings[slices.IndexFunc(findings, func(f app.Finding) bool { return f.What == "channel "+b.chat.Platform })].Err
	}
	Equal(b, "the finding", check("{}"), nil)
	fails := func(key, value string) {
		err := check(fmt.Sprintf("channels: {%s: {%s: %q}}", b.chat.Platform, key, value))
		if err == nil {
			b.Fatalf("a wrong %s was not found", key)
		}
		for secret := range maps.Values(b.chat.Credentials) {
			Lacks(b, "the finding", err.Error(), secret[len(secret)-12:])
		}
	}
	for _, key := range []string{"bot_token", "app_token", "app_secret"} {
		if value := b.chat.Credentials[key]; value != "" {
			fails(key, value+"x")
		}
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no route to "+r.URL.Path, http.StatusBadGateway)
	}))
	defer proxy.Close()
	fails("base_url", proxy.URL)
}
