package connector_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakechat"
)

// The ids on every platform of a seller, an approver, someone with no rights, the channel's owner, a stranger and two bots.
const (
	ada, bob, eve, olga = "101", "102", "103", "104"
	stranger            = "666"
	monitor, parrot     = "901", "902"
	ops                 = "77"
)

const people = `
users:
  ada: {identities: {PLATFORM: "101"}}
  bob: {name: Bob, permissions: [crm.order.approve], identities: {PLATFORM: "102"}}
  eve: {name: Eve, identities: {PLATFORM: "103"}}
  olga: {name: Olga, roles: [sales], identities: {PLATFORM: "104"}}
channels:
  PLATFORM:
    owner: olga
    rules:
      - {when: {from: "901", keyword: storm}, cooldown: 1h}
      - {when: {from: "901", always: true}, tools: [customer.query]}
      - {when: {keyword: help}}
`

type (
	said    = fakechat.Said
	message = fakechat.Message
)

// bench is a server with one channel, and that channel's platform.
type bench struct {
	*testing.T
	*Server
	chat *fakechat.Service
}

func newBench(t *testing.T, w *World, platform string, webhook bool) *bench {
	b := &bench{T: t, chat: fakechat.New(t, platform, webhook)}
	b.Server = &Server{World: w.Configure(b.chat.Config(), strings.ReplaceAll(people, "PLATFORM", platform))}
	return b
}

// Log is the test's, not the server's.
func (b *bench) Log(args ...any) { b.T.Log(args...) }

// starting keeps many new databases from starving the servers that already run.
var starting sync.Mutex

// start runs the server, or runs it again.
func (b *bench) start() {
	if b.Stop != nil {
		b.Stop()
	}
	starting.Lock()
	defer starting.Unlock()
	b.Server = b.Start()
	b.chat.PointAt(b.URL)
}

// await returns the first message that holds the text.
func (b *bench) await(text string) (found message) {
	b.Helper()
	Eventually(b, "a message says "+text, func() bool {
		all := b.chat.Messages()
		i := slices.IndexFunc(all, func(m message) bool { return strings.Contains(m.Text, text) })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

// settle waits for an answer to a new DM, by when what came before it has had its effect, and returns the other messages.
func (b *bench) settle() []message {
	b.Helper()
	mark := fmt.Sprint("mark", len(b.chat.Messages()), ".")
	b.chat.Say(said{From: olga, Text: mark})
	b.await("echo: " + mark)
	return slices.DeleteFunc(b.chat.Messages(), func(m message) bool { return strings.HasPrefix(m.Text, "echo: mark") })
}

// runs lists "source user" for each run but the marks, oldest first.
func (b *bench) runs() (runs []string) {
	for _, run := range b.Admin().Get("/api/admin/agent-runs?size=100").Get("items").Array() {
		if line := run.Get("source").Str + " " + run.Get("userId").Str; line != "im_dm olga" {
			runs = slices.Insert(runs, 0, line)
		}
	}
	return runs
}

func texts(messages []message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, m.Text)
	}
	return texts
}

// TestConformance holds every platform to the same behaviour. The fakes keep the real rate limits, so
// the cases mostly wait, and run many at once, the longest first.
func TestConformance(t *testing.T) {
	t.Parallel()
	connect, webhook, both := []bool{false}, []bool{true}, []bool{false, true}
	cases := []struct {
		name  string
		modes []bool
		run   func(*bench)
	}{
		{"a 20,000-character Chinese answer", connect, longChineseAnswer},
		{"a crash in the middle of an answer", connect, crashMidAnswer},
		{"a gate that is denied, or expires", webhook, deniedAndExpired},
		{"a 429 on the last edit", connect, limitedLastEdit},
		{"one mention delivered many times", both, mentionDeliveredManyTimes},
		{"a forged or stale signature", webhook, forgedSignature},
		{"an unlinked sender", connect, unlinkedSender},
		{"what cannot be answered", webhook, unanswerable},
		{"a sender who is over a limit", webhook, overALimit},
		{"a DM is private to its user", connect, privateDM},
		{"another bot that answers everything", connect, botThatAnswersEverything},
		{"rules", webhook, rules},
		{"a click by the wrong person, and after a restart", both, clicks},
		{"a gate decided elsewhere", connect, decidedElsewhere},
		{"a slow edit", webhook, slowEdit},
		{"a long code block", webhook, longCodeBlock},
		{"model text pings nobody", webhook, noPings},
		{"a message that the platform refuses", webhook, refusedMessage},
		{"an event that is not stored is not acknowledged", both, notStoredNotAcknowledged},
		{"parley check", both, credentialsAreChecked},
	}
	var all sync.WaitGroup
	slots := make(chan struct{}, 24)
	for _, c := range cases {
		for _, platform := range fakechat.Platforms {
			for _, hook := range c.modes {
				name := platform + "/" + map[bool]string{false: "connect", true: "webhook"}[hook] + "/" + c.name
				slots <- struct{}{}
				all.Go(func() {
					defer func() { <-slots }()
					t.Run(name, func(t *testing.T) { c.run(newBench(t, NewWorld(t), platform, hook)) })
				})
			}
		}
	}
	all.Wait()
}

func TestAGateOnBothDatabases(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) { clicks(newBench(t, w, "feishu", true)) })
}
