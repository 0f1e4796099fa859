package shard

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/conversation"
)

func TestMailThatAStopOvertakesIsAnsweredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := NewHost(actor.NewActorSystem(), &conversation.Env{})
		request := &chat.Request{Key: chat.Key{Tenant: "acme", ID: 1}}
		id := request.Key.Shard()
		host.start(id, chat.Epochs{Owner: 1})
		host.HandOver(id)

		var work sync.WaitGroup
		busy, first, overtaken := make(chan struct{}), make(chan error, 2), make(chan error, 2)
		work.Go(func() {
			host.Deliver(&conversation.Mail{Request: request, Reply: func(_ *chat.Reply, err error) {
				<-busy
				first <- err
			}})
		})
		synctest.Wait()
		host.Deliver(&conversation.Mail{Request: request, Reply: func(_ *chat.Reply, err error) { overtaken <- err }})
		work.Go(func() { host.Drop([]int{id}) })
		synctest.Wait()
		close(busy)
		work.Wait()
		synctest.Wait()

		if len(first) != 1 || len(overtaken) != 1 {
			t.Fatalf("the two mails got %d and %d answers, want one each", len(first), len(overtaken))
		}
		if err := <-overtaken; !errors.Is(err, chat.ErrMoved) {
			t.Errorf("the overtaken mail got %v, want it sent after its shard", err)
		}
	})
}
