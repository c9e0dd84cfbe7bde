package main

import (
	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

func keyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "key FILE",
		Short:   "Print the public key of a key file, making the file if there is none",
		Example: "  witness key auditor.key",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			key, created, err := keyfile.ReadOrCreate(args[0])
			if err != nil {
				return err
			}
			if created {
				cli.Stderr.Line("Wrote a new secret key to %s. Its public key is:", args[0])
			}
			cli.Stdout.Line("%s", key)
			return nil
		},
	}
}
