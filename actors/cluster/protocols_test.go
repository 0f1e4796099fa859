package cluster_test

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	mcp "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	. "github.com/parley/parley/testkit"
)

const archive = `call customer.archive {"ids":[1]}`

func (p *pair) record(runID string) gjson.Result {
	return p.called.Admin().Get("/api/admin/agent-runs/" + runID)
}

// pauseOnOwner brings runs to a gate until one is the owner's, since in these protocols the server picks the conversation's id.
// The function that it returns checks that the tool has run once since.
func (p *pair) pauseOnOwner(t *testing.T, pause func(key string) (runID string)) (ranOnce func()) {
	t.Helper()
	before := len(p.Tools.Calls("archive"))
	Eventually(t, "a run is paused on the owner", func() bool {
		return owns(p.owner, p.record(pause(rand.Text())).Get("run.conversationId").String())
	})
	Equal(t, "calls before the approval", len(p.Tools.Calls("archive")), before)
	return func() {
		t.Helper()
		Equal(t, "calls after the approval", len(p.Tools.Calls("archive")), before+1)
	}
}

// post returns the data of a whole event stream, as an array.
func (p *pair) post(path string, body JSON) gjson.Result {
	var events []string
	for line := range strings.Lines(p.called.As("ada").Do(http.MethodPost, path, body).Want(http.StatusOK).Body) {
		if data, ok := strings.CutPrefix(line, "data: "); ok && gjson.Valid(data) {
			events = append(events, data)
		}
	}
	return gjson.Parse("[" + strings.Join(events, ",") + "]")
}

func typesOf(events gjson.Result) string {
	var types []string
	for _, event := range events.Array() {
		types = append(types, event.Get("type").Str)
	}
	return strings.Join(slices.Compact(types), " ")
}

func (p *pair) approveOverAGUI(t *testing.T) {
	const path = "/api/agui/analyst"
	var thread string
	var paused gjson.Result
	ranOnce := p.pauseOnOwner(t, func(key string) string {
		thread, paused = key, p.post(path, JSON{"threadId": key, "runId": "r1", "messages": []JSON{{"id": "m1", "role": "user", "content": archive}}})
		return paused.Get("0.metadata.runId").Str
	})
	Equal(t, "AG-UI up to the gate", typesOf(paused), "RUN_STARTED TOOL_CALL_START TOOL_CALL_ARGS TOOL_CALL_END RUN_FINISHED")
	resumed := p.post(path, JSON{"threadId": thread, "runId": "r2", "resume": []JSON{
		{"interruptId": paused.Get("@reverse.0.outcome.interrupts.0.id").Str, "status": "resolved", "payload": JSON{"approved": true}},
	}})
	Equal(t, "AG-UI after the gate", typesOf(resumed), "RUN_STARTED TOOL_CALL_RESULT TEXT_MESSAGE_START TEXT_MESSAGE_CONTENT TEXT_MESSAGE_END RUN_FINISHED")
	Equal(t, "its result", resumed.Get("1.[toolCallId,content]").Raw, `[`+paused.Get("1.toolCallId").Raw+`,"{\"ok\":true}"]`)
	Equal(t, "its outcome", resumed.Get("@reverse.0.outcome.type").Str, "success")
	ranOnce()
}

func (p *pair) approveOverAISDK(t *testing.T) {
	const path = "/api/aisdk/analyst"
	var chatID string
	var paused gjson.Result
	question := JSON{"id": "m1", "role": "user", "parts": []JSON{{"type": "text", "text": archive}}}
	ranOnce := p.pauseOnOwner(t, func(key string) string {
		chatID, paused = key, p.post(path, JSON{"id": key, "messages": []JSON{question}})
		return paused.Get("0.messageMetadata.runId").Str
	})
	Equal(t, "the AI SDK up to the gate", typesOf(paused), "start start-step tool-input-available tool-approval-request finish-step finish")
	gate := paused.Get(`#(type=="tool-approval-request")`)
	Contains(t, "the stream of a page that reloads", p.called.As("ada").Do(http.MethodGet, path+"/"+chatID+"/stream", nil).Body, gate.Get("approvalId").Raw)
	resumed := p.post(path, JSON{"id": chatID, "messages": []JSON{question, {"id": "m2", "role": "assistant", "parts": []JSON{
		{"type": "tool-customer.archive", "state": "approval-responded", "approval": JSON{"id": gate.Get("approvalId").Str, "approved": true}},
	}}}})
	Equal(t, "the AI SDK after the gate", typesOf(resumed), "start tool-output-available start-step text-start text-delta text-end finish-step finish")
	Equal(t, "its result", resumed.Get("1.[toolCallId,output]").Raw, `[`+gate.Get("toolCallId").Raw+`,{"ok":true}]`)
	ranOnce()
}

// bearer is an HTTP transport that adds a token.
type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (p *pair) approveAnMCPCall(t *testing.T) {
	ada := p.called.As("ada")
	transport := &mcp.StreamableClientTransport{Endpoint: ada.URL + "/api/mcp", HTTPClient: &http.Client{Transport: bearer(ada.Token), Timeout: Patience}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	call := func(params *mcp.CallToolParams) gjson.Result {
		reply, err := session.CallTool(t.Context(), params)
		if err != nil {
			t.Fatal(err)
		}
		encoded, _ := json.Marshal(reply.StructuredContent)
		return gjson.ParseBytes(encoded)
	}
	var pending gjson.Result
	gated := &mcp.CallToolParams{Name: "customer.archive", Arguments: JSON{"ids": []int{1}}}
	ranOnce := p.pauseOnOwner(t, func(key string) string {
		gated.Meta = mcp.Meta{"parley/idempotencyKey": key}
		pending = call(gated)
		return pending.Get("runId").Str
	})
	getResult := &mcp.CallToolParams{Name: "parley.get_result", Arguments: JSON{"runId": pending.Get("runId").Str}}
	Equal(t, "MCP at the gate", []string{pending.Get("code").Str, call(getResult).Raw}, []string{"pending", pending.Raw})
	ada.Execute(JSON{"pendingTurnId": pending.Get("pendingTurnId").Str, "confirmed": true}).Finish()
	Equal(t, "MCP's result, and a repeat's", []string{call(getResult).Raw, call(gated).Raw}, []string{`{"ok":true}`, `{"ok":true}`})
	ranOnce()
}
