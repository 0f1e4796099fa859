package chaos_test

import (
	"testing"
	"time"

	"github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

// By default each fault comes once, and too briefly to cost a node its lease. `make chaos` has outages of 10 s.
func TestChaosOnThreeNodes(t *testing.T) {
	t.Parallel()
	world := testkit.NewWorld(t)
	postgres := chaos.OwnPostgres(t, world)
	cluster := chaos.NewCluster(t, world, 3)
	rounds := chaos.Setting(t, "CHAOS_CLUSTER_ROUNDS", 1)
	faults := cluster.Faults(rounds, time.Duration(chaos.Setting(t, "CHAOS_OUTAGE_MS", 500))*time.Millisecond)
	faults = append(faults, chaos.Kills(3*(rounds-1)), chaos.PostgresRestarts(postgres, rounds-1))
	chaos.Run(t, chaos.Plan{World: world, Nodes: 3, Prepare: cluster.Prepare, Faults: faults})
}
