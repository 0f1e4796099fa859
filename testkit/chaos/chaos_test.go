package chaos_test

import (
	"testing"

	"github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/chaos"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestChaosOnSQLite(t *testing.T) {
	t.Parallel()
	kills := chaos.Setting(t, "CHAOS_KILLS", 10)
	chaos.Run(t, chaos.Plan{World: testkit.NewWorld(t), Nodes: 1, Faults: []chaos.Fault{chaos.Kills(kills), chaos.Deploys(kills / 10)}})
}

func TestChaosOnPostgres(t *testing.T) {
	t.Parallel()
	world, kills := testkit.NewWorld(t), chaos.Setting(t, "CHAOS_KILLS", 10)
	restarts := chaos.PostgresRestarts(chaos.OwnPostgres(t, world), chaos.Setting(t, "CHAOS_POSTGRES_RESTARTS", 2))
	chaos.Run(t, chaos.Plan{World: world, Nodes: 1, Faults: []chaos.Fault{chaos.Kills(kills), chaos.Deploys(kills / 10), restarts}})
}
