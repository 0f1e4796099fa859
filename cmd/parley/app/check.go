package app

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/edges/auth"
	"github.com/parley/parley/persistence"
)

const checkTimeout = time.Minute

type check struct {
	what string
	try  func(context.Context) error
}

// Finding is how one thing that the config names answered.
type Finding struct {
	What string
	Err  error
}

// Check tries everything that the config names, and changes nothing.
func Check(ctx context.Context, cfg *config.Config) []Finding {
	checks := []check{{"database", func(ctx context.Context) error { return persistence.Check(ctx, cfg.Database) }}}
	if issuer := issuerOf(cfg, slog.New(slog.DiscardHandler)); issuer != nil {
		checks = append(checks, check{"identity provider", func(ctx context.Context) error {
			_, err := issuer.Discover(ctx)
			return err
		}})
	}
	checks = slices.Concat(checks, checkModels(cfg), checkHTTPTools(cfg), checkMCPServers(cfg), checkChannels(cfg), checkCluster(cfg))
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	findings := make([]Finding, len(checks))
	var running sync.WaitGroup
	for i, c := range checks {
		running.Go(func() { findings[i] = Finding{c.what, c.try(ctx)} })
	}
	running.Wait()
	return findings
}

func issuerOf(cfg *config.Config, log *slog.Logger) *auth.Issuer {
	if cfg.Auth.OIDC == nil {
		return nil
	}
	return &auth.Issuer{URL: cfg.Auth.OIDC.Issuer, Audience: cfg.Auth.OIDC.Audience, Log: log}
}
