// Package mcp offers the caller's tools as an MCP server. It keeps no sessions, so any node can take any request.
package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/go-chi/chi/v5"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
	"github.com/parley/parley/edges/api"
)

var resultTool = &sdk.Tool{
	Name:        "parley.get_result",
	Description: "Returns the result of an earlier call that was waiting for approval or still running. It runs and approves nothing.",
	InputSchema: json.RawMessage(`{"type":"object","properties":{"runId":{"type":"string","description":"The runId in that call's reply."}},"required":["runId"]}`),
	Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true},
}

type edge struct {
	*api.Core
	catalog *command.Catalog
}

// An exchange is the HTTP request that a message came in. The SDK's context does not end when the client leaves.
type exchange struct {
	*http.Request
	control *http.ResponseController
}

type exchangeKey struct{}

// Mount adds the route to a router that authenticates.
func Mount(router chi.Router, core *api.Core, catalog *command.Catalog, version string) {
	server := sdk.NewServer(&sdk.Implementation{Name: "parley", Version: version}, &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	// The tools differ by caller, so none is registered with the SDK.
	server.AddReceivingMiddleware(edge{core, catalog}.intercept)
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{
		Stateless: true, MaxRequestBodyBytes: int64(core.Limits.RequestBytes), StreamKeepAlive: core.Limits.Heartbeat,
		// It would refuse a reverse proxy on the same host, and a page that rebinds a name has no token.
		DisableLocalhostProtection: true,
	})
	router.Post("/api/mcp", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Accel-Buffering", "no")
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, exchange{r, http.NewResponseController(w)})))
	})
}

func (e edge) intercept(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		x := ctx.Value(exchangeKey{}).(exchange)
		defer func() { _ = x.control.SetWriteDeadline(time.Now().Add(e.Limits.ClientTimeout)) }()
		switch request := request.(type) {
		case *sdk.ListToolsRequest:
			return e.list(x.Request), nil
		case *sdk.CallToolRequest:
			return e.call(x.Request, request.Params), nil
		default:
			return next(ctx, method, request)
		}
	}
}

func (e edge) list(r *http.Request) *sdk.ListToolsResult {
	caller := api.Caller(r)
	e.catalog.AwaitOffers(r.Context(), e.Agents.Usable(caller)...)
	result := &sdk.ListToolsResult{Cacheable: sdk.Cacheable{CacheScope: "private"}}
	for _, tool := range e.catalog.Permitted(caller, e.Agents) {
		if tool.Name != resultTool.Name {
			result.Tools = append(result.Tools, &sdk.Tool{
				Name: tool.Name, Description: tool.Description, InputSchema: tool.Schema,
				// A tool that is idempotent under Parley's key is not so for a client that calls twice.
				Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool.Risk == chat.RiskRead, DestructiveHint: new(tool.Risk == chat.RiskDestructive)},
			})
		}
	}
	result.Tools = append(result.Tools, resultTool)
	return result
}
