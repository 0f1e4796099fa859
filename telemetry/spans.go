// Package telemetry is traces, metrics and logs.
//
// Spans are derived from a run's stored entries rather than recorded as it runs.
// So a turn is one trace across pauses, crashes and nodes, the run page shows the
// same spans that are exported, and tracing costs nothing while nobody looks.
package telemetry

import (
	"encoding/json"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/parley/parley/actors/chat"
)

// Span is one timed part of a turn.
type Span struct {
	ID, Parent, Name string
	Start, End       time.Time
	Client           bool   // a call to another service
	Error            string // a code
	Attributes       []attribute.KeyValue
}

// MarshalJSON writes the span as the run record shows it.
func (s Span) MarshalJSON() ([]byte, error) {
	attributes := make(map[attribute.Key]any, len(s.Attributes))
	for _, a := range s.Attributes {
		attributes[a.Key] = a.Value.AsInterface()
	}
	status := "ok"
	if s.Error != "" {
		status = "error"
	}
	return json.Marshal(map[string]any{
		"spanId": s.ID, "parentSpanId": s.Parent, "name": s.Name, "status": status, "attributes": attributes,
		"startTime": s.Start, "endTime": s.End, "durationMs": float64(s.End.Sub(s.Start).Microseconds()) / 1000,
	})
}

// SpansOf returns the spans that end with the entry. They hold no prompt or tool data.
func SpansOf(run *chat.Run, e *chat.Entry) (spans []Span) {
	add := func(span Span, attributes ...attribute.KeyValue) {
		span.End, span.Attributes = e.At, append(attributes, span.Attributes...)
		if span.Error != "" {
			span.Attributes = append(span.Attributes, semconv.ErrorTypeKey.String(span.Error))
		}
		spans = append(spans, span)
	}
	root := run.RootSpanID(e.Try)
	if m := e.Model; m != nil {
		add(Span{ID: modelSpanID(e), Parent: root, Name: "chat " + m.ID, Start: m.Start, Client: true, Error: m.Error, Attributes: usage(m.Usage)},
			semconv.GenAIOperationNameChat, semconv.GenAIProviderNameKey.String(m.Provider),
			semconv.GenAIRequestModel(m.ID), semconv.GenAIResponseFinishReasons(m.Finish))
	}
	if r := e.Result; r != nil {
		name := r.Label()
		add(Span{ID: chat.SpanID(r.CallID), Parent: root, Name: "execute_tool " + name, Start: r.Start, Error: toolError(r)},
			semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(name), semconv.GenAIToolCallID(r.CallID))
	}
	if a := e.Decided; a != nil {
		add(Span{ID: chat.SpanID(a.ID), Parent: root, Name: "approval " + a.Call.Name, Start: a.CreatedAt},
			semconv.GenAIToolName(a.Call.Name), semconv.GenAIToolCallID(a.Call.ID),
			attribute.String("parley.approval.id", a.ID), attribute.String("parley.approval.state", a.State))
	}
	if e.End != nil && e.End.Status.Final() {
		spans = append(spans, RootSpan(run, e.Try, e.End, e.At))
	}
	return spans
}

// RootSpan is the span around one try of a run.
func RootSpan(run *chat.Run, try int, end *chat.End, at time.Time) Span {
	span := Span{ID: run.RootSpanID(try), Parent: run.Trace.Parent, Name: "invoke_agent " + run.Agent, Start: end.Since, End: at}
	span.Attributes = append(usage(end.Usage),
		semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(run.Agent), semconv.GenAIRequestModel(run.Model),
		semconv.GenAIConversationID(strconv.FormatInt(run.Key.ID, 10)), semconv.UserID(run.User.ID),
		attribute.String("parley.tenant", run.Key.Tenant), attribute.String("parley.source", run.Source),
		attribute.String("parley.run.id", run.ID), attribute.String("parley.run.status", string(end.Status)))
	if end.Status == chat.Failed {
		span.Error = end.Error.Code
		span.Attributes = append(span.Attributes, semconv.ErrorTypeKey.String(span.Error))
	}
	return span
}

func modelSpanID(e *chat.Entry) string {
	return chat.SpanID(e.RunID + "@" + strconv.FormatInt(e.Pos, 10))
}

func usage(u chat.Usage) []attribute.KeyValue {
	attributes := []attribute.KeyValue{semconv.GenAIUsageInputTokensKey.Int64(u.InputTokens), semconv.GenAIUsageOutputTokensKey.Int64(u.OutputTokens)}
	if u.CacheReadTokens+u.CacheWriteTokens > 0 {
		attributes = append(attributes, semconv.GenAIUsageCacheReadInputTokensKey.Int64(u.CacheReadTokens),
			semconv.GenAIUsageCacheCreationInputTokensKey.Int64(u.CacheWriteTokens))
	}
	if u.CostUSD != nil {
		attributes = append(attributes, attribute.Float64("parley.cost_usd", *u.CostUSD))
	}
	return attributes
}

func toolError(r *chat.Result) string {
	switch {
	case r.Success:
		return ""
	case r.Refused != "":
		return r.Refused
	case r.Unknown:
		return "outcome_unknown"
	default:
		return "tool_failed"
	}
}
