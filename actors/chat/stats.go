package chat

import (
	"math/bits"
	"time"
)

// StatsSlot is the shortest time that turns are counted over.
const StatsSlot = 5 * time.Minute

// firstBand is where the first band of Latencies ends. It is part of the storage format.
const firstBand = 16 * time.Millisecond

// Latencies counts turns by the time that they took. Each band ends at twice the end of the one before.
type Latencies [17]int64

// Add counts one turn.
func (l *Latencies) Add(took time.Duration) {
	l[min(bits.Len64(uint64(max(took, 0)/firstBand)), len(l)-1)]++
}

// Quantile estimates the time within which that share of the turns ended. It is false if there were none.
func (l *Latencies) Quantile(share float64) (time.Duration, bool) {
	var total int64
	for _, count := range l {
		total += count
	}
	rank, from := share*float64(total), time.Duration(0)
	for band, count := range l {
		to := firstBand << band
		if count > 0 && rank <= float64(count) {
			return from + time.Duration(float64(to-from)*rank/float64(count)), true
		}
		rank, from = rank-float64(count), to
	}
	return 0, false
}

// Stats sums the turns that ended, and the model calls that were made, in some time.
type Stats struct {
	Turns, Failed int64
	// Latencies holds the successful turns, without their waits in line or at a gate.
	Latencies Latencies
	Usage     Usage
}

// Add adds more to the sums.
func (s *Stats) Add(more *Stats) {
	s.Turns, s.Failed, s.Usage = s.Turns+more.Turns, s.Failed+more.Failed, s.Usage.Plus(more.Usage)
	for band, count := range more.Latencies {
		s.Latencies[band] += count
	}
}

// StatsQuery asks for the sums of consecutive steps. From and Step are multiples of StatsSlot.
type StatsQuery struct {
	Tenant, Agent, Source string
	From                  time.Time
	Step                  time.Duration
	Steps                 int
}
