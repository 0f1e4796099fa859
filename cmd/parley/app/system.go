package app

import (
	"log/slog"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/telemetry"
)

// registryBuckets of 32 maps each are plenty to keep locks apart.
const registryBuckets = 16

// newActorSystem returns a system with a smaller registry. The library's has 32,768
// maps, each of which keeps the memory of its first actor: 9 MB, over the first 100,000 actors.
func newActorSystem(log *slog.Logger) *actor.ActorSystem {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return telemetry.Library(log) }))
	registry := system.ProcessRegistry
	events, _ := registry.GetLocal("eventstream")
	registry.LocalPIDs.LocalPIDs = slices.Clone(registry.LocalPIDs.LocalPIDs[:registryBuckets])
	registry.Add(events, "eventstream")
	registry.Add(system.DeadLetter, "deadletter")
	return system
}
