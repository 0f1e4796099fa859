package chaos

import (
	"math/rand/v2"
	"time"

	"github.com/parley/parley/testkit"
)

// Faults is everything that can go wrong in a cluster, so many times each. Each outage lasts for the given time.
func (c *Cluster) Faults(times int, outage time.Duration) []Fault {
	toNode := func(damage func(*Node, Wiring, *rand.Rand) (undo func())) Fault {
		return Fault{times, func(h *Harness, random *rand.Rand) {
			i := random.IntN(len(h.Nodes))
			undo := damage(h.Nodes[i], c.Wiring[i], random)
			time.Sleep(outage)
			undo()
			h.balanced()
		}}
	}
	cut := func(wire func(Wiring) *Wire) Fault {
		return toNode(func(_ *Node, wiring Wiring, random *rand.Rand) func() {
			mend := wire(wiring).Cut()
			return func() { mend(random.IntN(2) == 0) }
		})
	}
	return []Fault{
		toNode(func(node *Node, _ Wiring, _ *rand.Rand) func() {
			node.Kill()
			return func() { node.Relaunch() }
		}),
		toNode(func(node *Node, _ Wiring, _ *rand.Rand) func() { return Freeze(node.Process) }),
		cut(func(w Wiring) *Wire { return w.Peers }),
		cut(func(w Wiring) *Wire { return w.Postgres }),
		cut(func(w Wiring) *Wire { return w.Etcd }),
		toNode(func(_ *Node, _ Wiring, random *rand.Rand) func() { return c.LoseEtcd(random.IntN(2) == 0) }),
		{times, func(h *Harness, _ *rand.Rand) {
			for _, node := range h.Nodes {
				h.deploy(node)
				h.balanced()
			}
		}},
	}
}

// LoseEtcd takes etcd from every node. If it is killed, it renews their leases when it starts; if it is only cut off, they run out.
func (c *Cluster) LoseEtcd(kill bool) (restore func()) {
	if kill {
		c.Etcd.Kill()
		return c.Etcd.Start
	}
	var mends []func(bool)
	for _, wiring := range c.Wiring {
		mends = append(mends, wiring.Etcd.Cut())
	}
	return func() {
		for _, mend := range mends {
			mend(false)
		}
	}
}

func (h *Harness) balanced() {
	var processes []*testkit.Process
	for _, node := range h.Nodes {
		processes = append(processes, node.Process)
	}
	Balanced(h.T, processes...)
}
