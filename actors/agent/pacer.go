package agent

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// At a real model's pace, a token costs little to parse and much to wake up
// for. So a busy node reads each model stream once a tick, and each write to a
// client carries several tokens. A quiet node never waits, and no node holds
// back a first token.
const (
	tick = 70 * time.Millisecond
	// Streams wake in a few groups: all at once they would queue for the CPU, and one by one they would cost a wake-up each.
	phases = 4
	busy   = 100 // streams, plus the subscribers of this one
)

type pacer struct {
	streams atomic.Int64
}

// join counts a stream until leave, and returns its place in the tick.
func (p *pacer) join() (phase time.Duration) {
	p.streams.Add(1)
	return tick / phases * rand.N[time.Duration](phases)
}

func (p *pacer) leave() { p.streams.Add(-1) }

// rest waits for the stream's next tick if the node is busy.
func (p *pacer) rest(phase time.Duration, audience int) {
	if int(p.streams.Load())+audience > busy {
		time.Sleep(tick - (time.Duration(time.Now().UnixNano())+phase)%tick)
	}
}
