package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

func otsCommand() *cobra.Command {
	var flags queryFlags
	var out string
	cmd := &cobra.Command{
		Use:   "ots TARGET --out FILE",
		Short: "Write out an anchor's Bitcoin proof, for other OpenTimestamps software",
		Long: `Find an anchor as witness check does, and write two files. FILE gets the 96 bytes
that were stamped: the event's id, and then its signature. FILE.ots gets the proof.

This verifies nothing. Use witness check for that, or give both files to other software.

Exit codes: 0 the proof names a block; 2 bad usage or unreadable input; 3 the proof
is pending, or none was found.`,
		Example: `  witness ots 7c4817ca… --policy policy.toml --out anchor
  witness ots bundle.json --offline --policy policy.toml --out anchor`,
		RunE: func(cmd *cobra.Command, args []string) error {
			messageFile := strings.TrimSuffix(out, ".ots")
			if messageFile == "" || messageFile == "-" {
				return errors.New("name the file with --out, since two are written")
			}
			proofFile := messageFile + ".ots"
			q, err := flags.query(cmd, args)
			if err = cmp.Or(err, cli.Vacant(messageFile), cli.Vacant(proofFile)); err != nil {
				return err
			}
			report, err := witness.Check(cmd.Context(), q)
			if err != nil {
				return err
			}
			return saveProof(report, messageFile, proofFile)
		},
	}
	flags.register(cmd, false)
	cmd.Flags().StringVarP(&out, "out", "o", "", "new `FILE` for the stamped bytes; the proof goes to FILE.ots")
	return cmd
}

func saveProof(report *witness.Report, messageFile, proofFile string) error {
	if report.Event == nil {
		return cli.Unsettled(fmt.Errorf("nothing was written: %s", report.Findings[witness.Signature].Detail))
	}
	proof := report.BitcoinProof()
	if proof == nil {
		return cli.Unsettled(errors.New("nothing was written: no Bitcoin proof of this anchor was found; one takes some hours"))
	}
	message, err := stamp.Message(report.Event)
	if err != nil {
		return err
	}
	if err := cmp.Or(cli.Save(messageFile, message), cli.Save(proofFile, proof.Bytes())); err != nil {
		return err
	}
	blocks := proof.Blocks()
	if len(blocks) == 0 {
		return cli.Unsettled(fmt.Errorf("wrote %s and %s, but the proof is pending, and leads to no block yet", messageFile, proofFile))
	}
	cli.Stdout.Line("wrote %s and %s; the proof names block %d", messageFile, proofFile, blocks[0].Height)
	return nil
}
