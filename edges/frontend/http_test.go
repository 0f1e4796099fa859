package frontend_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

const (
	agui  = "/api/agui/analyst"
	aisdk = "/api/aisdk/analyst"
)

// post is a body that both protocols take.
func post(thread string, messages ...string) string {
	return fmt.Sprintf(`{"id":%q,"threadId":%[1]q,"messages":[%s]}`, thread, strings.Join(messages, ","))
}

func user(id, text string) string {
	return fmt.Sprintf(`{"id":%q,"role":"user","content":%q}`, id, text)
}

// approvals are, by path, bodies that approve a gate.
func approvals(thread, gate string) map[string]string {
	return map[string]string{
		agui:  fmt.Sprintf(`{"threadId":%q,"resume":[{"interruptId":%q,"status":"resolved","payload":{"approved":true}}]}`, thread, gate),
		aisdk: post(thread, fmt.Sprintf(`{"id":"a","role":"assistant","parts":[{"state":"approval-responded","input":{"ids":[666]},"approval":{"id":%q,"approved":true}}]}`, gate)),
	}
}

func TestBadRequestsAreRefusedBeforeAStreamOpens(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {request_bytes: 4096}")
	ada, hello := s.As("ada"), user("m", "hello")
	long := func(bytes int) string { return user("old", strings.Repeat("x", bytes)) }
	refused := func(path, body string, status int, cause string) {
		t.Helper()
		reply := ada.Do(http.MethodPost, path, body)
		if reply.Status != status || !strings.Contains(reply.Message, cause) {
			t.Errorf("%s answers %.100s with %d %.200s, want %d and %q", path, body, reply.Status, reply.Body, status, cause)
		}
	}
	for _, path := range []string{agui, aisdk} {
		ada.Do(http.MethodPost, path, post("t", hello)).Want(200)
		refused(path, "", 400, "not a whole JSON object")
		refused(path, `{"messages":[{}`, 400, "not a whole JSON object")
		refused(path, `{"messages":[{]}`, 400, "malformed")
		refused(path, post("t", hello)+"{}", 400, "malformed")
		refused(path, "[]", 400, "must be an object")
		refused(path, `{"messages":{}}`, 400, "messages must be an array")
		refused(path, `{"id":1,"threadId":1}`, 400, "must be a string")
		refused(path, post("", hello), 400, "is required")
		refused(path, post("t"), 400, "user")
		refused(path, post("t", `{"role":"assistant","content":"hi"}`), 400, "user")
		refused(path, post("t", user("n", " ")), 400, "empty")
		refused(path, post("t", `{"role":"user","content":"\ud83d"}`), 400, "surrogate")
		refused(path, post(strings.Repeat("t", 256), hello), 400, "limits.key_bytes")
		refused(path, post("t", user("m", "another text")), 409, "another text")
		refused(path+"x", post("t", hello), 404, "agent")
		refused(path, approvals("t", "unknown")[path], 404, "no such approval")
		refused(path, strings.Replace(approvals("t", "unknown")[path], `"approved":true`, "\"ok\":true", 1), 400, "approved")
		refused(path, post("t", long(4097)), 413, "a message is at most 4096")
		refused(path, post("t", long(100_000), hello), 413, "65536 bytes a message")
		refused(path, post("t", strings.Repeat(long(50_000)+",", 21)+hello), 413, "1048576 bytes")
		refused(path, post("t", strings.Repeat("0,", 100_000)+hello), 413, "100000 messages")
		refused(path, `{"state":"`+strings.Repeat("x", 4097)+`"}`, 413, "besides its messages")
		// What a client has kept of earlier turns cannot make its chat unusable.
		ada.Do(http.MethodPost, path, post("t", strings.Repeat(long(50_000)+",", 20)+`{"content":"\ud83d"}`, hello)).Want(200)
		s.Anonymous().Do(http.MethodPost, path, post("t", hello)).Want(401)
	}
	refused(agui, `{"threadId":"t","messages":[{"role":"user","content":"hi"}],"resume":[{"status":"cancelled"}]}`, 400, "needs an id")
	Equal(t, "model calls", len(s.Model.Requests()), 1)
}

func TestARestartInMidAnswerIsARetryableError(t *testing.T) {
	t.Parallel()
	for path, ending := range map[string]string{agui: "RUN_FINISHED", aisdk: `"finishReason":"stop"`} {
		w, body := NewWorld(t), post("t", user("m", "hello"))
		s := w.Start()
		w.Model.Hold("half")
		response, err := s.As("ada").Try(http.MethodPost, path, body)
		if err != nil {
			t.Fatal(err)
		}
		Eventually(t, "the model is asked", func() bool { return len(w.Model.Requests()) == 1 })
		s.Stop()
		broken, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		Contains(t, "the first response", string(broken), `"retryable":true`)
		retry := w.Start().As("ada").Do(http.MethodPost, path, body).Want(200)
		Equal(t, "the run", retry.Header.Get("X-Run-Id"), response.Header.Get("X-Run-Id"))
		Contains(t, "the retry", retry.Body, ending)
		Lacks(t, "the retry", retry.Body, "half")
	}
}

func TestAThreadAndItsGatesAreItsUsersAlone(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada := s.As("ada")
		gate := ada.Chat(JSON{"sessionId": "t", "message": `call customer.archive {"ids":[1]}`}).Finish().Gate()
		for _, stranger := range []*Client{s.Admin(), s.WithToken(Token(t, "ada", auth.Claims{Tenant: "other"}))} {
			stranger.Do(http.MethodGet, aisdk+"/t/stream", nil).Want(204)
			for path, body := range approvals("t", gate) {
				stranger.Do(http.MethodPost, path, body).Want(404)
			}
		}
		for path, body := range approvals("another", gate) {
			ada.Do(http.MethodPost, path, body).Want(404)
		}
		ada.Do(http.MethodGet, aisdk+"/%00%ff/stream", nil).Want(204)
		stale := strings.NewReplacer(`"id":"a",`, "", "}}]}]}", `}}]},{"role":"user","content":"new"}]}`).Replace(approvals("other", gate)[aisdk])
		Contains(t, "a new message behind an old answer", ada.Do(http.MethodPost, aisdk, stale).Want(200).Body, "new")
		Contains(t, "her own stream", ada.Do(http.MethodGet, aisdk+"/t/stream", nil).Want(200).Body, gate)
		Equal(t, "calls", len(w.Tools.Calls("archive")), 0)

		ada.Do(http.MethodPost, aisdk, approvals("t", gate)[aisdk]).Want(200)
		Equal(t, "the input that ran", w.Tools.Calls("archive")[0].Body, `{"ids":[1]}`)
	})
}

func TestTheMessageStreamHasItsHeaderAndItsEnd(t *testing.T) {
	t.Parallel()
	const origin = "https://app.example.com"
	ada := Start(t, "cors_origins: ["+origin+"]").As("ada").With("Origin", origin)
	reply := ada.Do(http.MethodPost, aisdk, post("t", user("m", "hello"))).Want(200)
	Equal(t, "version", reply.Header.Get("X-Vercel-Ai-Ui-Message-Stream"), "v1")
	Equal(t, "ends with [DONE]", strings.HasSuffix(reply.Body, "\n\ndata: [DONE]\n\n"), true)
	for _, reply := range []*Reply{reply, ada.Do(http.MethodPost, agui, "{}"), ada.Do(http.MethodGet, aisdk+"/t/stream", nil)} {
		Equal(t, "the allowed origin", reply.Header.Get("Access-Control-Allow-Origin"), origin)
	}
}
