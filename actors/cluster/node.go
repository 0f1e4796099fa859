// Package cluster spreads the shards over many nodes, and lets any node serve any conversation.
//
// Three things are kept apart. etcd says who is alive and who holds which shard,
// which is only ever a hint. Postgres says who may write, which is the last word.
// Links, over Proto.Actor's remote, carry requests one way and updates the other.
//
// A request waits while its shard has no owner, and is sent again if the owner
// goes. A node gets the updates of a conversation for as long as it has
// subscribers to it. Whenever one may have been lost, or the conversation may
// have moved, those subscribers catch up from their cursors.
package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/shard"
	"github.com/parley/parley/actors/subscriber"
)

const (
	// joinWithin is how long a node that starts waits for etcd.
	joinWithin = 15 * time.Second
	// partingWords is how long a node that stops waits for its peers and etcd.
	partingWords = time.Second
)

var (
	errSecret   = errors.New("cluster.secret differs from the secret of the cluster that uses this database")
	errIsolated = chat.ErrUnavailable.Withf("this node is cut off from the rest of the cluster")
)

// Store is where shards are claimed.
type Store interface {
	// Cluster returns the cluster's id and the fingerprint of its secret. The first caller sets both.
	Cluster(ctx context.Context, fingerprint string) (id, stored string, err error)
	// Inherit raises the epochs of shards, and fences every earlier one but the finisher given for each.
	Inherit(ctx context.Context, finishers map[int]int64) (map[int]chat.Epochs, error)
	// Seal fences the finishers of those shards that still have the given owner.
	Seal(ctx context.Context, owners map[int]int64) (map[int]chat.Epochs, error)
	Epochs(ctx context.Context) (map[int]chat.Epochs, error)
}

// Etcd says how to reach etcd.
type Etcd struct {
	Endpoints          []string
	Username, Password string
	TLS                *tls.Config
}

// Options is what a node is made of.
type Options struct {
	Etcd Etcd
	// Listen is where peers connect, and Advertise the address that they use for it.
	Listen, Advertise string
	Secret            string
	Version           string
	// Lease is how long a node may be out of touch with etcd or Postgres before the others take its shards.
	Lease time.Duration
	// Grace is how long running turns get when the node must give up its shards.
	Grace time.Duration
	// Serving reports whether a node that is stopping still has clients' requests to answer.
	Serving func() bool

	Store Store
	Host  *shard.Host
	Hub   *subscriber.Hub
	Log   *slog.Logger
}

// Node is this process's part in a cluster. It is a chat.Router and a conversation.Publisher.
type Node struct {
	Options
	id        string
	started   time.Time
	registry  *registry
	transport *transport
	view      atomic.Pointer[view]
	health    health
	placer
	peers
	calls
	interest

	running context.Context
	stop    context.CancelFunc
	work    sync.WaitGroup
}

// New checks the secret, and listens for peers. The node joins at Start, and must be closed.
func New(ctx context.Context, options Options) (*Node, error) {
	keys, err := keysOf(options.Secret)
	if err != nil {
		return nil, err
	}
	clusterID, fingerprint, err := options.Store.Cluster(ctx, keys.fingerprint)
	if err != nil {
		return nil, err
	}
	if fingerprint != keys.fingerprint {
		return nil, errSecret
	}
	n := &Node{Options: options, id: ulid.Make().String(), started: time.Now()}
	n.running, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	n.links, n.waiting, n.watchers, n.nudged = map[string]*link{}, map[uint64]chan *answer{}, map[chat.Key][]watcher{}, make(chan struct{}, 1)
	n.view.Store(newView(nil, 0))
	n.Host.Moved = n.moved
	if n.transport, err = listen(options.Listen, options.Advertise, keys.tls, n.receive); err != nil {
		return nil, err
	}
	client, err := options.Etcd.connect()
	if err != nil {
		n.transport.close()
		return nil, err
	}
	n.registry = &registry{client: client, prefix: "/parley/" + clusterID + "/", ttl: n.Lease, keys: keys, log: n.Log, listed: n.see}
	return n, nil
}

// Start joins the cluster, and returns once the node has taken the free shards that are its own.
func (n *Node) Start(ctx context.Context) error {
	joining, cancel := context.WithTimeout(ctx, joinWithin)
	defer cancel()
	n.verify(joining)
	var err error
	if !await(joining, func() bool {
		_, err = n.registry.publish(joining, n.describe(), 0)
		return err == nil
	}) {
		return fmt.Errorf("join the cluster through etcd: %w", err)
	}
	n.registry.settle(firstSettling)
	for _, loop := range []func(context.Context){n.registry.keepAlive, n.registry.follow, n.keepVerified, n.keepPlaced} {
		n.work.Go(func() { loop(n.running) })
	}
	await(joining, func() bool { return n.placed.Load() })
	n.Log.Info("joined the cluster", "node", n.id, "address", n.Advertise, "nodes", n.Nodes())
	return nil
}

// Ready says why a load balancer should send this node nothing, if it should not.
func (n *Node) Ready() error {
	v := n.view.Load()
	if me := v.members[n.id]; me != nil && me.isolated || n.registry.away.Load() && len(v.heldBy(n.id)) > 0 && len(n.Host.Owned()) == 0 {
		return errIsolated
	}
	return nil
}

// Stop hands every shard over, and waits until ctx is done for the turns that run here and
// for the requests of this node's clients. The node routes requests until Close.
func (n *Node) Stop(ctx context.Context) {
	n.placing.Lock()
	n.leaving = true
	n.placing.Unlock()
	// A shard cannot be handed on while its last owner is at work in it. That may take too long to wait for.
	patience := time.Now().Add(n.Grace / 2)
	await(ctx, func() bool {
		n.nudge()
		holdings := n.Host.Holdings()
		for _, holding := range holdings {
			if holding.Unsealed && time.Now().After(patience) {
				return true
			}
		}
		return len(holdings) == 0 || !n.HasHeir()
	})
	n.Host.Release(ctx, shard.All())
	n.nudge()
	await(ctx, func() bool { return !n.HasHeir() || !n.Serving() })
}

// HasHeir reports whether another node would take the shards of this one.
func (n *Node) HasHeir() bool {
	for _, m := range n.view.Load().members {
		if m.ID != n.id && m.state() == chat.NodeActive {
			return !n.registry.away.Load()
		}
	}
	return false
}

// Close sends what is queued for the peers, and leaves the cluster.
func (n *Node) Close() {
	flushing, cancel := context.WithTimeout(context.Background(), partingWords)
	defer cancel()
	await(flushing, n.flushed)
	n.peersMu.Lock() // no link starts after this
	n.stop()
	n.peersMu.Unlock()
	n.work.Wait()
	n.registry.close()
	n.transport.close()
}

// await polls until done holds or ctx ends, and reports which.
func await(ctx context.Context, done func() bool) bool {
	for !done() {
		if !pause(ctx, 20*time.Millisecond) {
			return false
		}
	}
	return true
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

var boot = time.Now().Add(-time.Hour)

// clock is monotonic time that fits an atomic, and on which zero is long ago.
func clock() int64 { return int64(time.Since(boot)) }

func since(moment int64) time.Duration { return time.Duration(clock() - moment) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
