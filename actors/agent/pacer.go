package agent

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/parley/parley/actors/beat"
)

// At a real model's pace, a token costs little to parse and much to wake up
// for. So a busy node reads each model stream once a tick, and each write to a
// client carries several tokens. A quiet node never waits, and the pacer never
// holds back a first token.
const (
	phases = 4
	tick   = phases * beat.Beat
	busy   = 100 // streams on all nodes, plus the subscribers of this one
	// Streams wake in groups: all at once they would queue for the CPU, and one by one they would cost a wake-up each.
	group = 100
)

type pacer struct {
	streams atomic.Int64
}

// join counts a stream until leave, and returns its place in the tick.
func (p *pacer) join() (phase time.Duration) {
	groups := min(max(p.streams.Add(1)/group, 1), phases)
	return beat.Beat * time.Duration(rand.N(groups)*phases/groups)
}

func (p *pacer) leave() { p.streams.Add(-1) }

// rest waits for the stream's next tick if the nodes are busy. Shards spread evenly, so each has about as many streams as this one.
func (p *pacer) rest(phase time.Duration, nodes, audience int) {
	if nodes*int(p.streams.Load())+audience > busy {
		beat.Await(tick, phase)
	}
}
