package mcptool_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/parley/parley/testkit"
)

func TestEveryPageIsListedAndHintsWaiveNoGate(t *testing.T) {
	bothGenerations(t, func(t *testing.T, r *remote, handler http.Handler, version string) {
		s := Start(t, r.listen(t, handler))
		root := s.Admin()
		Contains(t, "the offer", offered(s), "x_read x_write")
		Contains(t, "the log", s.Log(), "protocol="+version)
		Equal(t, "a read", result(root, `x.read {"id":9007199254740993}`).Raw, `{"data":"read {\"id\":9007199254740993}"}`)
		Contains(t, "without the permission", result(s.As("ada"), "x.read {}").Raw, "lacks the permission x.all.use")

		paused := root.Say("call x.write {}").Want("confirm_required done")
		Equal(t, "risk", paused.First("confirm_required").Str("risk"), "destructive")
		Equal(t, "writes at the gate", r.writes.Load(), 0)
		approve(root, paused).Finish().Want("tool_start tool_result chunk done")
		Equal(t, "writes", r.writes.Load(), 1)
	})
}

func TestAChangedListIsFollowed(t *testing.T) {
	bothGenerations(t, func(t *testing.T, r *remote, handler http.Handler, _ string) {
		s := Start(t, r.listen(t, handler))
		Contains(t, "the first offer", offered(s), "x_write")
		r.server.RemoveTools("write")
		Eventually(t, "the new list is offered", func() bool {
			r.add("added", nil) // again, since the client subscribes in the background
			return strings.HasSuffix(offered(s), "x_added x_read")
		})
	})
}

func TestACallWhoseAnswerIsLostIsRepeatedOnlyIfThatIsSafe(t *testing.T) {
	for name, lose := range map[string]func(http.ResponseWriter){
		"dropped":      func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"gateway":      func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		"empty stream": func(w http.ResponseWriter) { w.Header().Set("Content-Type", "text/event-stream") },
	} {
		t.Run(name, func(t *testing.T) {
			bothGenerations(t, func(t *testing.T, r *remote, handler http.Handler, _ string) {
				var calls atomic.Int64
				root := Start(t, r.listen(t, onCall(handler, func(w http.ResponseWriter, request *http.Request) {
					if calls.Add(1) == 3 {
						handler.ServeHTTP(w, request)
						return
					}
					handler.ServeHTTP(httptest.NewRecorder(), request)
					lose(w)
				}))).Admin()
				done := approve(root, root.Say("call x.write {}")).Finish().Want("tool_start tool_result warning chunk done")
				Equal(t, "outcomeUnknown", done.Last().Str("outcomeUnknown"), "true")
				Equal(t, "calls and writes", []int64{calls.Load(), r.writes.Load()}, []int64{1, 1})
				Equal(t, "a read", result(root, "x.read {}").Raw, `{"data":"read {}"}`)
			})
		})
	}
}

func TestALostSessionIsReplacedAndTheCallRunsOnce(t *testing.T) {
	t.Parallel()
	r := newRemote([]string{"2025-11-25"})
	root := Start(t, r.listen(t, r.fresh(false))).Admin()
	paused := root.Say("call x.write {}")
	r.use(r.fresh(false))
	Equal(t, "the result", approve(root, paused).Finish().First("tool_result").Str("result.data"), "written")
	Equal(t, "writes", r.writes.Load(), 1)
}

func TestAServerThatIsGoneDidNothing(t *testing.T) {
	bothGenerations(t, func(t *testing.T, r *remote, handler http.Handler, _ string) {
		root := Start(t, r.listen(t, handler)).Admin()
		paused := root.Say("call x.write {}")
		r.stop()
		done := approve(root, paused).Finish().Want("tool_start tool_result chunk done")
		Contains(t, "the result", done.First("tool_result").Str("result.error"), "nothing was done")
	})
}

