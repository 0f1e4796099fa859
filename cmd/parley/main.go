// Parley runs AI-agent conversations for other software.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "parley:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "parley",
		Short: "Durable AI-agent conversations, with human approval for risky tools",
		Example: `  parley demo     try it, with no set-up
  parley init     write parley.yaml
  parley serve    run it`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(demoCommand(), initCommand(), checkCommand(), tokenCommand(), chatCommand(), serveCommand(), backupCommand(), restoredCommand(), versionCommand())
	return root
}

func configFlag(command *cobra.Command) *string {
	path := command.Flags().StringP("config", "c", "parley.yaml", "the config file")
	_ = command.MarkFlagFilename("config", "yaml", "yml") // fails only for an unknown flag
	return path
}
