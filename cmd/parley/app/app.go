// Package app is the one place that wires Parley together.
package app

import (
	"context"
	"log/slog"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/go-chi/chi/v5"

	"github.com/parley/parley/actors"
	"github.com/parley/parley/actors/agent"
	"github.com/parley/parley/actors/chat"
	"github.com/parley/parley/actors/command"
	"github.com/parley/parley/actors/conversation"
	"github.com/parley/parley/actors/directory"
	"github.com/parley/parley/actors/outbox"
	"github.com/parley/parley/actors/shard"
	"github.com/parley/parley/actors/subscriber"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/api"
	"github.com/parley/parley/edges/auth"
	"github.com/parley/parley/persistence"
	"github.com/parley/parley/telemetry"
)

// Options is what a config file cannot say.
type Options struct {
	Log     *slog.Logger
	Version string
	// Providers stand in for those of the models with the same names.
	Providers map[string]chat.Provider
	Tools     []chat.ToolSource
	Announce  []chat.Announcer
}

// App is one Parley node.
type App struct {
	config  *config.Config
	options Options
	log     *slog.Logger

	store     *persistence.Store
	system    *actor.ActorSystem
	directory *directory.Directory
	agents    *chat.Agents
	sources   []chat.ToolSource
	runner    *agent.Runner
	env       *conversation.Env
	host      *shard.Host
	hub       *subscriber.Hub
	placement placement
	outbox    *outbox.Outbox
	metrics   *telemetry.Metrics
	core      *api.Core
	issuer    *auth.Issuer
	verifier  *auth.Verifier
	// public is every route, and private those that need a token.
	public, private chi.Router
	door            door

	// intake runs for as long as the node takes messages, and background until the turns have stopped.
	intake, background []func(context.Context)
	// hangUps end connections that the HTTP server does not track, after the turns have stopped.
	hangUps []func(context.Context)
	closers []func()
}

// New opens the database and builds the node. Nothing runs before Serve.
func New(ctx context.Context, cfg *config.Config, options Options) (*App, error) {
	a := &App{config: cfg, options: options, log: options.Log, sources: options.Tools, metrics: telemetry.NewMetrics()}
	for _, wire := range []func(context.Context) error{
		a.wireStore, a.wireAgents, a.wireHTTPTools, a.wireMCPTools, a.wireActors, a.wireBudgets, a.wirePlacement, a.wireTelemetry,
		a.wireHTTP, a.wireSockets, a.wireChannels, a.wireFrontEnds, a.wireMCPServer, a.wireConsole, a.wireWebhooks, a.wireRetention,
	} {
		if err := wire(ctx); err != nil {
			a.close()
			return nil, err
		}
	}
	return a, nil
}

// atClose adds a step to run last of all, in reverse order.
func (a *App) atClose(step func()) { a.closers = append(a.closers, step) }

func (a *App) close() {
	for _, step := range slices.Backward(a.closers) {
		step()
	}
}

func (a *App) wireStore(ctx context.Context) (err error) {
	a.store, err = persistence.Open(ctx, persistence.Options{Location: a.config.Database, Shared: a.config.Cluster != nil, Log: a.log})
	if err != nil {
		return err
	}
	a.atClose(func() {
		if err := a.store.Close(); err != nil {
			a.log.Error("the database did not close cleanly", "error", err)
		}
	})
	a.directory = directory.New(a.store, a.config.Roles, a.config.Directory())
	a.background = append(a.background, a.directory.KeepFresh)
	return a.directory.Refresh(ctx)
}

func (a *App) wireActors(context.Context) error {
	a.system = newActorSystem(a.log)
	a.atClose(a.system.Shutdown)
	limits := a.config.Limits
	tools := &command.Pipeline{Catalog: command.NewCatalog(a.log, a.sources...), Directory: a.directory, Store: a.store, Limits: limits, Log: a.log}
	tools.Start()
	a.atClose(tools.Close)
	a.runner = &agent.Runner{Agents: a.agents, Tools: tools, Limits: limits, Log: a.log}
	a.hub = subscriber.NewHub(a.system, a.store, a.log)
	a.env = &conversation.Env{Store: a.store, Runner: a.runner, Limits: limits, Log: a.log, Publisher: a.hub, Announce: a.options.Announce}
	a.host = shard.NewHost(a.system, a.env)
	a.outbox = &outbox.Outbox{Store: a.store, Owned: a.host.Owned, Log: a.log}
	a.background = append(a.background, a.host.Sweep, a.outbox.Run, a.returnMemory)
	return nil
}

func (a *App) newCore() *api.Core {
	a.hub.Router, a.runner.Nodes = a.placement, a.placement.Nodes
	turns := actors.New(actors.Parts{
		Router: a.placement, Hub: a.hub, Store: a.store, Agents: a.agents,
		Catalog: a.runner.Tools.Catalog, Directory: a.directory, Limits: a.config.Limits,
	})
	return &api.Core{Turns: turns, Store: a.store, Agents: a.agents, Directory: a.directory, Limits: a.config.Limits, Log: a.log}
}
