package main

import (
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/parley/parley/cmd/parley/demo"
	"github.com/parley/parley/telemetry"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "demo", Short: "Serve a sample CRM agent, with no set-up", Args: cobra.NoArgs,
		Long: "Serve a sample CRM agent from a temporary database. It uses a real model if OPENAI_API_KEY,\n" +
			"OPENAI_BASE_URL or ANTHROPIC_API_KEY is set, and otherwise a scripted one.",
	}
	listen := command.Flags().String("listen", "127.0.0.1:8080", "the address to serve on")
	model := command.Flags().String("model", "", "the real model's name")
	command.RunE = func(command *cobra.Command, _ []string) error {
		dir, err := os.MkdirTemp("", "parley-demo")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		d, err := demo.New(command.Context(), dir, *model)
		if err != nil {
			return err
		}
		if d.Options.Log, err = telemetry.NewLogger(command.ErrOrStderr(), "warn", "text"); err != nil {
			return err
		}
		d.Config.Listen = *listen
		return serve(command.Context(), d.Config, d.Options, func(address net.Addr) error { return d.Welcome(command.OutOrStdout(), address) })
	}
	return command
}
