package mcp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/parley/parley/edges/auth"
	. "github.com/parley/parley/testkit"
)

func TestMain(m *testing.M) { Main(m) }

// session is the official Go client, as one principal.
type session struct {
	*Client
	mcp *sdk.ClientSession
}

func (s *session) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, values := range s.Header {
		r.Header[name] = values
	}
	return http.DefaultTransport.RoundTrip(r)
}

func connect(c *Client) *session {
	s := &session{Client: c}
	transport := &sdk.StreamableClientTransport{Endpoint: c.URL + "/api/mcp", HTTPClient: &http.Client{Transport: s}}
	var err error
	if s.mcp, err = sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil).Connect(c.T.Context(), transport, nil); err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(func() { _ = s.mcp.Close() })
	return s
}

func (s *session) parse(reply any, err error) gjson.Result {
	if err != nil {
		s.T.Error(err)
	}
	encoded, _ := json.Marshal(reply)
	return gjson.ParseBytes(encoded)
}

func (s *session) list() gjson.Result { return s.parse(s.mcp.ListTools(s.T.Context(), nil)) }

func (s *session) call(name, arguments string, key ...string) gjson.Result {
	params := &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
	if key != nil {
		params.Meta = sdk.Meta{"parley/idempotencyKey": key[0]}
	}
	return s.parse(s.mcp.CallTool(s.T.Context(), params))
}

func (s *session) resultOf(reply gjson.Result) gjson.Result {
	return s.call("parley.get_result", `{"runId":"`+runOf(reply)+`"}`)
}

func runOf(reply gjson.Result) string { return reply.Get("_meta.parley/runId").Str }

func code(reply gjson.Result) string { return reply.Get("structuredContent.code").Str }

func decide(c *Client, reply gjson.Result, confirmed bool) *Stream {
	return c.Execute(JSON{"pendingTurnId": reply.Get("structuredContent.pendingTurnId").Str, "confirmed": confirmed})
}

func TestACallIsARunThatStaysOutOfTheUsersList(t *testing.T) {
	OnBothDatabases(t, func(t *testing.T, w *World) {
		s := w.Start()
		ada := connect(s.As("ada"))
		Equal(t, "the protocol", ada.mcp.InitializeResult().ProtocolVersion, "2026-07-28")
		Equal(t, "the list", ada.list().Get("[cacheScope,resultType,tools.#.annotations.readOnlyHint]").Raw, `["private","complete",[false,true,false,false,true]]`)
		reply := ada.call("note.add", `{"id":9007199254740993}`)
		Equal(t, "the reply", reply.Get("[resultType,structuredContent,isError]").Raw, `["complete",{"ok":true}]`)
		Equal(t, "the input", w.Tools.Calls("note")[0].Body, `{"id":9007199254740993}`)
		record := s.Admin().Get("/api/admin/agent-runs/" + runOf(reply))
		Equal(t, "the run", record.Get("run.[source,userId,runStatus]").Raw, `["mcp","ada","success"]`)
		Equal(t, "the audit", record.Get("audit.#.action").Raw, `["tool.called","run.success"]`)
		Equal(t, "model calls", len(w.Model.Requests()), 0)
		Equal(t, "bot conversations", ada.Get(ACP+"/conversations").Get("total").Int(), 0)
		Equal(t, "all conversations", ada.Get("/api/im/conversations").Get("total").Int(), 0)
	})
}

func TestOnlyTheToolsOfTheCallersAgentsAreOffered(t *testing.T) {
	t.Parallel()
	s := Start(t, `
agents:
  analyst: {tools: [customer.query]}
  clerk: {model: main, tools: [note.add], tenants: [acme]}
  cashier: {model: main, tools: [order.refund], permission: ai.cashier.use}`)
	bob := connect(s.As("bob", "crm.*.*"))
	Equal(t, "bob's tools", bob.list().Get("tools.#.name").Raw, `["customer.query","parley.get_result"]`)
	for _, name := range []string{"note.add", "note_add", "order.refund", "customer.archive", "no.such"} {
		reply := bob.call(name, `{"ids":[1]}`)
		Equal(t, name, reply.Get("[isError,structuredContent.error]").Raw, `[true,"Not run: no tool of that name is available."]`)
		Equal(t, "the audit", s.Admin().Get("/api/admin/agent-runs/"+runOf(reply)).Get("audit.0.action").Str, "tool.refused")
	}
	Equal(t, "calls", len(s.Tools.Calls("note")), 0)
	acme := connect(s.WithToken(Token(t, "eve", auth.Claims{Tenant: "acme", Permissions: []string{"*"}})))
	Equal(t, "eve's tools", acme.list().Get("tools.#.name").Raw, `["customer.query","note.add","order.refund","parley.get_result"]`)
}

