package main

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

type listFlags struct {
	clientFlags
	source, state, series, scope string
	since, until                 string
	count                        uint
	unfinished                   bool
}

func listCommand() *cobra.Command {
	var flags listFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List anchors, newest first",
		Long: `List the latest record of each anchor and rejection that fits, newest first.
The members of batches are listed too. Each line has the anchor's id, its state,
the time of its latest record, its source, and its scope or series.

--since and --until bound when the anchor was made. A time is RFC 3339, a date
(in UTC) or Unix seconds. The exit code is 0 even if nothing fits.`,
		Example: `  anchord list --source billing --since 2026-01-01 --until 2026-03-31
  anchord list --state failed --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			filter, err := flags.filter()
			if err != nil {
				return err
			}
			flags.confineTo(flags.source)
			return flags.with(func(c *client.Client) error { return flags.list(cmd.Context(), c, filter) })
		},
	}
	flags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.source, "source", "", "keep to the source `NAME`")
	f.StringVar(&flags.state, "state", "", "keep to one `STATE`: pending, partial, complete, failed, cancelling, cancelled, retired or rejected")
	f.StringVar(&flags.series, "series", "", "keep to the heads of the series `NAME`")
	f.StringVar(&flags.scope, "scope", "", "keep to the anchors whose scope is `TEXT`")
	f.StringVar(&flags.since, "since", "", "keep to anchors made at or after `TIME`")
	f.StringVar(&flags.until, "until", "", "keep to anchors made at or before `TIME`; a date includes its whole day")
	f.BoolVar(&flags.unfinished, "unfinished", false, "keep to anchors with an execution that is redeemed and not done, and name those")
	f.UintVar(&flags.count, "count", 0, "stop after `N` anchors")
	return cmd
}

func (f listFlags) filter() (client.Filter, error) {
	since, sinceErr := cli.Time("since", f.since, policy.ParseTime)
	until, untilErr := cli.Time("until", f.until, policy.ParseEnd)
	filter := client.Filter{Source: anchor.Source(f.source), Series: f.series, Scope: f.scope, Since: since, Until: until}
	if err := cmp.Or(sinceErr, untilErr); err != nil {
		return filter, err
	}
	if !until.IsZero() && until.Before(since) {
		return filter, errors.New("--until is earlier than --since")
	}
	if f.state != "" {
		states, err := cli.OneOf("state", []string{f.state}, record.States())
		if err != nil {
			return filter, err
		}
		filter.State = states[0]
	}
	return filter, nil
}

func (f listFlags) list(ctx context.Context, c *client.Client, filter client.Filter) error {
	var listed uint
	for l, err := range f.listing(ctx, c, filter) {
		if err != nil {
			return callError(err)
		}
		f.print(l.Record, func(r record.Record) {
			view.ListedRecord(r)
			for _, id := range l.ExecutionIDs {
				cli.Stdout.Line("  unfinished execution %s", id)
			}
		})
		listed++
		if listed == f.count || cli.Stdout.Err() != nil {
			break
		}
	}
	if listed == 0 {
		cli.Stderr.Line("No anchor fits.")
	}
	return nil
}

// listing names executions only with --unfinished.
func (f listFlags) listing(ctx context.Context, c *client.Client, filter client.Filter) iter.Seq2[client.Unfinished, error] {
	if f.unfinished {
		return c.ListUnfinished(ctx, filter)
	}
	return func(yield func(client.Unfinished, error) bool) {
		for r, err := range c.List(ctx, filter) {
			if !yield(client.Unfinished{Record: r}, err) {
				return
			}
		}
	}
}
