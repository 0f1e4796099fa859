package ws

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/subscriber"
)

// Parley's own close codes.
const (
	statusExpired   websocket.StatusCode = 4401
	statusForbidden websocket.StatusCode = 4403
)

type socket struct {
	edge    *Edge
	who     identity
	conn    *websocket.Conn
	wire    wire
	backlog *subscriber.Backlog
	pingDue atomic.Bool
	helpers sync.WaitGroup // the goroutine that hangs up
	working sync.WaitGroup // the lanes

	// Guarded by the flushers' lock.
	inLine bool
	next   *socket

	// Only the keep-alive loop uses these.
	heardAt, pingedAt time.Time

	flushing sync.Mutex
	batch    []*chat.Event // taken from the backlog

	mu          sync.Mutex
	closing     bool
	feeds       map[int64]*feed
	sidebar     map[int64]sidebarLine
	lastRemoved int64
	opening     int // feeds that have not begun
	lanes       map[int64]*lane
	pending     int       // the cost of the frames in the lanes
	room        sync.Cond // signalled when pending falls
}

func newSocket(e *Edge, who identity) *socket {
	s := &socket{edge: e, who: who, heardAt: time.Now(), feeds: map[int64]*feed{}}
	s.wire.unstuck, s.room.L = s.wake, &s.mu
	s.backlog = subscriber.NewBacklog(e.Limits.SubscriberBytes, s.wire.unstuck)
	return s
}

func (s *socket) wake() { s.edge.flushers.add(s) }

// serve reads until the connection ends. All that it does beyond waiting
// happens on other goroutines, so that its stack stays small.
func (s *socket) serve() {
	var stopSidebar func()
	aside(func() { stopSidebar = s.edge.Turns.WatchSidebar(&s.who.user, s.changed) })
	for open := true; open; {
		kind, body, err := s.conn.Reader(context.Background())
		if open = err == nil; open {
			aside(func() { open = s.receive(kind, body) == nil })
		}
	}
	s.working.Wait() // a frame that has arrived is carried out, though its client has gone
	stopSidebar()
	s.release()
}

func aside(work func()) {
	var done sync.WaitGroup
	done.Go(work)
	done.Wait()
}

// receive handles one message. It fails only if the connection does.
func (s *socket) receive(kind websocket.MessageType, body io.Reader) error {
	limit := s.edge.Limits.RequestBytes
	text, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	switch {
	case err != nil:
	case len(text) > limit:
		s.push(refusal(nil, chat.ErrTooLarge.Withf("a frame is at most %d bytes (limits.request_bytes)", limit)))
		_, err = io.Copy(io.Discard, body)
	case kind != websocket.MessageText:
		s.push(refusal(nil, chat.ErrInvalid.Withf("a frame is JSON text, not binary")))
	default:
		s.handle(text)
	}
	return err
}

func (s *socket) release() {
	s.mu.Lock()
	s.closing = true
	feeds := slices.Collect(maps.Values(s.feeds))
	s.mu.Unlock()
	s.backlog.Close(context.Canceled)
	for _, f := range feeds {
		f.stop()
	}
	_ = s.wire.Close()
	s.helpers.Wait()
	_ = s.conn.CloseNow()
	s.flushing.Lock() // a flush that is under way may yet start a writer
	defer s.flushing.Unlock()
	s.wire.wait()
}

// hangUp sends what is waiting and then a close frame that says whether to come back. It never blocks.
func (s *socket) hangUp(reason error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return
	}
	s.closing = true
	s.backlog.Close(reason)
	s.helpers.Go(func() {
		_ = s.wire.SetWriteDeadline(time.Now().Add(s.edge.Limits.ClientTimeout))
		s.flush(true)
		s.wire.wait()
		_ = s.conn.Close(statusOf(reason), chat.Public(reason).Code)
	})
}

func (s *socket) isClosing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closing
}

func statusOf(reason error) websocket.StatusCode {
	switch {
	case errors.Is(reason, chat.ErrDraining):
		return websocket.StatusServiceRestart
	case errors.Is(reason, chat.ErrTooSlow):
		return websocket.StatusTryAgainLater
	case errors.Is(reason, chat.ErrUnauthorized):
		return statusExpired
	case errors.Is(reason, chat.ErrForbidden):
		return statusForbidden
	default:
		return websocket.StatusInternalError
	}
}

// inspect is one socket's share of a keep-alive tick.
func (s *socket) inspect(now time.Time) {
	if s.wire.heard.Swap(false) {
		s.heardAt = now
	}
	limits := &s.edge.Limits
	switch _, err := s.who.current(s.edge.Directory, now); {
	case err != nil:
		s.hangUp(err)
	case now.Sub(s.heardAt) > limits.Heartbeat+limits.ClientTimeout:
		_ = s.wire.Close() // nobody is there to read a close frame
	case now.Sub(s.pingedAt) >= limits.Heartbeat && now.Sub(s.heardAt) >= limits.Heartbeat:
		s.pingedAt = now
		s.pingDue.Store(true)
		s.wake()
	}
}
