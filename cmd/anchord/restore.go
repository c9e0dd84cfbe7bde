package main

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
)

func restoreCommand() *cobra.Command {
	var config string
	cmd := &cobra.Command{
		Use:   "restore [FILE]",
		Short: "Load an exported journal, and begin a new series of checkpoints",
		Long: `Load what "anchord export" wrote into an empty journal, and begin a new series of
checkpoints. Without FILE, do only the latter, for a journal that you put back
by other means. Stop every daemon first.

What came after the back-up is forgotten: such a claim gets a second event if it
is sent again, and such a redemption can be made once more.`,
		Example: "  anchord restore journal.jsonl",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") || slices.Contains(args, "-") {
				return errors.New("name a file; it is read twice, to be audited before it is loaded")
			}
			opts := daemonOptions(config, slog.LevelWarn)
			series, records, err := anchord.Restore(cli.UntilSignal(cmd.Context()), opts, append(args, "")[0])
			if err != nil {
				return daemonError(err)
			}
			cli.Stderr.Line("The journal has %d records. If you go on with it, tell your auditors that its checkpoints go on in this series:", records)
			cli.Stdout.Line("%s", series)
			return nil
		},
	}
	cmd.Flags().StringVar(&config, "config", "", configUsage)
	return cmd
}
