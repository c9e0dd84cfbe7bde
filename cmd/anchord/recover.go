package main

import (
	"errors"
	"log/slog"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
)

func recoverCommand() *cobra.Command {
	var config string
	var acceptLoss bool
	cmd := &cobra.Command{
		Use:   "recover [BACKUP]",
		Short: "Mend a journal that has lost records",
		Long: `Mend a journal that has lost records. Stop every daemon first.

It joins the records that can still be read with those of BACKUP, a file that
"anchord export" wrote, and replaces the journal with the result. Records that
came after the back-up are kept, and so are queued requests.

If records would still be lost, it names them, changes nothing and exits 1. With
--accept-loss it goes on without them, and prints a new series of checkpoints.
A lost anchor then gets a second event if it is sent again, and a lost redemption
can be made once more.`,
		Example: "  anchord recover journal.jsonl\n  anchord recover journal.jsonl --accept-loss",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "") || slices.Contains(args, "-") {
				return errors.New("name the back-up's file, or leave it out")
			}
			opts := daemonOptions(config, slog.LevelWarn)
			recovery, err := anchord.Recover(cli.UntilSignal(cmd.Context()), opts, append(args, "")[0], acceptLoss)
			if err != nil {
				return daemonError(err)
			}
			printRecovery(recovery)
			return nil
		},
	}
	cmd.Flags().StringVar(&config, "config", "", configUsage)
	cmd.Flags().BoolVar(&acceptLoss, "accept-loss", false, "go on without the records that cannot be found")
	return cmd
}

func printRecovery(r anchord.Recovery) {
	line := cli.Stderr.Line
	switch {
	case !r.Damaged:
		line("No record is lost, so nothing was changed.")
		return
	case r.Lost == "":
		line("Every record was found. The journal has %d.", r.Records)
	default:
		line("Accepted: %s. %d records were kept.", r.Lost, r.Records)
	}
	line("What was read and what was written are in %s. Start the daemon, and take a new back-up.", r.Folder)
	if r.Series != "" {
		line("Tell your auditors of the loss, and that the journal's checkpoints go on in this series:")
		cli.Stdout.Line("%s", r.Series)
	}
}
