// Package beat is the rhythm of a busy node.
//
// A wake-up, a commit and a frame to another node each cost as much as many of
// the things in them. So a busy node gathers such work and does it on shared
// beats, which wakes it once for all three. A quiet node keeps no rhythm.
package beat

import "time"

// Beat is the unit. Beats are counted on the wall clock, so the nodes of a cluster roughly share them too.
const Beat = 17500 * time.Microsecond

// Await sleeps until the next moment that lies offset after a multiple of period.
func Await(period, offset time.Duration) {
	time.Sleep(period - (time.Duration(time.Now().UnixNano())-offset)%period)
}
