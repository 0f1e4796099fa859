package chaos

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/etcd"
)

// ClusterSecret is what the nodes of a test share.
const ClusterSecret = "a-cluster-secret-for-tests-0123456789"

// Cluster is what a world on Postgres needs to have many nodes.
type Cluster struct {
	Etcd *etcd.Server
	// Wiring has each node's connections.
	Wiring []Wiring

	t        testing.TB
	world    *testkit.World
	database *url.URL
}

// Wiring is how one node is connected. Its peers reach it through Peers.
type Wiring struct {
	Peers, Postgres, Etcd *Wire

	// HTTP is where the node serves, each time that it is launched.
	HTTP   string
	listen string
}

// NewCluster starts etcd, and lays the wires of so many nodes. It launches none.
func NewCluster(t testing.TB, world *testkit.World, nodes int) *Cluster {
	t.Helper()
	database, err := url.Parse(world.Database)
	if err != nil {
		t.Fatal(err)
	}
	c := &Cluster{t: t, world: world, database: database, Etcd: etcd.New(t, testkit.FreeAddress(t), testkit.FreeAddress(t))}
	for range nodes {
		listen := testkit.FreeAddress(t)
		c.Wiring = append(c.Wiring, Wiring{
			HTTP: testkit.FreeAddress(t), listen: listen, Peers: NewWire(t, listen), Postgres: NewWire(t, database.Host), Etcd: NewWire(t, strings.TrimPrefix(c.Etcd.URL, "http://")),
		})
	}
	world.Configure("limits: {shutdown_grace: 25s}\ncluster: {secret: " + ClusterSecret + "}")
	return c
}

// Prepare configures the world for a node's next launch. It suits Plan.Prepare.
func (c *Cluster) Prepare(node int) []string {
	wiring, database := c.Wiring[node], *c.database
	database.Host = wiring.Postgres.Address
	c.world.Database = database.String()
	c.world.Configure(fmt.Sprintf(`cluster: {etcd: ["http://%s"], listen: %q, advertise: %q}`, wiring.Etcd.Address, wiring.listen, wiring.Peers.Address))
	return nil
}

// Launch starts a node's process, and does not wait.
func (c *Cluster) Launch(node int) *testkit.Process {
	c.t.Helper()
	return c.world.Launch(c.Wiring[node].HTTP, c.Prepare(node)...)
}

// Status is the cluster as a node sees it.
func Status(node *testkit.Process) gjson.Result {
	return node.Admin().Do(http.MethodGet, "/api/admin/cluster", nil).Data
}

// Balanced waits until the nodes agree that they are the whole cluster, that each has shards, and that none is moving.
func Balanced(t testing.TB, nodes ...*testkit.Process) {
	t.Helper()
	for _, node := range nodes {
		node.Ready()
	}
	testkit.Eventually(t, "the cluster is balanced", func() bool {
		for _, node := range nodes {
			status := Status(node)
			members := status.Get("nodes").Array()
			whole := len(members) == len(nodes) && status.Get("unowned").Int() == 0 && status.Get("etcd").Str == "connected"
			if !whole || status.Get("nodes").Raw != Status(nodes[0]).Get("nodes").Raw {
				return false
			}
			for _, m := range members {
				if m.Get("state").Str != chat.NodeActive || !m.Get("reachable").Bool() || !m.Get("settled").Bool() || m.Get("finishing.#").Int() > 0 {
					return false
				}
			}
		}
		return true
	})
}

// OwnedBy returns ids of conversations in the default tenant, each in another shard, that the node holds now.
func OwnedBy(node *testkit.Process) (ids []int64) {
	status, held := Status(node), map[int]bool{}
	for _, shard := range status.Get(`nodes.#(id=="` + status.Get("self").Str + `").shards`).Array() {
		held[int(shard.Int())] = true
	}
	for id := int64(1000); len(held) > 0; id++ {
		if shard := (chat.Key{Tenant: chat.DefaultTenant, ID: id}).Shard(); held[shard] {
			ids = append(ids, id)
			delete(held, shard)
		}
	}
	return ids
}
