package feishu

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/edges/im/connector"
)

// Cards go out one by one, so a wrong identity that is retried keeps every later approver from being asked.
func TestAnUnknownPersonIsRefusedForGood(t *testing.T) {
	for code, final := range map[int]bool{99992351: true, 99992361: true, 99992364: true, 230013: true, lacksScope: false, 99991672: false} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.URL.Path != messages {
				_, _ = fmt.Fprint(w, `{"code":0,"tenant_access_token":"t","expire":7200}`)
				return
			}
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"code":%d}`, code)
		}))
		bot := New(Options{BaseURL: server.URL, AppID: "app", AppSecret: "secret"})
		_, err := bot.Post(t.Context(), connector.Place{Person: "ou_wrong"}, connector.Outgoing{Text: connector.Plain("hi")})
		if err == nil || errors.Is(err, outbox.ErrUndeliverable) != final {
			t.Errorf("code %d: got %v, want it final: %t", code, err, final)
		}
		server.Close()
	}
}

func TestALinkNeverBecomesAnImage(t *testing.T) {
	if got, want := markdown(connector.Markdown(`Hi! Done\![a](https://x.example)`)), "Hi! Done&#33;[a](https://x.example)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
