package main

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/watch"
)

func watchCommand() *cobra.Command {
	var trust trustFlags
	var secret secretKey
	var opts watch.Options
	cmd := &cobra.Command{
		Use:   "watch --dir DIR --relay URL --signer KEY",
		Short: "Follow signers on relays, keep their anchors, and sign when each was seen",
		Long: `Follow signers on relays, keep a copy of every anchor, and publish signed
observations of when each relay served it. Auditors who trust this watcher's key
get an independent bound on time from them.

Rival roots, forked logs, deletion requests, vanished events and backdating are
reported on standard output as JSON Lines. It runs until SIGINT or SIGTERM.`,
		Example: "  witness watch --dir watch --relay wss://a.example --relay wss://b.example --signer npub1…",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var q witness.Query
			if err := trust.apply(&q); err != nil {
				return err
			}
			opts.Signers, opts.Relays = q.Named()
			opts.Policy = q.Policy
			switch {
			case len(opts.Signers) == 0 || len(opts.Relays) == 0:
				return errors.New("name at least one --signer and one --relay, or a --policy that does")
			case opts.Window <= 0 || opts.Rescan <= 0:
				return errors.New("--window and --rescan must be more than zero")
			case secret.file != "":
				opts.Key, err = secret.open()
			default:
				if err = os.MkdirAll(opts.Dir, 0o755); err == nil {
					secret.file = filepath.Join(opts.Dir, "key")
					opts.Key, _, err = secret.openOrCreate()
				}
			}
			if err != nil {
				return err
			}
			opts.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
			// An alert that cannot be printed is still in the archive.
			opts.Alert = func(a watch.Alert) { _ = cli.JSONLine(a) }
			return cli.Failed(watch.Run(cli.UntilSignal(cmd.Context()), opts))
		},
	}
	trust.registerNames(cmd)
	f := cmd.Flags()
	f.StringVar(&opts.Dir, "dir", "", "`DIR` for the archive")
	secret.addPassphraseFlag(cmd)
	f.StringVar(&secret.file, "key", "", "`FILE` that holds the watcher's secret key (default DIR/key, which is made)")
	f.DurationVar(&opts.Window, "window", watch.DefaultWindow, "how long to gather sightings into one observation")
	f.DurationVar(&opts.Rescan, "rescan", watch.DefaultRescan, "how often to read each relay to the end")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return cmd
}
