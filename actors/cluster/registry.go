package cluster

import (
	"bytes"
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

const (
	renewEvery  = 500 * time.Millisecond
	etcdTimeout = 2 * time.Second
	// A node moves no shard until it has settled: nodes that start together, or
	// whose leases all ran out while etcd was away, need a moment to register.
	firstSettling = 500 * time.Millisecond
	laterSettling = 2 * time.Second
)

// registry keeps this node's record in etcd, under a lease, and reads everyone's.
type registry struct {
	client *etcd.Client
	prefix string
	ttl    time.Duration
	keys   *keys
	log    *slog.Logger
	// listed gets every reading of the records, in order.
	listed func(records []*record, revision int64)

	mu        sync.Mutex // one exchange at a time
	lease     atomic.Int64
	away      atomic.Bool
	settledAt atomic.Int64
}

func (e Etcd) connect() (*etcd.Client, error) {
	config := etcd.Config{
		Endpoints: e.Endpoints, TLS: e.TLS, Logger: zap.NewNop(),
		DialTimeout: joinWithin, DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: silence, DialOptions: []grpc.DialOption{promptRedial},
	}
	client, err := etcd.New(config)
	if err == nil && e.Username != "" {
		client, err = e.logIn(config, client)
	}
	if err != nil {
		return nil, fmt.Errorf("connect to etcd: %w", err)
	}
	return client, nil
}

// logIn returns a client that asks for each of its tokens through the anonymous one, and closes that with itself.
// Otherwise it would send its old token along, and etcd 3.4 refuses a login that carries a void token.
func (e Etcd) logIn(config etcd.Config, anonymous *etcd.Client) (*etcd.Client, error) {
	config.Username, config.Password = e.Username, e.Password
	config.DialOptions = append(config.DialOptions, grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			if method == etcdserverpb.Auth_Authenticate_FullMethodName {
				conn = anonymous.ActiveConnection()
			}
			return invoke(ctx, method, request, reply, conn, options...)
		}))
	client, err := etcd.New(config)
	if err != nil {
		return nil, errors.Join(err, anonymous.Close())
	}
	context.AfterFunc(client.Ctx(), func() { _ = anonymous.Close() })
	return client, nil
}

// Check reads from etcd, and changes nothing.
func (e Etcd) Check(ctx context.Context) error {
	client, err := e.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	_, err = client.Get(ctx, "/parley/")
	return errors.Join(err, client.Close())
}

func (r *registry) settle(after time.Duration) { r.settledAt.Store(clock() + int64(after)) }

func (r *registry) settling() bool {
	return r.away.Load() || r.lease.Load() == 0 || clock() < r.settledAt.Load()
}

// publish writes the record. If unchangedSince is not zero, it does so only if no record is newer than that revision.
func (r *registry) publish(ctx context.Context, mine *record, unchangedSince int64) (written bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	lease := etcd.LeaseID(r.lease.Load())
	if lease == 0 {
		granted, err := r.client.Grant(ctx, int64(r.ttl/time.Second))
		if err != nil {
			return false, err
		}
		lease = granted.ID
		r.settle(laterSettling)
		r.lease.Store(int64(lease))
	}
	var conditions []etcd.Cmp
	if unchangedSince != 0 {
		conditions = append(conditions, etcd.Compare(etcd.ModRevision(r.prefix), "<", unchangedSince+1).WithPrefix())
	}
	key, value := r.prefix+mine.ID, mine.encode()
	return r.exchange(ctx, conditions, etcd.OpPut(key, fmt.Sprintf("%s %s", r.keys.sign(key, value), value), etcd.WithLease(lease)))
}

// exchange makes the writes if the conditions hold, and reads every record in the same transaction.
func (r *registry) exchange(ctx context.Context, conditions []etcd.Cmp, writes ...etcd.Op) (written bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := etcd.OpGet(r.prefix, etcd.WithPrefix())
	result, err := r.client.Txn(ctx).If(conditions...).Then(append(writes, list)...).Else(list).Commit()
	if err != nil {
		return false, err
	}
	var records []*record
	for _, pair := range result.Responses[len(result.Responses)-1].GetResponseRange().Kvs {
		signature, value, _ := bytes.Cut(pair.Value, []byte(" "))
		if found := new(record); hmac.Equal(signature, r.keys.sign(string(pair.Key), value)) && json.Unmarshal(value, found) == nil {
			records = append(records, found)
		}
	}
	r.listed(records, result.Header.Revision)
	return result.Succeeded, nil
}

// follow reads the records at every change. A watch can die in silence, so each lives only briefly.
func (r *registry) follow(ctx context.Context) {
	for ctx.Err() == nil {
		watching, cancel := context.WithTimeout(ctx, etcdTimeout)
		for range r.client.Watch(watching, r.prefix, etcd.WithPrefix(), etcd.WithCreatedNotify()) {
			_, _ = r.exchange(watching, nil) // the last view stands while etcd is away
		}
		<-watching.Done()
		cancel()
	}
}

func (r *registry) keepAlive(ctx context.Context) {
	for pause(ctx, renewEvery) {
		lease := r.lease.Load()
		if lease == 0 {
			continue
		}
		renewing, cancel := context.WithTimeout(ctx, etcdTimeout/2)
		_, err := r.client.KeepAliveOnce(renewing, etcd.LeaseID(lease))
		cancel()
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, rpctypes.ErrLeaseNotFound):
			r.log.Warn("this node's lease in etcd ran out; it will register again")
			r.lease.CompareAndSwap(lease, 0)
		case err != nil && !r.away.Swap(true):
			r.log.Warn("etcd is away; shards stay where they are", "error", err)
		case err == nil && r.away.Load():
			r.log.Info("etcd is back")
			r.settle(laterSettling)
			r.away.Store(false)
		}
	}
}

func (r *registry) close() {
	ctx, cancel := context.WithTimeout(context.Background(), partingWords)
	defer cancel()
	if lease := r.lease.Load(); lease != 0 {
		_, _ = r.client.Revoke(ctx, etcd.LeaseID(lease)) // or else it runs out
	}
	_ = r.client.Close()
}
