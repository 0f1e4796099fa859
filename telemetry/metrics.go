package telemetry

import (
	"cmp"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/parley/parley/actors/chat"
)

// Metrics is one node's Prometheus registry. Labels come from the config, never from users or models.
type Metrics struct {
	registry                               *prometheus.Registry
	turns, modelCalls, tokens, cost        *prometheus.CounterVec
	toolCalls, approvals                   *prometheus.CounterVec
	turnSeconds, modelSeconds, toolSeconds *prometheus.HistogramVec
}

// NewMetrics returns a registry with the metrics of turns and of the process.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: "parley_" + name, Help: help}, labels)
	}
	seconds := func(name, help, label string) *prometheus.HistogramVec {
		options := prometheus.HistogramOpts{Name: "parley_" + name + "_seconds", Help: help, Buckets: prometheus.ExponentialBuckets(0.01, 2, 16)}
		return promauto.With(registry).NewHistogramVec(options, []string{label})
	}
	return &Metrics{
		registry:     registry,
		turns:        counter("turns_total", "Turns that ended.", "agent", "source", "status"),
		modelCalls:   counter("model_calls_total", "Model calls, after retries.", "model", "outcome"),
		tokens:       counter("tokens_total", "Tokens that models read and wrote.", "model", "type"),
		cost:         counter("cost_usd_total", "The cost of models that have a price.", "model"),
		toolCalls:    counter("tool_calls_total", "Tool calls and refusals.", "tool", "outcome"),
		approvals:    counter("approvals_total", "Gates that opened (pending) or closed.", "state"),
		turnSeconds:  seconds("turn", "Time that turns spent running, pauses aside.", "agent"),
		modelSeconds: seconds("model_call", "Time of model calls, with their retries.", "model"),
		toolSeconds:  seconds("tool_call", "Time of tool calls.", "tool"),
	}
}

// Gauge adds a metric that is read when it is scraped.
func (m *Metrics) Gauge(name, help string, read func() int) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: "parley_" + name, Help: help}, func() float64 { return float64(read()) })
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Observe is a chat.Observer.
func (m *Metrics) Observe(run *chat.Run, e *chat.Entry) {
	if call := e.Model; call != nil {
		m.modelCalls.WithLabelValues(call.Name, cmp.Or(call.Error, "success")).Inc()
		m.modelSeconds.WithLabelValues(call.Name).Observe(e.At.Sub(call.Start).Seconds())
		m.tokens.WithLabelValues(call.Name, "input").Add(float64(max(0, call.Usage.InputTokens)))
		m.tokens.WithLabelValues(call.Name, "output").Add(float64(max(0, call.Usage.OutputTokens)))
		if cost := call.Usage.CostUSD; cost != nil {
			m.cost.WithLabelValues(call.Name).Add(max(0, *cost))
		}
	}
	if result := e.Result; result != nil {
		tool := result.Label()
		m.toolCalls.WithLabelValues(tool, cmp.Or(toolError(result), "success")).Inc()
		m.toolSeconds.WithLabelValues(tool).Observe(e.At.Sub(result.Start).Seconds())
	}
	if approval := cmp.Or(e.Gate, e.Decided); approval != nil {
		m.approvals.WithLabelValues(approval.State).Inc()
	}
	if e.End != nil && e.End.Status.Final() {
		m.turns.WithLabelValues(run.Agent, run.Source, string(e.End.Status)).Inc()
		m.turnSeconds.WithLabelValues(run.Agent).Observe(run.Worked.Seconds())
	}
}
