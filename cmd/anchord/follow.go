package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func followCommand() *cobra.Command {
	var (
		flags           clientFlags
		durable, source string
		states          []string
		count           uint
		createOnly      bool
	)
	cmd := &cobra.Command{
		Use:   "follow",
		Short: "Print each record as it is stored",
		Long: `Print each record as it is stored, until interrupted.

With --durable, the server keeps your place under that name: a new name starts
at the journal's beginning, and each later run resumes where the last stopped.`,
		Example: "  anchord follow --durable billing --state complete --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			opts := client.FollowOptions{Durable: durable, Source: anchor.Source(source), Ready: func() { cli.Stderr.Line("Following.") }}
			if opts.States, err = cli.OneOf("state", states, record.States()); err != nil {
				return err
			}
			if err := opts.Validate(); err != nil {
				return err
			}
			ctx, enough := context.WithCancel(cli.UntilSignal(cmd.Context()))
			defer enough()
			if createOnly && durable == "" {
				return errors.New("--create-only needs --durable")
			} else if createOnly {
				opts.Ready = enough
			}
			return flags.with(func(c *client.Client) error {
				var printed uint
				return cli.Failed(c.Follow(ctx, opts, func(r client.Record) error {
					flags.print(r, view.RecordLine)
					if printed++; printed == count {
						enough()
					}
					return cli.Stdout.Err() // a record that was not printed must come again
				}))
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&durable, "durable", "", "keep your place under `NAME`")
	cmd.Flags().StringVar(&source, "source", "", "keep to the source `NAME`")
	cmd.Flags().Var((*cli.List)(&states), "state", "keep to these `STATES`: pending, partial, complete, failed, cancelling, cancelled, retired, rejected")
	cmd.Flags().UintVar(&count, "count", 0, "stop after `N` records")
	cmd.Flags().BoolVar(&createOnly, "create-only", false, "make the durable name for a subscriber that may not, and print nothing")
	return cmd
}
