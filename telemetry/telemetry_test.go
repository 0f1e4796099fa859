package telemetry_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	. "github.com/parley/parley/testkit"
)

const (
	traceID    = "4bf92f3577b34da6a3ce929d0e0e4736"
	callerSpan = "00f067aa0ba902b7"
)

type receiver struct {
	collector.UnimplementedTraceServiceServer
	mu    sync.Mutex
	spans []*otlp.Span
	text  string
}

func (r *receiver) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text += protojson.Format(request)
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			r.spans = append(r.spans, scope.Spans...)
		}
	}
	return &collector.ExportTraceServiceResponse{}, nil
}

func receive(t *testing.T, protocol string) *receiver {
	r := &receiver{}
	t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
	if protocol == "grpc" {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		server := grpc.NewServer()
		collector.RegisterTraceServiceServer(server, r)
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
		return r
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || request.URL.Path != "/v1/traces" {
			t.Errorf("not OTLP: %s, %v", request.URL, err)
		}
		_, _ = r.Export(request.Context(), &export)
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
	return r
}

// gatedTurn runs a turn that is paused across a restart.
func gatedTurn(t *testing.T, traceparent string) *World {
	w := NewWorld(t)
	w.Tools.Answer("archive", 200, `{"note":"private-result"}`)
	s := w.Start()
	paused := s.As("ada").With("Traceparent", traceparent).Say("private-prompt\n" + `call customer.archive {"ids":[424242424242]}`)
	s.Stop()
	s = w.Start()
	s.As("ada").Execute(JSON{"pendingTurnId": paused.Gate(), "confirmed": true}).Finish()
	s.Stop()
	return w
}

func TestATurnIsOneSpanTreeWithNoContent(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		r := receive(t, protocol)
		w := gatedTurn(t, "00-"+traceID+"-"+callerSpan+"-01")
		var names []string
		root := r.spans[len(r.spans)-1]
		for _, span := range r.spans {
			names = append(names, span.Name)
			Equal(t, "trace", hex.EncodeToString(span.TraceId), traceID)
			if span != root {
				Equal(t, span.Name+"'s parent", span.ParentSpanId, root.SpanId)
				Equal(t, span.Name+" is inside the root", span.StartTimeUnixNano >= root.StartTimeUnixNano && span.EndTimeUnixNano <= root.EndTimeUnixNano, true)
			}
		}
		Equal(t, "spans", names, []string{"chat fake", "approval customer.archive", "execute_tool customer.archive", "chat fake", "invoke_agent analyst"})
		Equal(t, "the root's parent", hex.EncodeToString(root.ParentSpanId), callerSpan)
		Equal(t, "the tool's parent", w.Tools.Calls("archive")[0].Header.Get("Traceparent"), "00-"+traceID+"-"+hex.EncodeToString(r.spans[2].SpanId)+"-01")
		for _, key := range []string{"gen_ai.usage.input_tokens", "gen_ai.operation.name", "parley.cost_usd"} {
			Contains(t, "the export", r.text, key)
		}
		for _, private := range []string{"private-", "424242424242", "test-key", "You answer"} {
			Lacks(t, "the export", r.text, private)
		}
	}
}

func TestContentIsExportedWhenAskedFor(t *testing.T) {
	r := receive(t, "http/protobuf")
	t.Setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
	gatedTurn(t, "")
	for _, content := range []string{"private-prompt", "private-result", "424242424242", "You answer", "gen_ai.tool.call.arguments"} {
		Contains(t, "the export", r.text, content)
	}
}

func TestSamplingTakesOrLeavesWholeTraces(t *testing.T) {
	r := receive(t, "http/protobuf")
	gatedTurn(t, "00-"+traceID+"-"+callerSpan+"-00")
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_always_off")
	gatedTurn(t, "")
	Equal(t, "spans", len(r.spans), 0)
}

func TestMetrics(t *testing.T) {
	s := Start(t)
	s.As("ada").Say("call customer.query {}\ncall made.up {}")
	text := s.Anonymous().Do("GET", "/metrics", nil).Want(200).Body
	for _, line := range []string{
		`parley_turns_total{agent="analyst",source="acp",status="success"} 1`, `parley_tokens_total{model="main",type="input"} 200`,
		`parley_tool_calls_total{outcome="success",tool="customer.query"} 1`, `parley_running_turns 0`,
	} {
		Contains(t, "metrics", text, line)
	}
	Lacks(t, "metrics", text, "made")
}
