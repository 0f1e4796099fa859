package admin

import (
	"cmp"
	"net/http"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

const (
	maxSteps    = 1000
	maxStepDays = 31
)

type sums struct {
	At     time.Time `json:"at"`
	Turns  int64     `json:"turns"`
	Failed int64     `json:"failed"`
	P50Ms  *int64    `json:"p50Ms"`
	P95Ms  *int64    `json:"p95Ms"`
	chat.Usage
}

func sumsOf(at time.Time, stats *chat.Stats) sums {
	quantile := func(share float64) *int64 {
		if took, ok := stats.Latencies.Quantile(share); ok {
			return new(took.Milliseconds())
		}
		return nil
	}
	return sums{At: at, Turns: stats.Turns, Failed: stats.Failed, P50Ms: quantile(0.5), P95Ms: quantile(0.95), Usage: stats.Usage}
}

func statsQuery(r *http.Request) (chat.StatsQuery, error) {
	q := api.QueryOf(r)
	period := q.Period()
	to := cmp.Or(period.To, time.Now())
	query := chat.StatsQuery{
		Tenant: api.Caller(r).Tenant, Agent: q.Name("agentCode"), Source: q.Name("source"),
		From: cmp.Or(period.From, to.AddDate(0, 0, -1)).Truncate(chat.StatsSlot).UTC(),
		Step: time.Duration(q.Number("stepMinutes", int64(chat.StatsSlot.Minutes()), maxStepDays*24*60, 60)) * time.Minute,
	}
	switch length := to.Sub(query.From); {
	case q.Err != nil:
		return query, q.Err
	case query.Step%chat.StatsSlot != 0:
		return query, chat.ErrInvalid.Withf("stepMinutes must be a multiple of %.0f", chat.StatsSlot.Minutes())
	case length <= 0:
		return query, chat.ErrInvalid.Withf("from must be before to")
	case length > maxSteps*query.Step:
		return query, chat.ErrInvalid.Withf("the period holds more than %d steps: shorten it, or raise stepMinutes", maxSteps)
	default:
		query.Steps = int((length + query.Step - 1) / query.Step)
		return query, nil
	}
}

func (e edge) stats(r *http.Request) (any, error) {
	query, err := statsQuery(r)
	if err != nil {
		return nil, err
	}
	steps, err := e.Store.Stats(r.Context(), query)
	var totals chat.Stats
	items := make([]sums, len(steps))
	for i := range steps {
		items[i] = sumsOf(query.From.Add(time.Duration(i)*query.Step), &steps[i])
		totals.Add(&steps[i])
	}
	return map[string]any{"stepMinutes": query.Step.Minutes(), "items": items, "totals": sumsOf(query.From, &totals)}, err
}
