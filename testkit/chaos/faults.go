package chaos

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/postgres"
)

// Fault is something that goes wrong, so many times.
type Fault struct {
	Times int
	// Cause runs on the test's goroutine, one fault at a time. It returns once it has undone the damage.
	Cause func(*Harness, *rand.Rand)
}

func shuffled(faults []Fault, random *rand.Rand) (all []Fault) {
	for _, fault := range faults {
		all = append(all, slices.Repeat([]Fault{fault}, fault.Times)...)
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// Kills is kill -9 of a node. One in five is followed by another while the new process starts up and recovers.
func Kills(times int) Fault {
	return Fault{times, func(h *Harness, random *rand.Rand) {
		node := h.Pick(random)
		node.Kill()
		if random.IntN(5) == 0 {
			node.Relaunch()
			Pause(random, 100*time.Millisecond)
			node.Kill()
		}
		node.Relaunch().Ready()
	}}
}

// Deploys is SIGTERM to a node, and a new process in its place.
func Deploys(times int) Fault {
	return Fault{times, func(h *Harness, random *rand.Rand) { h.deploy(h.Pick(random)) }}
}

func (h *Harness) deploy(node *Node) {
	if node.Stop(); node.ExitCode() != 0 {
		h.T.Errorf("a node did not shut down cleanly:\n%s", node.Log())
	}
	node.Relaunch().Ready()
}

// PostgresRestarts stops the database without a checkpoint, and starts it again. The nodes must recover by themselves.
func PostgresRestarts(server *postgres.Server, times int) Fault {
	return Fault{times, func(h *Harness, random *rand.Rand) {
		server.Crash()
		Pause(random, 500*time.Millisecond)
		if err := server.Start(); err != nil {
			h.T.Fatal(err)
		}
		h.ready()
	}}
}

// OwnPostgres moves the world to a Postgres that the test may crash, or skips the test.
func OwnPostgres(t testing.TB, world *testkit.World) *postgres.Server {
	t.Helper()
	postgres.SkipIfMissing(t)
	server, err := postgres.New()
	if server != nil {
		t.Cleanup(server.Close)
	}
	if err == nil {
		world.Database, err = server.NewDatabase()
	}
	if err != nil {
		t.Fatal(err)
	}
	return server
}
