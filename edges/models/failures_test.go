package models_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/fakemodel"
)

var atOnce = http.Header{"Retry-After-Ms": {"1"}}

func always(reply fakemodel.Reply) fakemodel.Script {
	return func(*fakemodel.Request) fakemodel.Reply { return reply }
}

// withBackup starts a server whose model falls back to the one returned.
func withBackup(t *testing.T, overlays ...string) (*Server, *fakemodel.Server) {
	t.Helper()
	backup := fakemodel.New(t)
	models := fmt.Sprintf("models: {main: {fallback: backup}, backup: {base_url: %q, model: spare}}", backup.URL)
	return NewWorld(t, models).Configure(overlays...).Start(), backup
}

func TestFailuresHaveStableCodesAndLeakNothing(t *testing.T) {
	t.Parallel()
	s := Start(t, mainModel(`base_url: "$MODEL?key=query-secret", headers: {X-Token: Bearer header-secret}`))
	for _, c := range []struct {
		status     int
		body, code string
		requests   int
	}{
		{401, "Incorrect API key", "model_auth", 1},
		{400, "Please pass a valid API key", "model_auth", 1},
		{404, "no such model", "model_not_found", 1},
		{307, "moved", "model_not_found", 1},
		{400, "temperature is out of range", "model_rejected", 1},
		{400, `{"error":{"code":"content_filter"}}`, "content_filtered", 1},
		{413, "<html>Request Entity Too Large</html>", "context_too_long", 1},
		{429, `{"error":{"type":"insufficient_quota"}}`, "model_quota", 1},
		{402, "Insufficient Balance", "model_quota", 1},
		{400, "Your credit balance is too low", "model_quota", 1},
		{429, `{"error":{"type":"insufficient_quota","message":"Allocated quota exceeded"}}`, "model_rate_limited", 3},
		{429, "Too many tokens a minute; reduce the length of the messages", "model_rate_limited", 3},
		{500, "oops", "model_unavailable", 3},
		{529, "Overloaded", "model_unavailable", 3},
	} {
		before := len(s.Model.Requests())
		s.Model.Script(always(fakemodel.Reply{Status: c.status, Header: atOnce, Raw: c.body + " test-key query-secret header-secret at models.internal"}))
		turn := s.As("ada").Say("hi").Want("error")
		Equal(t, c.body, fmt.Sprint(turn.Last().Str("code"), turn.Last().Data.Get("retryable").Bool(), len(s.Model.Requests())-before), fmt.Sprint(c.code, c.requests > 1, c.requests))
		Lacks(t, "the error", turn.Last().Data.Raw+s.Admin().Get("/api/admin/agent-runs/"+turn.RunID).Raw, "models.internal")
	}
	Contains(t, "the log", s.Log(), "oops [key] [key] [key] at models.internal")
}

func TestARetryWaitsAsLongAsTheServerAsks(t *testing.T) {
	t.Parallel()
	s := Start(t)
	s.Model.Next(fakemodel.Reply{Status: 429, Header: http.Header{"Retry-After": {"1"}}})
	start := time.Now()
	s.As("ada").Say("hi").Want("chunk done")
	Equal(t, "a second has passed", time.Since(start) >= time.Second, true)
}

func TestTheFallbackAnswersAfterTheRetries(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply    fakemodel.Reply
		requests int
	}{
		"an outage":        {fakemodel.Reply{Status: 503, Header: atOnce}, 3},
		"a long wait":      {fakemodel.Reply{Status: 429, Header: http.Header{"Retry-After": {time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)}}}, 1},
		"Gemini's wait":    {fakemodel.Reply{Status: 429, Raw: `[{"error":{"details":[{"retryDelay": "3600s"}]}}]`}, 1},
		"no credit in 200": {fakemodel.Reply{Raw: `data: {"error":{"code":402,"message":"Add credits."}}`}, 1},
		"a web page":       {fakemodel.Reply{Raw: "<html>Welcome</html>"}, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, _ := withBackup(t)
			s.Model.Script(always(c.reply))
			turn := s.As("ada").Say("hi").Want("chunk done")
			Equal(t, "requests", len(s.Model.Requests()), c.requests)
			Equal(t, "the run's model", s.Admin().Get("/api/admin/agent-runs/"+turn.RunID).Get("run.model").Str, "spare")
		})
	}
}

