package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/parley/parley/testkit/loopback"
)

// nodes compares one node with a cluster of three, where each turn goes to a node at random.
// The cost is that of the nodes, Postgres and etcd together.
func nodes(l *lab) error {
	if l.postgres == nil {
		return errors.New("the nodes study needs -postgres")
	}
	for _, r := range []row{
		{name: "burst, 64 clients"},
		{name: "burst, 192 clients", load: turnLoad{clients: 192}},
		{name: "paced, 500 streams", load: turnLoad{clients: 500, gap: 20 * time.Millisecond}},
	} {
		if !strings.Contains(r.name, *only) {
			continue
		}
		var one, three []figures
		for range *rounds {
			alone, aloneErr := l.measure(l.parley(""), r.load.measure)
			together, togetherErr := l.measure(l.cluster(3), r.load.measure)
			if err := errors.Join(aloneErr, togetherErr); err != nil {
				return err
			}
			one, three = append(one, alone), append(three, together)
		}
		printSides(r.name, "1 node", "3 nodes", one, three)
	}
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
