package command

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
)

// keepResult is how long a result waits for its turn to come back before its outcome goes to the audit.
const keepResult = time.Minute

// A flight is a changing call. It outlives its turn: hanging up would not undo
// the call, only lose its outcome. A turn that restarts in this process, after a
// panic or a database fault, picks the result up.
type flight struct {
	landed   chan struct{}
	entry    chat.Entry
	recorded chan bool // false: nobody will record it
}

type flights struct {
	mu      sync.Mutex
	byCall  map[string]*flight
	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	grounded  bool        // no more may leave
	awaited   map[int]int // by shard, the calls between their dispatch and their stored result
	allLanded chan struct{}
}

// Start must be called once before any turn runs.
func (p *Pipeline) Start() {
	p.flights.byCall, p.flights.awaited, p.flights.allLanded = map[string]*flight{}, map[int]int{}, make(chan struct{}, 1)
	p.flights.closing, p.flights.close = context.WithCancel(context.Background())
}

// Close hangs up on calls that are still in flight, and waits until their outcomes are audited.
func (p *Pipeline) Close() {
	p.flights.close()
	p.flights.running.Wait()
}

// Land starts no more changing calls: their turns wait to be stopped, and the next process makes them.
// It returns once the results of those in flight are stored, or ctx is done.
func (p *Pipeline) Land(ctx context.Context) {
	p.flights.mu.Lock()
	p.flights.grounded = true
	p.flights.tellIfLanded()
	p.flights.mu.Unlock()
	select {
	case <-p.flights.allLanded:
	case <-ctx.Done():
	}
}

// Changing reports whether a changing call in the shard has yet to have its result stored.
func (p *Pipeline) Changing(shard int) bool {
	p.flights.mu.Lock()
	defer p.flights.mu.Unlock()
	return p.flights.awaited[shard] > 0
}

// count keeps the number of calls that Land waits for. It refuses one more once they are grounded.
func (f *flights) count(shard, change int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.grounded && change > 0 {
		return false
	}
	if f.awaited[shard] += change; f.awaited[shard] == 0 {
		delete(f.awaited, shard)
	}
	f.tellIfLanded()
	return true
}

// tellIfLanded needs the lock.
func (f *flights) tellIfLanded() {
	if f.grounded && len(f.awaited) == 0 {
		select {
		case f.allLanded <- struct{}{}:
		default:
		}
	}
}

func (p *Pipeline) change(ctx context.Context, s *Session, call *openCall, tool *Known) error {
	shard := s.Run.Key.Shard()
	if !p.flights.count(shard, 1) {
		<-ctx.Done()
		return context.Cause(ctx)
	}
	dispatch := &chat.Dispatch{Call: call.Call, Changing: true, Repeatable: tool.Idempotent, Again: call.dispatched != nil, At: chat.Now()}
	if err := s.Record(ctx, &chat.Entry{Dispatch: dispatch}); err != nil {
		p.flights.count(shard, -1)
		return err
	}
	f := &flight{landed: make(chan struct{}), recorded: make(chan bool, 1)}
	p.flights.mu.Lock()
	p.flights.byCall[call.ID] = f
	p.flights.mu.Unlock()
	p.flights.running.Go(func() { p.fly(f, s.Run, dispatch, tool) })
	return f.await(ctx, s)
}

func (p *Pipeline) fly(f *flight, run *chat.Run, dispatch *chat.Dispatch, tool *Known) {
	defer p.flights.count(run.Key.Shard(), -1)
	f.entry = *p.dispatch(p.flights.closing, run, dispatch, tool)
	close(f.landed)
	recorded := false
	select {
	case recorded = <-f.recorded:
	case <-time.After(keepResult):
	case <-p.flights.closing.Done():
		recorded = len(f.recorded) > 0 && <-f.recorded
	}
	p.flights.mu.Lock()
	delete(p.flights.byCall, dispatch.Call.ID)
	p.flights.mu.Unlock()
	if !recorded && !f.entry.Result.Unknown {
		p.auditLate(run, f.entry.Result)
	}
}

func (f *flight) await(ctx context.Context, s *Session) error {
	var err error
	select {
	case <-f.landed:
		entry := f.entry
		err = s.Record(ctx, &entry)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err == nil || errors.Is(err, chat.ErrCancelled) || errors.Is(err, chat.ErrTurnTimeout) {
		select {
		case f.recorded <- err == nil:
		default:
		}
	}
	return err
}

// settleEarlier deals with a changing call that an earlier life of the turn left without a result.
func (p *Pipeline) settleEarlier(ctx context.Context, s *Session, dispatch *chat.Dispatch) (settled bool, err error) {
	p.flights.mu.Lock()
	f := p.flights.byCall[dispatch.Call.ID]
	p.flights.mu.Unlock()
	switch tool := p.Find(dispatch.Call.Name); {
	case f != nil:
		return true, f.await(ctx, s)
	case dispatch.Repeatable && tool != nil && tool.Repeatable():
		return false, nil
	default:
		return true, s.Record(ctx, dispatch.UnknownOutcome("the server stopped while it was running"))
	}
}

// auditLate records how the call ended. What the tool said is content, which the audit would keep past its conversation's deletion.
func (p *Pipeline) auditLate(run *chat.Run, result *chat.Result) {
	record := run.Audit("tool.late_result", chat.Now(), map[string]any{
		"toolId": result.CallID, "toolName": result.Name, "success": result.Success,
	})
	stored := make(chan error, 1)
	for {
		p.Store.Commit(&chat.Change{Audit: []chat.Audit{record}}, func(err error) { stored <- err })
		if <-stored == nil {
			return
		}
		select {
		case <-time.After(time.Second):
		case <-p.flights.closing.Done():
			p.Log.Error("a tool's result could not be stored", "run", run.ID, "tool", result.Name, "success", result.Success)
			return
		}
	}
}
