package agent

import (
	"sync/atomic"
	"time"
)

// At a real model's pace, a token costs little to parse and much to wake up
// for. So a busy node reads all its model streams on a shared tick, and each
// write to a client carries several tokens. A quiet node never waits, and no
// node holds back a first token.
const (
	tick = 50 * time.Millisecond
	busy = 100 // streams, plus the subscribers of this one
)

type pacer struct {
	streams atomic.Int64
}

// rest waits for the next tick if the node is busy.
func (p *pacer) rest(audience int) {
	if int(p.streams.Load())+audience > busy {
		time.Sleep(tick - time.Duration(time.Now().UnixNano())%tick)
	}
}
