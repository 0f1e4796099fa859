package conversation

import (
	"runtime"
	"testing"
	"weak"

	"github.com/asynkron/protoactor-go/actor"
)

type child struct{ _ [1024]byte }

func (*child) Receive(actor.Context) {}

func TestAStoppedChildIsFreed(t *testing.T) {
	var stopped weak.Pointer[child]
	system := actor.NewActorSystem()
	defer system.Shutdown()
	parent := system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case string:
			c := &child{}
			stopped = weak.Make(c)
			ctx.Stop(ctx.Spawn(actor.PropsFromProducer(func() actor.Actor { return c }, actor.WithDispatcher(Inline))))
		case *actor.Terminated:
			Bury(ctx, message.Who)
		}
	}, actor.WithDispatcher(Inline)))
	system.Root.Send(parent, "spawn and stop")
	system.Root.Send(parent, 0) // the mailbox holds its last message
	runtime.GC()
	if stopped.Value() != nil {
		t.Error("the child is still in memory")
	}
	runtime.KeepAlive(parent)
}
