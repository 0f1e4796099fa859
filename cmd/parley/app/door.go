package app

import (
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// lull is long enough for a request that is on its way to arrive.
const lull = 500 * time.Millisecond

// A door lets a node leave its cluster without failing a request. A balancer tries another node after a
// refused connection, but repeats no POST that it has sent. So whatever is connected is still served.
type door struct {
	requests atomic.Int64
	// stirred is nil while the door is open, and then when it shut or a request last ended.
	stirred atomic.Pointer[time.Time]
}

func (d *door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.requests.Add(1)
		defer func() {
			if d.stirred.Load() != nil {
				d.stirred.Store(new(time.Now()))
			}
			d.requests.Add(-1)
		}()
		if d.stirred.Load() != nil {
			w.Header().Set("Connection", "close") // to close an idle connection would race with its next request
		}
		next.ServeHTTP(w, r)
	})
}

func (d *door) shut(listener net.Listener) {
	if refuseNew(listener) != nil {
		_ = listener.Close()
	}
	d.stirred.Store(new(time.Now()))
}

// busy reports whether a shut door has a request to answer, or may yet get one.
func (d *door) busy() bool {
	if d.stirred.Load() == nil {
		return false
	}
	return d.requests.Load() > 0 || time.Since(*d.stirred.Load()) < lull
}
