package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/hangup"
)

func runCommand() *cobra.Command {
	var config, levelName string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon",
		Long: `Run the daemon until SIGTERM or SIGINT. It logs to standard error. SIGHUP makes
it read the relays, the quorum, and the HTTP API's clients and certificate again.
Each key of the configuration can also come from a variable, such as
ANCHORD_NATS_URL for nats.url.

With no configuration it makes a key, embeds a NATS server, and runs a relay of
its own, all on loopback. That relay is no outside witness.`,
		Example: "  anchord run --config /etc/anchord/anchord.toml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var level slog.Level
			if level.UnmarshalText([]byte(levelName)) != nil {
				return fmt.Errorf("--log-level: %q is not debug, info, warn or error", levelName)
			}
			opts := daemonOptions(config, level)
			if opts.ConfigFile == "" {
				// Started in the wrong folder, it would otherwise sign with another key unnoticed.
				opts.Logger.Warn("this folder has no " + defaultConfig + ", so only the defaults and any ANCHORD_* variables apply")
			}
			opts.Reload = hangup.Signals()
			return daemonError(anchord.Run(cli.UntilSignal(cmd.Context()), opts))
		},
	}
	cmd.Flags().StringVar(&config, "config", "", configUsage)
	cmd.Flags().StringVar(&levelName, "log-level", "info", "least `LEVEL` to log: debug, info, warn or error")
	return cmd
}

func daemonError(err error) error {
	if errors.Is(err, anchord.ErrConfig) || errors.Is(err, anchord.ErrBackup) {
		return err
	}
	return cli.Failed(err)
}
