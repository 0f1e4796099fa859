package main

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed starter.yaml
var starter string

func initCommand() *cobra.Command {
	command := &cobra.Command{Use: "init", Short: "Write a starter config with a fresh secret", Args: cobra.NoArgs}
	path := configFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		file, err := os.OpenFile(*path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s already exists, and was left as it is", *path)
		}
		if err != nil {
			return err
		}
		_, err = file.WriteString(strings.Replace(starter, "FRESH_SECRET", rand.Text()+rand.Text(), 1))
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		_, err = fmt.Fprintf(command.OutOrStdout(), "Wrote %s. Set OPENAI_API_KEY or edit the model, then run `parley check` and `parley serve`.\n", *path)
		return err
	}
	return command
}
