package chaos

import (
	"context"
	"net"
	"sync"
	"testing"
)

// Wire is a TCP proxy on loopback that can be cut. A cut one swallows nothing and answers nothing, like a pulled cable.
type Wire struct {
	Address string

	mu     sync.Mutex
	whole  chan struct{}   // closed unless the wire is cut
	era    context.Context // ends every connection
	endEra context.CancelFunc
}

// NewWire leads to the target until the test ends.
func NewWire(t testing.TB, target string) *Wire {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &Wire{Address: listener.Addr().String(), whole: make(chan struct{})}
	w.era, w.endEra = context.WithCancel(context.Background())
	close(w.whole)
	var accepting, carrying sync.WaitGroup
	accepting.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			carrying.Go(func() { w.carry(near, target) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		w.mu.Lock()
		w.endEra()
		w.mu.Unlock()
		carrying.Wait()
	})
	return w
}

// Cut stalls every connection, old or new, until mend. If that breaks them, what they held is lost.
func (w *Wire) Cut() (mend func(breaking bool)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	whole := make(chan struct{})
	w.whole = whole
	return func(breaking bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if breaking {
			w.endEra()
			w.era, w.endEra = context.WithCancel(context.Background())
		}
		close(whole)
	}
}

func (w *Wire) state() (whole <-chan struct{}, era context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.whole, w.era
}

func (w *Wire) carry(near net.Conn, target string) {
	defer func() { _ = near.Close() }()
	_, era := w.state()
	far, err := new(net.Dialer).DialContext(era, "tcp", target)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = near.Close(), far.Close() }
	defer context.AfterFunc(era, hangUp)()
	pump := func(from, to net.Conn) {
		defer hangUp()
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			whole, _ := w.state()
			select {
			case <-whole:
			case <-era.Done():
			}
			if err != nil || era.Err() != nil {
				return
			}
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
	}
	var back sync.WaitGroup
	back.Go(func() { pump(far, near) })
	pump(near, far)
	back.Wait()
}
