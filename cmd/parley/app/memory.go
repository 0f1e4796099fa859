package app

import (
	"context"
	"runtime/debug"
	"time"
)

// returnMemory gives memory back after a crowd has left. A process that has gone
// quiet allocates nothing, so Go would not collect for minutes.
func (a *App) returnMemory(ctx context.Context) {
	const crowd = 1000
	for peak, tick := 0, time.Tick(5*time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		held := a.host.Conversations() + a.hub.Count()
		if peak = max(peak, held); peak > crowd && held < peak/4 {
			debug.FreeOSMemory()
			peak = held
		}
	}
}
