package connector

import (
	"encoding/json"
	"net/http"

	"github.com/go-chi/chi/v5"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/edges/api"
)

// WebhookPath is where a channel in webhook mode takes its platform's requests.
const WebhookPath = "/channels/{name}/events"

// ErrForged is a platform's answer to a request that it cannot have sent just now.
var ErrForged = chat.ErrUnauthorized.Withf("the request's signature is missing, wrong or too old")

// Mount adds the webhook route, on which the platform's signature stands in for a token.
func Mount(router chi.Router, core *api.Core, connectors map[string]*Connector) {
	router.Post(WebhookPath, core.Handle(func(w http.ResponseWriter, r *http.Request) error {
		c := connectors[chi.URLParam(r, "name")]
		if c == nil || !c.Webhook {
			return chat.ErrNotFound.Withf("there is no such channel in webhook mode")
		}
		body, err := core.Body(r)
		if err != nil {
			return err
		}
		reply, err := c.Platform.Webhook(r.Context(), r.Header, body, c)
		if err != nil || reply == nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(reply) // fails only if the platform has left
		return nil
	}))
}
