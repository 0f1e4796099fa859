package cluster

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/conversation"
	"github.com/parley/parley/actors/shard"
	"github.com/parley/parley/actors/subscriber"
)

// holdFor is how long a request waits for its conversation to have an owner that answers.
const holdFor = 10 * time.Second

var (
	errNoOwner = chat.ErrUnavailable.Withf("the node that has the conversation did not answer; try again")
	errExpired = chat.ErrUnavailable.Withf("the request reached its node too late; try again, and check the nodes' clocks")
	moved      = &answer{Error: chat.ErrMoved}
)

// calls are the requests that wait for a peer's answer.
type calls struct {
	callsMu  sync.Mutex
	lastCall uint64
	waiting  map[uint64]chan *answer
}

// Ask implements chat.Router. It holds the request while its shard moves, and sends it again.
func (n *Node) Ask(ctx context.Context, request *chat.Request) (*chat.Reply, error) {
	c := call{Request: request, Expires: time.Now().Add(holdFor)}
	ctx, cancel := context.WithDeadline(ctx, c.Expires)
	defer cancel()
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, 250*time.Millisecond) {
		v := n.view.Load()
		to := v.routes[request.Key.Shard()]
		a := n.try(ctx, cmp.Or(to.finisher, to.holder), c)
		if passed := c; a.Passed != 0 {
			passed.Passed = a.Passed
			a = n.try(ctx, to.holder, passed)
		}
		switch {
		case a.Reply != nil:
			return firstTime(c.Request, a.Reply), nil
		case c.Request.Resent && alreadyDone(c.Request, a.Error):
			return &chat.Reply{}, nil
		case n.lostDatabase() && (a.Error == nil || a.Error.Is(chat.ErrMoved)):
			return nil, chat.ErrUnavailable
		case a.Error != nil && !a.Error.Is(chat.ErrMoved):
			return nil, a.Error
		case n.Ready() != nil:
			return nil, errIsolated // another node can do better than this one would by waiting
		}
		c.Request = new(*c.Request)
		c.Request.Resent = true
		select {
		case <-ctx.Done():
			return nil, errors.Join(errNoOwner, ctx.Err())
		case <-v.replaced:
			wait = 2 * time.Millisecond
		case <-time.After(wait):
		}
	}
}

// firstTime hides that a resend found its own first copy: the client has not repeated anything.
func firstTime(request *chat.Request, reply *chat.Reply) *chat.Reply {
	if request.Post != nil && reply.Message != nil && reply.Message.ID == request.Post.Message.ID {
		reply.Duplicate = false
	}
	return reply
}

// alreadyDone reports whether a resend was refused because of what its first copy did.
func alreadyDone(request *chat.Request, refusal *chat.Error) bool {
	edit := request.Edit
	if edit == nil || refusal == nil {
		return false
	}
	leaving := len(edit.Remove) == 1 && edit.Remove[0] == request.From.ID
	return (edit.Delete || leaving) && refusal.Is(chat.ErrDeleted) || leaving && refusal.Is(chat.ErrForbidden)
}

// try asks one node, and waits for as long as that node may answer.
func (n *Node) try(ctx context.Context, node string, c call) *answer {
	answered := make(chan *answer, 1)
	if node == n.id {
		n.deliver(&c, func(a *answer) { answered <- a })
		select {
		case a := <-answered:
			return a
		case <-ctx.Done():
			return moved
		}
	}
	v, l := n.view.Load(), n.link(node)
	cutOff := func() bool { return !l.channel.reachable() && n.Ready() != nil }
	if l == nil || !v.answers(node) && !l.channel.reachable() || cutOff() {
		return moved
	}
	n.callsMu.Lock()
	n.lastCall++
	c.ID, n.waiting[n.lastCall] = n.lastCall, answered
	n.callsMu.Unlock()
	l.call(c)
	for waiting := true; waiting; {
		select {
		case a := <-answered:
			if a.Error != nil && a.Error.Is(chat.ErrUnavailable) && n.health.trusted() {
				return moved // the fault is that node's own, so it will mend it or lose the shard
			}
			return a
		case <-v.replaced:
			v = n.view.Load()
			waiting = v.answers(node) && !cutOff()
		case <-ctx.Done():
			waiting = false
		}
	}
	n.answered(&answer{ID: c.ID})
	return moved
}

func (n *Node) answered(a *answer) {
	n.callsMu.Lock()
	answered := n.waiting[a.ID]
	delete(n.waiting, a.ID)
	n.callsMu.Unlock()
	if answered != nil {
		answered <- a
	}
}

// serve carries out a peer's call.
func (n *Node) serve(from *link, c *call) {
	reply := func(a *answer) {
		// The conversation publishes nothing while it replies, so updates go on exactly from the reply's snapshot.
		if a.Reply != nil && c.Audience > 0 {
			n.watch(c.Request.Key, from, c.Audience)
		}
		from.send(message{Answer: a})
	}
	if time.Now().After(c.Expires) {
		reply(&answer{ID: c.ID, Error: errExpired})
		return
	}
	n.deliver(c, reply)
}

// deliver hands a call to its conversation here, unless another node may have taken that.
func (n *Node) deliver(c *call, reply func(*answer)) {
	if !n.health.trusted() {
		reply(&answer{ID: c.ID, Error: chat.ErrMoved})
		return
	}
	n.Host.Deliver(&conversation.Mail{Request: c.Request, Passed: c.Passed, Reply: func(given *chat.Reply, err error) {
		a := &answer{ID: c.ID}
		if passed, ok := errors.AsType[*shard.Passed](err); ok {
			a.Passed = passed.Epoch
		} else if err != nil {
			a.Error = chat.Public(err)
		} else {
			a.Reply = given
		}
		reply(a)
	}})
}

// moved sends a conversation's subscribers after it, and wakes it on its new node if there is work in it.
// A wake that is lost is made up for when the shard is sealed.
func (n *Node) moved(key chat.Key, work bool) {
	n.Publish(subscriber.Gap(key))
	if work {
		n.work.Go(func() { _, _ = n.Ask(n.running, &chat.Request{Key: key}) })
	}
}
