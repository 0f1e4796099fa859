package persistence

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/parley/parley/actors/chat"
)

// writer keeps each process on rows of its own, so that nodes do not wait for each other's commits.
var writer = int64(rand.Int32())

// statsCounters are the whole-number columns of the stats table, in the order of countersOf.
var statsCounters = func() []string {
	names := []string{"turns", "failed", "input_tokens", "output_tokens"}
	for band := range len(chat.Latencies{}) {
		names = append(names, fmt.Sprint("band", band))
	}
	return names
}()

func countersOf(s *chat.Stats) []*int64 {
	counters := []*int64{&s.Turns, &s.Failed, &s.Usage.InputTokens, &s.Usage.OutputTokens}
	for band := range s.Latencies {
		counters = append(counters, &s.Latencies[band])
	}
	return counters
}

// eachCounter repeats the SQL for each counter, whose name replaces #.
func eachCounter(sql string) string {
	parts := make([]string, len(statsCounters))
	for i, name := range statsCounters {
		parts[i] = strings.ReplaceAll(sql, "#", name)
	}
	return strings.Join(parts, ", ")
}

// A tally is what one entry adds to one row of the stats table.
type tally struct {
	tenant, agent, source string
	slot                  int64
	chat.Stats
}

// addTallies counts the run's new model calls and endings. A retried run ends, and so counts, more than once.
func (w *write) addTallies(run *chat.Run, entries []*chat.Entry) {
	for _, e := range entries {
		ended := e.End != nil && e.End.Status.Final()
		if e.RunID != run.ID || !ended && e.Model == nil {
			continue
		}
		t := &tally{tenant: run.Key.Tenant, agent: run.Agent, source: run.Source, slot: e.At.Truncate(chat.StatsSlot).UnixMicro()}
		if e.Model != nil {
			t.Usage = e.Model.Usage
		}
		if ended {
			t.Turns = 1
			if e.End.Status == chat.Success {
				t.Latencies.Add(run.Worked)
			}
			if e.End.Status == chat.Failed {
				t.Failed = 1
			}
		}
		w.tallies = append(w.tallies, t)
	}
}

// addStats sums the tallies with one key into one row.
func (b *batch) addStats(all []*tally) {
	order := func(x, y *tally) int {
		return cmp.Or(cmp.Compare(x.slot, y.slot), cmp.Compare(x.tenant, y.tenant), cmp.Compare(x.agent, y.agent), cmp.Compare(x.source, y.source))
	}
	slices.SortFunc(all, order)
	for len(all) > 0 {
		sum := *all[0]
		for all = all[1:]; len(all) > 0 && order(&sum, all[0]) == 0; all = all[1:] {
			sum.Add(&all[0].Stats)
		}
		row := []any{sum.tenant, sum.slot, sum.agent, sum.source, writer, costOf(sum.Usage)}
		for _, counter := range countersOf(&sum.Stats) {
			row = append(row, *counter)
		}
		b.rows[addStats.order] = append(b.rows[addStats.order], row)
	}
}

func costOf(usage chat.Usage) any {
	if usage.CostUSD == nil {
		return nil
	}
	return *usage.CostUSD
}

// Stats implements chat.Reader. Its time grows with the length of the period, not with the number of runs.
func (s *Store) Stats(ctx context.Context, q chat.StatsQuery) ([]chat.Stats, error) {
	from, step := q.From.UnixMicro(), q.Step.Microseconds()
	query := matching(s.reads.NewSelect().TableExpr("stats"), "agent", q.Agent, "source", q.Source).
		ColumnExpr("(slot - ?) / ? AS step, sum(cost_usd), "+eachCounter("CAST(sum(#) AS BIGINT)"), from, step).
		Where("tenant = ? AND slot >= ? AND slot < ?", q.Tenant, from, from+step*int64(q.Steps)).GroupExpr("step")
	steps := make([]chat.Stats, q.Steps)
	return steps, s.within(ctx, slow, func(ctx context.Context) error {
		rows, err := query.Rows(ctx)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var index int
			var sum chat.Stats
			into := []any{&index, &sum.Usage.CostUSD}
			for _, counter := range countersOf(&sum) {
				into = append(into, counter)
			}
			if err := rows.Scan(into...); err != nil {
				return err
			}
			steps[index] = sum
		}
		return rows.Err()
	})
}
