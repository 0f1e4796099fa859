package main

import (
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/persistence"
)

func backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup FILE", Short: "Copy the SQLite database to a new file, even while it is served", Args: cobra.ExactArgs(1),
	}
	database := databaseFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		location, err := database()
		if err != nil {
			return err
		}
		return persistence.Backup(command.Context(), location, args[0], slog.Default())
	}
	return command
}

func restoredCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restored", Short: "Prepare a restored database, so that its open runs repeat no tool unasked", Args: cobra.NoArgs,
		Long: "Run this before the first start on a database that was restored. A copy made by `parley backup` is already prepared.",
	}
	database := databaseFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		location, err := database()
		if err != nil {
			return err
		}
		open, err := persistence.MarkRestored(command.Context(), location, slog.Default())
		if err == nil {
			_, err = fmt.Fprintf(command.OutOrStdout(), "%d open run(s) will ask before they change anything.\n", open)
		}
		return err
	}
	return command
}

// databaseFlags reads the config only if it must, since a backup job need not hold the secrets that it names.
func databaseFlags(command *cobra.Command) func() (string, error) {
	path, database := configFlag(command), command.Flags().String("database", "", "a SQLite path or postgres:// URL, instead of the config's")
	return func() (string, error) {
		if *database != "" {
			return *database, nil
		}
		cfg, err := config.Load(*path)
		if err != nil {
			return "", err
		}
		return cfg.Database, nil
	}
}
