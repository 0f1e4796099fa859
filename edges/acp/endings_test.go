package acp_test

import (
	"io"
	"strings"
	"sync"
	"testing"

	. "github.com/parley/parley/testkit"
)

func TestReadersWhoRaceADeletionGetAnAnswer(t *testing.T) {
	t.Parallel()
	ada := Start(t).As("ada")
	for range 20 {
		path := IM + "/" + ada.Group()
		var clients, begun sync.WaitGroup
		for _, method := range []string{"POST", "POST", "GET", "GET", "GET", "GET"} {
			begun.Add(1)
			clients.Go(func() {
				started := sync.OnceFunc(begun.Done)
				defer started()
				for status := 200; status == 200; started() {
					response, err := ada.Try(method, path+"/messages", JSON{"content": "hi"})
					if err != nil {
						t.Error(err)
						return
					}
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
					if status = response.StatusCode; status != 200 && status != 410 {
						t.Errorf("%s got %d", method, status)
					}
				}
			})
		}
		begun.Wait()
		ada.Do("DELETE", path, nil).Want(200)
		clients.Wait()
	}
}

func TestACursorCannotSkipTheEndOfAStream(t *testing.T) {
	t.Parallel()
	ada := Start(t).As("ada")
	run := ada.Say("hi").RunID
	ada.With("Last-Event-ID", "1.b.0.0").Follow(run).Finish().Want("done")
	ada.With("Last-Event-ID", "1.c.0.0").Do("GET", ACP+"/runs/"+run+"/stream", nil).Want(400)
}

// Escaped, a result within its limit is larger than a subscriber's whole allowance.
func TestOneLargeEventDoesNotMakeAClientSlow(t *testing.T) {
	t.Parallel()
	s := Start(t, "limits: {tool_result_bytes: 16384, subscriber_bytes: 65536}")
	s.Tools.Answer("query", 200, strings.Repeat("\x00", 20_000))
	for range 5 {
		run := s.As("ada").Say("call customer.query {}")
		Equal(t, "live", run.Last().Name, "done")
		Equal(t, "replayed", s.As("ada").Follow(run.RunID).Finish().Last().Name, "done")
	}
}
