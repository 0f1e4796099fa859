package agent

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestStreamsArePacedByTheLoadOfAllNodes(t *testing.T) {
	for _, c := range []struct {
		streams, nodes, audience int
		paced                    bool
	}{
		{99, 1, 1, false}, {100, 1, 1, true}, {1, 1, 100, true}, {33, 3, 1, false}, {34, 3, 1, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var p pacer
			p.streams.Store(int64(c.streams))
			began := time.Now()
			p.rest(0, c.nodes, c.audience)
			if waited := time.Since(began); (waited > 0) != c.paced || waited > tick {
				t.Errorf("%+v waited %v", c, waited)
			}
		})
	}
}

func TestStreamsWakeInAGroupForEachHundred(t *testing.T) {
	for streams, groups := range map[int64]int{150: 1, 250: 2, 5000: phases} {
		var p pacer
		p.streams.Store(streams)
		seen := map[time.Duration]bool{}
		for range 1000 {
			seen[p.join()%tick] = true
			p.leave()
		}
		if len(seen) != groups {
			t.Errorf("%d streams wake at %v", streams, seen)
		}
	}
}