func TestABrokenFallbackLeavesAnOutageRetryable(t *testing.T) {
	t.Parallel()
	s, backup := withBackup(t)
	s.Model.Script(always(fakemodel.Reply{Status: 503, Header: atOnce}))
	backup.Script(always(fakemodel.Reply{Status: 401}))
	Equal(t, "the error", s.As("ada").Say("hi").Last().Data.Get("[code,retryable]").Raw, `["model_unavailable",true]`)
}

func TestSilenceAfterTextEndsTheTurn(t *testing.T) {
	t.Parallel()
	s, backup := withBackup(t, "limits: {model_silence: 500ms}")
	for _, model := range []*fakemodel.Server{s.Model, backup} {
		model.Script(always(fakemodel.Reply{Text: []string{"Half"}, More: make(chan string)}))
	}
	turn := s.As("ada").Say("hi").Want("chunk error")
	Equal(t, "the end", turn.Text()+turn.Last().Data.Get("[code,retryable]").Raw, `Half["model_timeout",true]`)
}

func TestDoneAloneEndsAReplyOnlyFromAServerThatNeverSaysMore(t *testing.T) {
	t.Parallel()
	s := Start(t)
	bare := fakemodel.Reply{Raw: "data: {\"choices\":[{\"delta\":{\"content\":\"Half\"}}]}\n\ndata: [DONE]\n\n"}
	s.Model.Next(bare)
	s.As("ada").Say("hi").Want("chunk done")
	s.As("ada").Say("hi").Want("chunk done")
	s.Model.Next(bare)
	s.As("ada").Say("hi").Want("chunk error")
}

func TestARefusedMessageDoesNotSpoilItsConversation(t *testing.T) {
	t.Parallel()
	for _, refusal := range []string{`{"error":{"code":"content_filter"}}`, "wording that nobody knows"} {
		s := Start(t)
		ada := s.As("ada")
		s.Model.Script(func(r *fakemodel.Request) fakemodel.Reply {
			if strings.Contains(string(r.Body), "taboo") {
				return fakemodel.Reply{Status: 400, Raw: refusal}
			}
			return fakemodel.Default(r)
		})
		say(ada, "first")
		say(ada, "taboo").Want("error")
		say(ada, "next").Want("chunk done")
		Equal(t, "the oldest message", lastRequest(s).Messages[0].Text, "first")

		s.Model.Next(fakemodel.Reply{Text: []string{"taboo"}})
		say(ada, "Say it.")
		Contains(t, "the warning", say(ada, "last").Want("chunk warning done").First("warning").Str("warnings"), "refused the earlier messages")
	}
}

func TestCheckNamesEachModelsCause(t *testing.T) {
	t.Parallel()
	w := NewWorld(t, "models: {claude: {provider: anthropic, base_url: $MODEL/, api_key: k, model: fake}}")
	w.Model.Script(func(r *fakemodel.Request) fakemodel.Reply {
		if r.Header.Get("Authorization") != "" {
			return fakemodel.Reply{Status: 401, Raw: "Incorrect API key: test-key"}
		}
		return fakemodel.Default(r)
	})
	cfg, err := config.Load(w.WriteConfig())
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, finding := range app.Check(t.Context(), cfg) {
		found[finding.What] = fmt.Sprint(finding.Err)
	}
	Equal(t, "claude", found["model claude"], "<nil>")
	Equal(t, "main", found["model main"], "the model server refused Parley's credentials: HTTP 401: Incorrect API key: [key]")
}
