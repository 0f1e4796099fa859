package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/parley/parley/testkit/loopback"
	"github.com/parley/parley/testkit/postgres"
)

// nodes compares one node with a cluster of three, where each turn goes to a node at random.
// The cost is that of the nodes, Postgres and etcd together.
func nodes(l *lab) error {
	if l.postgres == nil {
		return errors.New("the nodes study needs -postgres")
	}
	const gap = 20 * time.Millisecond
	for _, r := range []row{
		{name: "burst, 64 clients"},
		{name: "burst, 192 clients", load: turnLoad{clients: 192}},
		{name: "paced, 60 streams", load: turnLoad{clients: 60, gap: gap}},
		{name: "paced, 200 streams", load: turnLoad{clients: 200, gap: gap}},
		{name: "paced, 500 streams", load: turnLoad{clients: 500, gap: gap}},
		{name: "crowd, 1500 streams", load: turnLoad{clients: 1500, gap: gap}},
	} {
		if !strings.Contains(r.name, *only) {
			continue
		}
		if err := l.oneAndThree(r); err != nil {
			return err
		}
	}
	return nil
}

// oneAndThree keeps both sides up and loads them in turn, since three nodes take three times as long to warm up.
// The cluster has a Postgres of its own, so that neither side pays for the other.
func (l *lab) oneAndThree(r row) (err error) {
	apart := *l
	if apart.postgres, err = postgres.New(); err != nil {
		return err
	}
	defer apart.postgres.Close()
	var sides [2]*server
	for i, launch := range []launcher{l.parley(""), apart.cluster(3)} {
		if sides[i], err = launch(); err != nil {
			return err
		}
		defer sides[i].stop()
	}
	var measured [2][]figures
	for range *rounds {
		for i, side := range sides {
			round, err := r.load.measure(side)
			if err != nil {
				return fmt.Errorf("%s: %w", side.name, err)
			}
			measured[i] = append(measured[i], round)
		}
	}
	printSides(r.name, "1 node", "3 nodes", measured[0], measured[1])
	return nil
}

// cluster starts etcd and the nodes, as one server with several URLs.
func (l *lab) cluster(size int) launcher {
	return func() (*server, error) {
		database, databaseErr := l.newDatabase()
		dir, dirErr := os.MkdirTemp(l.dir, "etcd")
		peers, err := loopback.Free()
		if err := errors.Join(databaseErr, dirErr, err); err != nil {
			return nil, err
		}
		etcd, err := l.start("etcd", nil, "etcd", "--data-dir", dir, "--listen-peer-urls", "http://"+peers,
			"--listen-client-urls", "http://127.0.0.1:$PORT", "--advertise-client-urls", "http://127.0.0.1:$PORT")
		if err != nil {
			return nil, err
		}
		parts := []*server{etcd}
		all := &server{name: "the cluster", processes: processes{etcd.processes[0], l.postgres.PID()}, stop: func() {
			for _, part := range parts {
				part.stop()
			}
		}}
		for range size {
			var node *server
			address, err := loopback.Free()
			if err == nil {
				node, err = l.parleyOn(database, fmt.Sprintf("%scluster: {etcd: [%q], listen: %q, secret: %s}\n", defaults, etcd.url, address, secret))
			}
			if err != nil {
				all.stop()
				return nil, err
			}
			parts, all.processes, all.url = append(parts, node), append(all.processes, node.processes[0]), all.url+" "+node.url
		}
		time.Sleep(time.Second) // for the last node to get its shards
		return all, nil
	}
}
