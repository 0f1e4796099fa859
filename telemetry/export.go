package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/parley/parley/actors/chat"
)

const exportQueue = 8192

// Recall rebuilds the prompt that the model read before it wrote the entry at pos, or
// the run's latest, and returns the run's own entries.
type Recall func(ctx context.Context, run *chat.Run, pos int64) (*chat.Prompt, []*chat.Entry, error)

// Exporter sends spans over OTLP.
type Exporter struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
	log      *slog.Logger

	// With content capture on, spans wait here for their prompts to be read back.
	recall  Recall
	waiting chan observed
	worker  sync.WaitGroup
}

type observed struct {
	run   chat.Run
	entry *chat.Entry
}

// NewExporter reads the standard OTEL_* variables. It returns nil if they do not ask for traces.
func NewExporter(ctx context.Context, version string, recall Recall, log *slog.Logger) (*Exporter, error) {
	kind := os.Getenv("OTEL_TRACES_EXPORTER")
	asked := kind == "otlp" || kind == "" && cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")) != ""
	if !asked || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	client, err := otlpClient(ctx)
	if err != nil {
		return nil, err
	}
	service, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("parley"), semconv.ServiceVersion(version)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("spans could not be exported", "error", err) }))
	var batching []sdktrace.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		batching = append(batching, sdktrace.WithMaxQueueSize(exportQueue))
	}
	x := &Exporter{log: log, provider: sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(client, batching...), sdktrace.WithResource(service), sdktrace.WithIDGenerator(storedIDs{}),
	)}
	x.tracer = x.provider.Tracer("github.com/parley/parley")
	if strings.EqualFold(os.Getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"), "true") {
		x.recall, x.waiting = recall, make(chan observed, exportQueue)
		x.worker.Go(x.exportWithContent)
	}
	return x, nil
}

func otlpClient(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch protocol := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; use http/protobuf or grpc", protocol)
	}
}

// Observe is a chat.Observer.
func (x *Exporter) Observe(run *chat.Run, entry *chat.Entry) {
	if entry.Model == nil && entry.Result == nil && entry.Decided == nil && entry.End == nil {
		return
	}
	select {
	case x.waiting <- observed{*run, entry}:
	default: // capture is off, or has fallen behind
		x.export(run, SpansOf(run, entry))
	}
}

func (x *Exporter) exportWithContent() {
	for o := range x.waiting {
		spans := SpansOf(&o.run, o.entry)
		if prompt, entries, err := x.recall(context.Background(), &o.run, o.entry.Pos); err == nil {
			addContent(spans, o.entry, prompt, entries)
		}
		x.export(&o.run, spans)
	}
}

func (x *Exporter) export(run *chat.Run, spans []Span) {
	traceID, _ := trace.TraceIDFromHex(run.Trace.ID) // Parley made or checked all of these ids
	for _, s := range spans {
		own, _ := trace.SpanIDFromHex(s.ID)
		ctx := context.WithValue(context.Background(), storedIDs{}, ids{traceID, own})
		if parent, err := trace.SpanIDFromHex(s.Parent); err == nil {
			ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{
				TraceID: traceID, SpanID: parent, TraceFlags: trace.TraceFlags(0).WithSampled(x.sampled(run, traceID, s)), Remote: s.Parent == run.Trace.Parent,
			}))
		}
		kind := trace.SpanKindInternal
		if s.Client {
			kind = trace.SpanKindClient
		}
		_, span := x.tracer.Start(ctx, s.Name, trace.WithTimestamp(s.Start), trace.WithSpanKind(kind), trace.WithAttributes(s.Attributes...))
		if s.Error != "" {
			span.SetStatus(codes.Error, s.Error)
		}
		span.End(trace.WithTimestamp(s.End))
	}
}

// sampled says whether the span's parent is. A turn's root ends last, so for its
// children the sampler is asked what it will say of that root.
func (x *Exporter) sampled(run *chat.Run, traceID trace.TraceID, s Span) bool {
	if run.Trace.Parent != "" {
		return !run.Trace.Unsampled
	}
	parent, _ := trace.SpanIDFromHex(s.Parent)
	_, root := x.tracer.Start(context.WithValue(context.Background(), storedIDs{}, ids{traceID, parent}), "") // never ended, so never exported
	return root.SpanContext().IsSampled()
}

// Close sends what is waiting. No entry may be observed after it.
func (x *Exporter) Close(ctx context.Context) {
	if x.waiting != nil {
		close(x.waiting)
		x.worker.Wait()
	}
	if err := x.provider.Shutdown(ctx); err != nil {
		x.log.Warn("the last spans could not be exported", "error", err)
	}
}

// storedIDs gives spans the ids that the run record has.
type storedIDs struct{}

type ids struct {
	trace trace.TraceID
	span  trace.SpanID
}

func (key storedIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	stored := ctx.Value(key).(ids)
	return stored.trace, stored.span
}

func (key storedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	return ctx.Value(key).(ids).span
}