func TestAGatedCallsResultIsFetchedLaterByItsOwner(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := connect(s.As("ada"))
	approved, denied, cancelled := ada.call("order.refund", "{}"), ada.call("order.refund", "{}"), ada.call("order.refund", "{}")
	Equal(t, "the reply", code(approved), "pending")
	s.Stop()

	s = s.Start()
	ada, boss := connect(s.As("ada")), s.As("boss", "crm.order.approve")
	Equal(t, "refunds at the gate", len(s.Tools.Calls("refund")), 0)
	decide(boss, approved, true).Finish()
	decide(boss, denied, false).Finish()
	ada.Post(ACP+"/runs/"+runOf(cancelled)+"/cancel", nil)
	Equal(t, "approved", ada.resultOf(approved).Get("structuredContent").Raw, `{"ok":true}`)
	Equal(t, "denied", code(ada.resultOf(denied)), "denied")
	Equal(t, "cancelled", code(ada.resultOf(cancelled)), "cancelled")
	Equal(t, "refunds", len(s.Tools.Calls("refund")), 1)

	Equal(t, "for another user", code(connect(s.Admin()).resultOf(approved)), "not_found")
	Equal(t, "for another tenant", code(connect(s.WithToken(Token(t, "ada", auth.Claims{Tenant: "acme"}))).resultOf(approved)), "not_found")
	Equal(t, "a chat's run", code(ada.call("parley.get_result", `{"runId":"`+ada.Say("hi").RunID+`"}`)), "not_found")
}

func TestAnIdempotencyKeyRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := connect(s.As("ada"))
	first := ada.call("note.add", `{"a":1,"b":2}`, "k")
	Equal(t, "a retry", ada.call("note.add", `{"b":2, "a":1}`, "k").Raw, first.Raw)
	Equal(t, "a retry by header", connect(ada.With("Idempotency-Key", "k")).call("note.add", `{"a":1,"b":2}`).Raw, first.Raw)
	Equal(t, "other arguments", code(ada.call("note.add", `{"a":2}`, "k")), "conflict")
	Equal(t, "calls", len(s.Tools.Calls("note")), 1)
	connect(s.Admin()).call("note.add", `{"a":1,"b":2}`, "k")
	ada.call("note.add", `{"a":1,"b":2}`)
	Equal(t, "calls by another user, and with no key", len(s.Tools.Calls("note")), 3)

	paused := ada.call("customer.archive", `{"ids":[1]}`, "gated")
	Equal(t, "a retry at the gate", ada.call("customer.archive", `{"ids":[1]}`, "gated").Raw, paused.Raw)
	decide(ada.Client, paused, true).Finish()
	Equal(t, "a retry after it", ada.call("customer.archive", `{"ids":[1]}`, "gated").Get("structuredContent").Raw, `{"ok":true}`)

	s.Tools.Handle("note", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for range 2 {
		Equal(t, "a lost answer", code(ada.call("note.add", "{}", "lost")), "outcome_unknown")
	}
	Equal(t, "calls in all", len(s.Tools.Calls("note")), 4)
}

func TestCallsDoNotQueueBehindEachOther(t *testing.T) {
	t.Parallel()
	s := Start(t)
	ada := connect(s.As("ada"))
	called, release := s.Tools.Hold("note")
	var (
		calls     sync.WaitGroup
		succeeded atomic.Int64
	)
	for range 4 {
		calls.Go(func() { succeeded.Add(ada.call("note.add", "{}").Get("structuredContent.ok").Int()) })
	}
	for range 4 {
		Receive(t, "a call", called)
	}
	release()
	calls.Wait()
	Equal(t, "successes", succeeded.Load(), 4)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {request_bytes: 2000}")
	ada := connect(s.As("ada"))
	for cause, reply := range map[string]gjson.Result{
		"does not match the schema": ada.call("customer.archive", `{"ids":"all"}`),
		"must be an object":         ada.call("note.add", `[1]`),
		"surrogate":                 ada.call("note.add", `{"text":"\ud83d"}`),
		"control character":         ada.call("note\x00add", `{}`),
		"limits.key_bytes":          ada.call("note.add", `{}`, strings.Repeat("k", 256)),
		"runId is required":         ada.call("parley.get_result", `{}`),
	} {
		Equal(t, cause+" is an error", reply.Get("isError").Bool(), true)
		Contains(t, "the reply", reply.Get("content.0.text").Str, cause)
	}
	Equal(t, "calls", len(s.Tools.Calls("note")), 0)
	s.Anonymous().Do(http.MethodPost, "/api/mcp", "{}").Want(http.StatusUnauthorized)
	raw := ada.With("Accept", "application/json, text/event-stream")
	raw.Do(http.MethodGet, "/api/mcp", nil).Want(http.StatusMethodNotAllowed)
	raw.Do(http.MethodPost, "/api/mcp", strings.Repeat(" ", 2001)).Want(http.StatusRequestEntityTooLarge)
	for _, params := range []string{``, `,"params":null`} {
		Contains(t, "a call of nothing", raw.Do(http.MethodPost, "/api/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call"`+params+`}`).Body, "params")
	}
}
