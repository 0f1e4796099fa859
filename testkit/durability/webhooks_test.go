package durability

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/faketools"
)

const hookSecret = "whsec_dGhpcy1rZXktaXMtb25seS1mb3ItdGVzdHMtMDEyMzQ1"

// hookTo makes the tool server a receiver too, since it records its calls.
func hookTo(name, secret string) string {
	return fmt.Sprintf("webhooks: [{url: $TOOLS/%s, secret: %q}]", name, secret)
}

func awaitHooks(t *testing.T, w *World, name string, count int) []faketools.Call {
	t.Helper()
	Eventually(t, fmt.Sprint(count, " deliveries arrive"), func() bool { return len(w.Tools.Calls(name)) >= count })
	return w.Tools.Calls(name)
}

func TestEveryEventIsSignedAndHoldsNoContent(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		ada := w.Configure(hookTo("hook", hookSecret)).Start().As("ada")
		paused := ada.Chat(JSON{"conversationId": 7, "message": "private\n" + archive, "clientMsgId": "m1", "metadata": JSON{"task": "<é>"}}).Finish()
		ada.Execute(approve(paused.Gate())).Finish()
		ada.Execute(JSON{"pendingTurnId": ada.Say(archive).Gate(), "confirmed": false}).Finish()

		verifier, _ := standard.NewWebhook(hookSecret)
		var seen []string
		ids := map[string]bool{}
		for _, call := range awaitHooks(t, w, "hook", 6) {
			Equal(t, "the signature's fault", verifier.Verify([]byte(call.Body), call.Header), nil)
			Lacks(t, "the body", call.Body, "private")
			Lacks(t, "the body", call.Body, "ids")
			event, data := gjson.Parse(call.Body), gjson.Get(call.Body, "data")
			ids[call.Header.Get("Webhook-Id")] = true
			seen = append(seen, strings.TrimSpace(event.Get("type").Str+" "+data.Get("runStatus").Str+" "+data.Get("approvalStatus").Str))
			Equal(t, "a timestamp is missing", event.Get("timestamp").Time().IsZero(), false)
			if data.Get("runId").Str == paused.RunID {
				Equal(t, "the ids", []string{data.Get("conversationId").Raw, data.Get("clientMsgId").Str, data.Get("metadata.task").Str}, []string{"7", "m1", "<é>"})
			}
			if data.Get("pendingTurnId").Str == paused.Gate() {
				Equal(t, "the gate", data.Get("[toolName,expiresAt]").Raw, paused.First("confirm_required").Data.Get("[toolName,expiresAt]").Raw)
			}
		}
		slices.Sort(seen)
		Equal(t, "the events", seen, []string{
			"approval.decided denied denied", "approval.decided queued approved",
			"approval.requested pending pending", "approval.requested pending pending", "turn.completed success", "turn.failed denied",
		})
		Equal(t, "distinct ids", len(ids), 6)
	})
}

func TestAHookGetsOnlyItsTenantAndEvents(t *testing.T) {
	t.Parallel()
	const passphrase = "not base64, so these bytes are the key!"
	s := Start(t, `webhooks: [{url: $TOOLS/hook, secret: "`+passphrase+`", tenant: acme, events: [turn.completed]}]`)
	s.As("ada").Say("another tenant")
	bob := s.WithToken(Token(t, "bob", auth.Claims{Tenant: "acme", Permissions: []string{"*"}}))
	bob.Say(archive)
	wanted := bob.Say("hello")
	call := awaitHooks(t, s.World, "hook", 1)[0]
	s.Stop()
	Equal(t, "deliveries", len(s.Tools.Calls("hook")), 1)
	Equal(t, "the run", gjson.Get(call.Body, "data.runId").Str, wanted.RunID)
	verifier, _ := standard.NewWebhookRaw([]byte(passphrase))
	Equal(t, "the signature's fault", verifier.Verify([]byte(call.Body), call.Header), nil)
}

func TestADeliveryOutlivesACrashAndRefusalsWithOneID(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		called, _ := w.Tools.Hold("hook")
		p := w.Configure(hookTo("hook/secret-path", hookSecret)).Launch("").Ready()
		p.As("ada").Say("hello")
		Receive(t, "the first attempt", called)
		var attempts atomic.Int64
		w.Tools.Handle("hook", func(response http.ResponseWriter, r *http.Request) {
			if attempts.Add(1) == 1 {
				http.Redirect(response, r, "/elsewhere", http.StatusTemporaryRedirect)
			}
		})
		p = crash(p)
		calls := awaitHooks(t, w, "hook", 3)
		for _, call := range calls {
			Equal(t, "the delivery", call.Header.Get("Webhook-Id")+call.Body, calls[0].Header.Get("Webhook-Id")+calls[0].Body)
		}
		Equal(t, "redirects followed", len(w.Tools.Calls("elsewhere")), 0)
		Contains(t, "the log", p.Log(), "HTTP 307")
		Lacks(t, "the log", p.Log(), "secret-path")
	})
}

func TestADeadReceiverDelaysNoTurnAndNoOtherHook(t *testing.T) {
	t.Parallel()
	const turns = 40 // more than go to one receiver at once
	w := NewWorld(t, fmt.Sprintf("webhooks: [{url: $TOOLS/dead, secret: %[1]s}, {url: $TOOLS/gone, secret: %[1]s}, {url: $TOOLS/hook, secret: %[1]s}]", hookSecret))
	_, revive := w.Tools.Hold("dead")
	w.Tools.Answer("gone", http.StatusGone, "")
	s := w.Start()
	for range turns {
		s.As("ada").Say("hello")
	}
	awaitHooks(t, w, "hook", turns)
	Equal(t, "the dead receiver has everything", len(w.Tools.Calls("dead")) >= turns, false)
	revive()
	awaitHooks(t, w, "dead", turns)
	Eventually(t, "a 410 ends each delivery", func() bool { return strings.Count(s.Log(), "given up") == turns })
}

func TestBadWebhooksAndPeriodsAreRefused(t *testing.T) {
	t.Parallel()
	for overlay, cause := range map[string]string{
		hookTo("hook", "short"):                          "secret must be at least 32 characters",
		hookTo("hook", "whsec_"+strings.Repeat("!", 40)): "secret must be base64",
		"webhooks: [{url: example.com}]":                 "url must be an http",
		"webhooks: [{events: [turn.done]}]":              "must be one of turn.completed",
		"webhooks: [{url: $TOOLS}, {url: $TOOLS}]":       "list their events together",
		"retention: {messages: 90}":                      "such as 90d",
		"retention: {audit: -1d}":                        "such as 90d",
		"retention: {audit: 99999999999d}":               "such as 90d",
	} {
		_, err := config.Load(NewWorld(t, overlay).WriteConfig())
		Contains(t, overlay, fmt.Sprint(err), cause)
	}
}