func TestAnApprovalOutwaitsAServerThatIsDownAtStartUp(t *testing.T) {
	bothGenerations(t, func(t *testing.T, r *remote, handler http.Handler, _ string) {
		s := Start(t, r.listen(t, handler), "mcp_servers: {x: {start_timeout: 5m}}")
		paused := s.Admin().Say("call x.write {}")
		s.Stop()

		r.use(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
		s = s.Start()
		Lacks(t, "the offer while it is down", offered(s), "x_write")
		resumed := approve(s.Admin(), paused)
		s.Admin().AwaitRun(paused.RunID, "running")
		r.use(handler)
		Equal(t, "the result", resumed.Finish().First("tool_result").Str("result.data"), "written")
		Equal(t, "writes", r.writes.Load(), 1)
	})
}

func TestResultsOfEveryKind(t *testing.T) {
	t.Parallel()
	r := newRemote(nil)
	var asked atomic.Int64
	cases := map[string]struct {
		answer *mcp.CallToolResult
		err    error
		want   string
	}{
		"structured": {answer: &mcp.CallToolResult{StructuredContent: JSON{"id": 9007199254740993}}, want: `{"id":9007199254740993}`},
		"empty":      {answer: &mcp.CallToolResult{}, want: `{}`},
		"failed":     {answer: &mcp.CallToolResult{IsError: true, Content: text("no such file").Content}, want: `{"error":"no such file"}`},
		"rejected":   {err: errors.New("remote-key is out of date"), want: `{"error":"[hidden] is out of date"}`},
		"long":       {answer: text(strings.Repeat("x", 300)), want: `{"data":"` + strings.Repeat("x", 200) + `","truncated":true}`},
		"asking":     {answer: &mcp.CallToolResult{RequestState: "more", InputRequests: mcp.InputRequestMap{}}, want: `{"error":"The tool asked for more input, which Parley cannot give."}`},
		"binary": {answer: &mcp.CallToolResult{Content: []mcp.Content{
			&mcp.AudioContent{MIMEType: "audio/wav", Data: make([]byte, 5000)},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "x:a", Blob: make([]byte, 7)}},
			&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "x:b", Text: "words"}},
			&mcp.ResourceLink{Name: "c", URI: "x:c"},
		}}, want: `{"data":"[5000 bytes of audio/wav, not shown]\nx:a [7 bytes of binary data, not shown]\nwords\n[link to c: x:c]"}`},
	}
	for name, c := range cases {
		r.add(name, func(request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			asked.Add(1)
			Equal(t, "the user", request.Params.Meta["parley/user"], "root")
			return c.answer, c.err
		})
	}
	root := Start(t, r.listen(t, r.fresh(true)), "{mcp_servers: {x: {approval: never}}, limits: {tool_result_bytes: 200}}").Admin()
	for name, c := range cases {
		Equal(t, name, result(root, "x."+name+" {}").Raw, c.want)
	}
	Equal(t, "calls", int(asked.Load()), len(cases))
}

func TestLooseSchemasAreTidiedAndABrokenOneCostsOnlyItsTool(t *testing.T) {
	t.Parallel()
	r := newRemote(nil)
	r.server.AddTool(&mcp.Tool{Name: "loose", InputSchema: JSON{"type": "object", "properties": JSON{"any": true}, "required": nil}}, nil)
	r.server.AddTool(&mcp.Tool{Name: "endless", InputSchema: JSON{"type": "object", "$ref": "#"}}, nil)
	s := Start(t, r.listen(t, r.fresh(true)))
	Contains(t, "the offer", offered(s), "order_refund x_loose x_read x_write")
	Contains(t, "the request", string(s.Model.Requests()[0].Body), `{"properties":{"any":{}},"type":"object"}`)
	Contains(t, "the log", s.Log(), `endless\" is left out`)
}

func TestACallThatHangsEndsAtItsTimeOutOrAtShutdown(t *testing.T) {
	bothGenerations(t, func(t *testing.T, r *remote, handler http.Handler, _ string) {
		arrived := make(chan struct{}, 8)
		s := Start(t, r.listen(t, onCall(handler, func(_ http.ResponseWriter, request *http.Request) {
			arrived <- struct{}{}
			<-request.Context().Done()
		})), "mcp_servers: {x: {approval: never, timeout: 1h}}")
		running := s.Admin().Chat(JSON{"message": "call x.write {}"})
		Receive(t, "the call", arrived)
		s.Stop()
		root := s.Configure("mcp_servers: {x: {timeout: 1s}}").Start().Admin()
		Equal(t, "outcomeUnknown", root.AwaitRun(running.RunID, "success").Get("outcomeUnknown").Bool(), true)
		Equal(t, "calls after the restart", len(arrived), 0)
		Contains(t, "a time-out", result(root, "x.write {}").Get("error").Str, "unknown: the tool did not answer within 1s")
	})
}
