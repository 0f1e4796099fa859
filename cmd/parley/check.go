package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/parley/parley/cmd/parley/app"
	"github.com/parley/parley/cmd/parley/config"
)

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check", Short: "Validate the config, and try everything that it names", Args: cobra.NoArgs,
		Long: "Validate the config, and try the database, models, tool servers and channels.\nEach model is asked one short question. No tool is called.",
	}
	path := configFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		out, failed := command.OutOrStdout(), 0
		fmt.Fprintln(out, "ok    config")
		for _, finding := range app.Check(command.Context(), cfg) {
			if finding.Err == nil {
				fmt.Fprintln(out, "ok   ", finding.What)
				continue
			}
			failed++
			fmt.Fprintf(out, "FAIL  %s: %v\n", finding.What, finding.Err)
		}
		if failed > 0 {
			return fmt.Errorf("%d check(s) failed", failed)
		}
		return nil
	}
	return command
}
