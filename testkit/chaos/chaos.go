// Package chaos runs real Parley processes under mixed load and seeded faults, and then
// checks that nothing was lost or repeated.
//
// The seed fixes the order of the faults, their delays and what each client asks
// for. It cannot fix how the operating system interleaves them.
package chaos

import (
	"context"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/parley/parley/edges/auth"
	"github.com/parley/parley/testkit"
)

const (
	conversations = 4
	// callersEach share a conversation, so that its turns queue.
	callersEach = 2
	// longestCalm is the most that the load runs undisturbed between two faults.
	longestCalm = 400 * time.Millisecond
)

// Plan is one run of the harness.
type Plan struct {
	World *testkit.World
	// Nodes is how many processes serve the world. Each request goes to one at random.
	Nodes int
	// Prepare, if set, is called before each launch of a node. It may configure the world, and returns extra environment variables.
	Prepare func(node int) []string
	Faults  []Fault
}

// Harness is a plan under way.
type Harness struct {
	T     *testing.T
	Nodes []*Node

	world   *testkit.World
	token   string
	actual  *outside
	mu      sync.Mutex
	turns   []*turn
	faulted []string // what clients saw that must never happen
}

// Node is a place where a process runs. Its address outlives the process.
type Node struct {
	// Process is the latest one. Only faults may use it.
	*testkit.Process

	address string
	launch  func() *testkit.Process
}

// Relaunch starts a new process, once the last has ended. It does not wait: see Ready.
func (n *Node) Relaunch() *testkit.Process {
	n.Process = n.launch()
	return n.Process
}

// Setting returns the number in an environment variable, or otherwise.
func Setting(t testing.TB, name string, otherwise int) int {
	t.Helper()
	if os.Getenv(name) == "" {
		return otherwise
	}
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil || n < 0 {
		t.Fatalf("%s must be a whole number", name)
	}
	return n
}

// Run starts the nodes and the load, causes the faults in an order drawn from CHAOS_SEED, and checks the outcome.
func Run(t *testing.T, plan Plan) {
	t.Helper()
	seed := uint64(Setting(t, "CHAOS_SEED", 1))
	h := &Harness{T: t, world: plan.World, token: token(t), actual: newOutside(t, plan.World)}
	for i := range plan.Nodes {
		node := &Node{address: testkit.FreeAddress(t)}
		node.launch = func() *testkit.Process {
			if plan.Prepare == nil {
				return plan.World.Launch(node.address)
			}
			return plan.World.Launch(node.address, plan.Prepare(i)...)
		}
		node.Relaunch()
		h.Nodes = append(h.Nodes, node)
	}
	h.ready()

	// Ending the load lets each client finish its turn; ending the test does not.
	alive, abort := context.WithCancel(t.Context())
	loading, endLoad := context.WithCancel(alive)
	var callers, watching sync.WaitGroup
	defer watching.Wait()
	defer callers.Wait()
	defer abort()
	var watchers []*watcher
	for id := range int64(conversations) {
		watcher := h.watch(alive, &watching, id+1, rand.New(rand.NewPCG(seed, uint64(1000+id))))
		watchers = append(watchers, watcher)
		for i := range int64(callersEach) {
			c := h.newCaller(id+1, i, rand.New(rand.NewPCG(seed, uint64(1+id*callersEach+i))))
			callers.Go(func() { c.load(alive, loading) })
		}
	}

	random := rand.New(rand.NewPCG(seed, 0))
	for _, fault := range shuffled(plan.Faults, random) {
		Pause(random, longestCalm)
		fault.Cause(h, random)
	}
	h.ready()
	endLoad()
	defer time.AfterFunc(2*testkit.Patience, abort).Stop()
	callers.Wait()
	h.settle(alive, watchers)
	abort()
	watching.Wait()
	for _, node := range h.Nodes {
		node.Stop()
	}
	h.check(watchers)
}

// token outlasts a run of any size.
func token(t *testing.T) string {
	claims := auth.Claims{}
	claims.Subject = "ada"
	signed, err := auth.Sign(testkit.Secret, claims, 24*time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	return signed
}

func (h *Harness) ready() {
	for _, node := range h.Nodes {
		node.Ready()
	}
}

// Pick returns a node at random.
func (h *Harness) Pick(random *rand.Rand) *Node { return h.Nodes[random.IntN(len(h.Nodes))] }

// Pause waits for a random time below longest.
func Pause(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(longest))))
}
