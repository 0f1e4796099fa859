package config

import (
	"cmp"
	"net"
	"strconv"
	"time"
)

const shortestLease = 3 * time.Second

// Cluster joins this node to others.
type Cluster struct {
	Etcd      []string      `yaml:"etcd"`
	EtcdAuth  EtcdAuth      `yaml:"etcd_auth"`
	Listen    string        `yaml:"listen"`
	Advertise string        `yaml:"advertise"`
	Secret    string        `yaml:"secret"`
	Lease     time.Duration `yaml:"lease"`
}

// EtcdAuth is how a node and etcd recognise each other. CA, Cert and Key are PEM files.
type EtcdAuth struct {
	Username string `yaml:"username"`
	Password string `yaml:"password"`
	CA       string `yaml:"ca"`
	Cert     string `yaml:"cert"`
	Key      string `yaml:"key"`
}

func (c *Config) checkCluster(at place) {
	cluster := c.Cluster
	if cluster == nil {
		return
	}
	if len(cluster.Etcd) == 0 {
		at.in("etcd").fail("is required: a list of etcd's client URLs")
	}
	for i, endpoint := range cluster.Etcd {
		at.in("etcd").item(i).url(endpoint)
	}
	if auth := cluster.EtcdAuth; (auth.Username == "") != (auth.Password == "") || (auth.Cert == "") != (auth.Key == "") {
		at.in("etcd_auth").fail("needs a password with a username, and a key with a cert")
	}
	at.in("secret").secret(cluster.Secret)
	if cluster.Lease = cmp.Or(cluster.Lease, shortestLease); cluster.Lease < shortestLease {
		at.in("lease").fail("must be at least %s", shortestLease)
	}
	cluster.Listen = cmp.Or(cluster.Listen, "127.0.0.1:7400")
	if _, ok := hostOf(cluster.Listen); !ok {
		at.in("listen").fail("must be host:port, such as 10.0.0.5:7400")
		return
	}
	cluster.Advertise = cmp.Or(cluster.Advertise, cluster.Listen)
	if host, ok := hostOf(cluster.Advertise); !ok || host == "" || net.ParseIP(host).IsUnspecified() {
		at.in("advertise").fail("must be the host:port at which other nodes reach this one, such as 10.0.0.5:7400")
	}
}

func hostOf(address string) (host string, ok bool) {
	host, portName, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portName, 10, 16)
	return host, err == nil && port > 0
}
