package config

import (
	"strings"
	"testing"
)

func TestAClusterThatCannotWorkIsRefused(t *testing.T) {
	const valid = `etcd: ["http://127.0.0.1:2379"], secret: ` + secret
	for settings, want := range map[string]string{
		"secret: " + secret:                            "cluster.etcd is required",
		`etcd: ["127.0.0.1:2379"], secret: ` + secret:  "cluster.etcd[0] must be an http",
		`etcd: ["http://127.0.0.1:2379"], secret: abc`: "cluster.secret must be at least",
		valid + `, listen: "7400"`:                     "cluster.listen must be host:port",
		valid + `, listen: ":7400"`:                    "cluster.advertise must be",
		valid + `, listen: "[::]:7400"`:                "cluster.advertise must be",
		valid + `, lease: 1s`:                          "cluster.lease must be at least 3s",
		valid + `, etcd_auth: {username: parley}`:      "cluster.etcd_auth needs a password",
	} {
		if _, err := Parse("parley.yaml", []byte(sample+"cluster: {"+settings+"}\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestTheComposeConfigsLoad(t *testing.T) {
	for name, value := range map[string]string{
		"DATABASE_URL": "postgres://127.0.0.1/parley", "PARLEY_SECRET": secret, "CLUSTER_SECRET": secret, "ETCD_URL": "http://127.0.0.1:2379",
		"NODE": "node1", "OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "OPENAI_API_KEY": "", "OPENAI_MODEL": "m",
	} {
		t.Setenv(name, value)
	}
	if c, err := Load("../../../docs/deploy/parley.yaml"); err != nil || c.Cluster != nil {
		t.Errorf("one node: %v", err)
	}
	if c, err := Load("../../../docs/deploy/cluster.yaml"); err != nil || c.Cluster.Advertise != "node1:7400" {
		t.Errorf("a cluster: %v", err)
	}
}
