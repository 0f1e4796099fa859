package main

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/telemetry"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "serve", Short: "Migrate the database and serve", Args: cobra.NoArgs,
		Long: "Migrate the database and serve. On SIGTERM or Ctrl-C, running turns get limits.shutdown_grace to finish.",
	}
	path, flags := configFlag(command), command.Flags()
	listen := flags.String("listen", "", "the address to serve on, instead of the config's")
	database := flags.String("database", "", "a SQLite path or postgres:// URL, instead of the config's")
	level := flags.String("log-level", "info", "debug, info, warn or error")
	format := flags.String("log-format", "text", "text or json")
	command.RunE = func(command *cobra.Command, _ []string) error {
		log, err := telemetry.NewLogger(command.ErrOrStderr(), *level, *format)
		if err != nil {
			return err
		}
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		cfg.Listen, cfg.Database = cmp.Or(*listen, cfg.Listen), cmp.Or(*database, cfg.Database)
		return serve(command.Context(), cfg, app.Options{Log: log}, func(net.Addr) error { return nil })
	}
	return command
}

// serve takes the port first, so that a clash is found before the database is touched.
func serve(ctx context.Context, cfg *config.Config, options app.Options, built func(net.Addr) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // each collection scans every stream's stacks, which delays tokens
	}
	options.Version = buildVersion()
	node, err := app.New(ctx, cfg, options)
	if err == nil {
		err = built(listener.Addr())
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	return node.Serve(ctx, listener)
}
