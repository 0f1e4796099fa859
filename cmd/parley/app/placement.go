package app

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/cluster"
	"github.com/parley/parley/actors/shard"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/persistence"
)

// placement decides which shards this node owns, and routes to the rest.
type placement interface {
	chat.Router
	// Start returns once the node can take turns.
	Start(context.Context) error
	// Stop gives running turns until ctx is done, then lets go of every shard.
	Stop(context.Context)
	// HasHeir reports whether another node would take over from this one.
	HasHeir() bool
	// Ready says why the node cannot reach its conversations, if it cannot.
	Ready() error
	Nodes() int
	Status() chat.ClusterStatus
}

func (a *App) wirePlacement(ctx context.Context) error {
	settings := a.config.Cluster
	if settings == nil {
		a.placement = &alone{Host: a.host, version: a.options.Version, started: chat.Now()}
		return nil
	}
	etcd, err := etcdOf(a.config)
	if err != nil {
		return err
	}
	node, err := cluster.New(ctx, cluster.Options{
		Etcd: etcd, Listen: settings.Listen, Advertise: settings.Advertise, Secret: settings.Secret, Lease: settings.Lease,
		Version: a.options.Version, Grace: a.config.Limits.ShutdownGrace, Store: a.store, Host: a.host, Hub: a.hub, Serving: a.door.busy, Log: a.log,
	})
	if err != nil {
		return err
	}
	a.atClose(node.Close)
	a.placement, a.env.Publisher = node, node
	a.metrics.Gauge("cluster_nodes", "Nodes that are registered in etcd.", node.Nodes)
	a.metrics.Gauge("cluster_unreachable_nodes", "Registered nodes that do not answer this one.", node.Unreachable)
	a.metrics.Gauge("cluster_unowned_shards", "Shards that no node holds.", node.Unowned)
	a.metrics.Gauge("cluster_moving_shards", "Shards whose last owner is still finishing turns.", node.Moving)
	return nil
}

func etcdOf(cfg *config.Config) (cluster.Etcd, error) {
	auth := cfg.Cluster.EtcdAuth
	etcd := cluster.Etcd{Endpoints: cfg.Cluster.Etcd, Username: auth.Username, Password: auth.Password}
	if auth.CA == "" && auth.Cert == "" {
		return etcd, nil
	}
	path := func(name string) string {
		if filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(cfg.Dir, name)
	}
	etcd.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if auth.Cert != "" {
		pair, err := tls.LoadX509KeyPair(path(auth.Cert), path(auth.Key))
		if err != nil {
			return etcd, fmt.Errorf("cluster.etcd_auth.cert: %w", err)
		}
		etcd.TLS.Certificates = []tls.Certificate{pair}
	}
	if auth.CA != "" {
		pem, err := os.ReadFile(path(auth.CA))
		if err != nil {
			return etcd, fmt.Errorf("cluster.etcd_auth.ca: %w", err)
		}
		if etcd.TLS.RootCAs = x509.NewCertPool(); !etcd.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return etcd, fmt.Errorf("cluster.etcd_auth.ca: %s holds no PEM certificate", auth.CA)
		}
	}
	return etcd, nil
}

func checkCluster(cfg *config.Config) []check {
	if cfg.Cluster == nil {
		return nil
	}
	return []check{{"cluster", func(ctx context.Context) error {
		if !persistence.IsPostgres(cfg.Database) {
			return errors.New("the database must be Postgres")
		}
		etcd, err := etcdOf(cfg)
		if err != nil {
			return err
		}
		return etcd.Check(ctx)
	}}}
}

// alone is the placement of a single node.
type alone struct {
	*shard.Host
	version     string
	started     time.Time
	stopKeeping func()
}

func (p *alone) Start(ctx context.Context) error {
	err := p.Claim(ctx, shard.All())
	if err == nil {
		p.stopKeeping = run([]func(context.Context){p.KeepAll})
	}
	return err
}

func (p *alone) Stop(ctx context.Context) {
	p.stopKeeping()
	p.Release(ctx, shard.All())
}

func (*alone) HasHeir() bool { return false }

func (*alone) Ready() error { return nil }

func (*alone) Nodes() int { return 1 }

func (p *alone) Status() chat.ClusterStatus {
	const id = "single"
	owned := append([]int{}, p.Owned()...)
	return chat.ClusterStatus{Self: id, Shards: chat.Shards, Unowned: chat.Shards - len(owned), Nodes: []chat.NodeStatus{
		{ID: id, Version: p.version, StartedAt: p.started, State: chat.NodeActive, Reachable: true, Settled: true, Shards: owned, Finishing: []int{}},
	}}
}
