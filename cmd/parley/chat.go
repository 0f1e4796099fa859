package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/parley/parley/cmd/parley/config"
	"github.com/parley/parley/cmd/parley/terminal"
	"github.com/parley/parley/edges/auth"
)

func chatCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "chat", Short: "Talk to an agent in the terminal", Args: cobra.NoArgs,
		Long: "Talk to an agent of a running server. A gate asks y/n, and Ctrl-C cancels the turn and quits.\n" +
			"Without a token, one is made from the config for --user.",
		Example: "  parley chat --user ada\n  PARLEY_TOKEN=… parley chat --url https://parley.example.com",
	}
	var client terminal.Client
	var claims auth.Claims
	path, flags := configFlag(command), command.Flags()
	flags.StringVar(&client.URL, "url", "", "the server (default PARLEY_URL, the config's address, or http://127.0.0.1:8080)")
	flags.StringVar(&client.Token, "token", "", "a token (default PARLEY_TOKEN)")
	flags.StringVar(&claims.Subject, "user", "me", "who to be, when there is no token")
	flags.StringVar(&client.Agent, "agent", "", "the agent, if not the default one")
	flags.Int64Var(&client.ConversationID, "conversation", 0, "a conversation to continue")
	command.RunE = func(command *cobra.Command, _ []string) error {
		address := "127.0.0.1:8080"
		if client.Token = cmp.Or(client.Token, os.Getenv("PARLEY_TOKEN")); client.Token == "" {
			cfg, err := config.LoadAuth(*path)
			if err != nil {
				return fmt.Errorf("give a token with --token or PARLEY_TOKEN, or a config to make one from: %w", err)
			}
			if client.Token, err = mint(cfg, claims, 24*time.Hour); err != nil {
				return err
			}
			host, port, _ := net.SplitHostPort(cfg.Listen)
			address = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
		}
		client.URL = cmp.Or(client.URL, os.Getenv("PARLEY_URL"), "http://"+address)
		return client.Run(command.Context(), command.InOrStdin(), command.OutOrStdout())
	}
	return command
}
