package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
)

func initCommand() *cobra.Command {
	var (
		config string
		relays []string
	)
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a configuration and a signing key",
		Long: `Write a configuration, and a signing key beside it in anchord.key. Nothing is
overwritten. The public key, which auditors need, is printed alone on standard
output.`,
		Example: "  anchord init --relay wss://a.example --relay wss://b.example",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			signer, err := anchord.Init(config, relays)
			if err != nil {
				return daemonError(err)
			}
			cli.Stderr.Line("Wrote %s. Keep a copy of %s, and keep it secret.", config, filepath.Join(filepath.Dir(config), "anchord.key"))
			if len(relays) == 0 {
				cli.Stderr.Line("No relay is listed, so the daemon will run its own, which is no outside witness.")
			}
			cli.Stderr.Line("No time-stamp authority is set. Set tsa.url before you anchor, since that evidence of time cannot be added afterwards.")
			cli.Stderr.Line("Start with `anchord run --config %s`. Auditors need this public key:", config)
			cli.Stdout.Line("%s", signer)
			return nil
		},
	}
	cmd.Flags().StringVar(&config, "config", defaultConfig, "`FILE` to write")
	cmd.Flags().Var((*cli.List)(&relays), "relay", "`URL` of a relay to publish to; repeat for more")
	return cmd
}
