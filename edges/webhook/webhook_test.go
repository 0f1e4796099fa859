package webhook_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/edges/webhook"
	. "github.com/parley/parley/testkit"
	"github.com/parley/parley/testkit/faketools"
)

func TestRetryAfterReachesTheOutbox(t *testing.T) {
	receiver := faketools.New(t)
	hook, err := webhook.New(receiver.URL+"/hook", Secret, chat.DefaultTenant, webhook.Events)
	if err != nil {
		t.Fatal(err)
	}
	defer hook.Close()
	for _, c := range []struct {
		status     int
		retryAfter string
		want       string
	}{
		{http.StatusTooManyRequests, "120", "2m0s"},
		{http.StatusServiceUnavailable, "1", "1s"},
		{http.StatusServiceUnavailable, "99999999999999999999", "1h0m0s"},
		{http.StatusServiceUnavailable, "0", "the usual wait"},
		{http.StatusServiceUnavailable, "-5", "the usual wait"},
		{http.StatusServiceUnavailable, "soon", "the usual wait"},
		{http.StatusGone, "120", "given up"},
		{http.StatusAccepted, "120", "delivered"},
	} {
		receiver.Handle("hook", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		err, got := hook.Deliver(t.Context(), &chat.Parcel{ID: "p1", Body: []byte("{}")}), "the usual wait"
		switch later, asked := errors.AsType[outbox.Later](err); {
		case err == nil:
			got = "delivered"
		case errors.Is(err, outbox.ErrUndeliverable):
			got = "given up"
		case asked:
			got = min(later.Wait, time.Hour).String() // the outbox waits no longer
		}
		Equal(t, http.StatusText(c.status)+" with Retry-After: "+c.retryAfter, got, c.want)
	}
}
