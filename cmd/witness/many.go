package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
)

// checkMany prints a report for each target of a list, as JSON Lines.
func checkMany(cmd *cobra.Command, flags *queryFlags, from string) error {
	q, err := flags.base(cmd)
	if err != nil {
		return err
	}
	var numbers []int
	targets, err := cli.Read(from, func(r io.Reader) (targets []witness.Target, err error) {
		targets, numbers, err = witness.ReadTargets(r)
		return targets, err
	})
	if err != nil {
		return err
	}

	progress, done := cli.NewProgress(len(targets)), 0
	defer progress.Clear()
	lines := map[witness.Status][]int{}
	for report, err := range witness.CheckAll(cmd.Context(), q, targets) {
		if err != nil {
			return fmt.Errorf("%s: line %d: %w", from, numbers[done], err)
		}
		flags.applyRequire(report, q)
		outcome := report.Meets()
		lines[outcome] = append(lines[outcome], numbers[done])
		progress.Around(done+1, func() {
			err = cli.JSONLine(struct {
				Line int `json:"line"`
				*witness.Report
			}{numbers[done], report})
		})
		done++
		if err != nil {
			return err
		}
	}

	failed, open := lines[witness.Fail], lines[witness.Unknown]
	summary := fmt.Sprintf("of %d targets, %d met what you require, %d failed and %d were not settled", done, len(lines[witness.Pass]), len(failed), len(open))
	progress.Clear()
	switch {
	case len(failed) > 0:
		return cli.Failed(fmt.Errorf("%s; the first to fail is on line %d", summary, failed[0]))
	case len(open) > 0:
		return cli.Unsettled(fmt.Errorf("%s; the first is on line %d", summary, open[0]))
	default:
		cli.Stderr.Line("%s", summary)
		return nil
	}
}
