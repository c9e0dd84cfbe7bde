package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

func trailCommand() *cobra.Command {
	var (
		trust  trustFlags
		series string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "trail FILE [--relay URL --signer KEY]",
		Short: "Audit a journal that anchord exported",
		Long: `Check each anchor's chain of records and the evidence that they cite, and name
the first record that does not fit. Report any rivals among its anchors. FILE may
be "-".

With relays and a signer, also hold the journal to the checkpoints that the
daemon anchored, which shows a record that was rewritten or removed, and look for
deletion requests and for anchors that the journal lacks.`,
		Example: `  witness trail journal.jsonl --policy policy.toml
  anchord export | witness trail -`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var q witness.Query
			if err := trust.apply(&q); err != nil {
				return err
			}
			audit, err := cli.Read(args[0], trail.Audit)
			if err != nil {
				return err
			}
			report, err := audit.Report(cmd.Context(), q, series)
			if err != nil {
				return err
			}
			if !asJSON {
				view.Trail(report)
			} else if err := cli.JSON(report); err != nil {
				return err
			}
			return trailVerdict(report)
		},
	}
	trust.register(cmd)
	f := cmd.Flags()
	f.IntVar(&trust.quorum, "quorum", 0, "`N` relays must serve a checkpoint (default a majority)")
	f.StringVar(&series, "series", "", "keep to the checkpoints of the series `NAME`")
	f.BoolVar(&asJSON, "json", false, "print the report as JSON")
	_ = f.MarkHidden("source") // checkpoints have one source
	return cmd
}

func trailVerdict(r *trail.Report) error {
	if failed := view.WithStatus(witness.Fail, r.Findings, trail.Questions()); len(failed) > 0 {
		return cli.Failed(fmt.Errorf("failed: %s", view.Names(failed)))
	}
	if open := view.WithStatus(witness.Unknown, r.Findings, trail.Questions()); len(open) > 0 {
		return cli.Unsettled(fmt.Errorf("not settled: %s", view.Names(open)))
	}
	return nil
}
