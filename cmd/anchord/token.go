package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

func tokenCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "token SOURCE",
		Short: "Make a client's token for the HTTP API",
		Long: `Make a bearer token with which one source can use the HTTP API.

The lines to add to the configuration are printed on standard output. They hold
only the token's hash. The token itself is shown once, on standard error, or
with --save is written to a new file that only you can read.

The daemon takes the token after a restart or a SIGHUP, provided that api.listen
is set. To revoke it, remove its lines and do the same.`,
		Example: "  anchord token ci --save ci.token >> anchord.toml",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			token, table, err := anchord.NewToken(args[0])
			if err != nil {
				return err
			}
			if err := handOver(token, file); err != nil {
				return err
			}
			// The blank line also ends a last line that has no newline.
			cli.Stdout.Line("")
			for line := range strings.Lines(table) {
				cli.Stdout.Line("%s", strings.TrimSpace(line))
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&file, "save", "", "write the token to `FILE`, and do not show it")
	return cmd
}

func handOver(token, file string) error {
	const next = "The daemon takes it once the [[api.clients]] table is in its configuration, api.listen is set, and it is restarted or reloaded."
	if file == "" || file == "-" {
		cli.Stderr.Line("Keep this token secret. It is stored nowhere, so it cannot be shown again:")
		cli.Stderr.Line("%s", token)
		cli.Stderr.Line(next)
		return nil
	}
	if err := cli.Vacant(file); err != nil {
		return err
	}
	if err := keyfile.Create(file, []byte(token+"\n")); err != nil {
		return cli.Failed(err)
	}
	cli.Stderr.Line("Wrote the token to %s. Keep it secret.", file)
	cli.Stderr.Line(next)
	return nil
}
