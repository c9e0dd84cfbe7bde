package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func retryCommand() *cobra.Command {
	var (
		flags    clientFlags
		all      bool
		backfill string
	)
	cmd := &cobra.Command{
		Use:   "retry ID|--all|--backfill URL",
		Short: "Reopen refusals, or back-fill a relay",
		Long: `Reopen an anchor's refusals once their cause is fixed, and put it under the
daemon's present relays and quorum. The stored event is sent again; earlier
records keep the policy that they had.

--all does so for every anchor that is not complete or has a refusal.
--backfill has every anchor sent to a relay that you added, at that relay's
pace, and changes no quorum.`,
		Example: `  anchord retry 5a00bbd7…
  anchord retry --backfill wss://new.example`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			switch {
			case len(args) == 1 && !all && backfill == "":
				return flags.actOn(ctx, args[0], func(c *client.Client, id anchor.ID) (client.Record, error) { return c.Retry(ctx, id) })
			case len(args) > 0 || all == (backfill != ""):
				return errors.New("give one anchor id, or --all, or --backfill")
			case all:
				return flags.with(func(c *client.Client) error { return flags.printChanged(c.RetryAll(ctx)) })
			}
			url, err := relay.ParseURL(backfill)
			if err != nil {
				return fmt.Errorf("--backfill: %w", err)
			}
			return flags.with(func(c *client.Client) error { return flags.printChanged(c.Backfill(ctx, url)) })
		},
	}
	flags.registerForOperator(cmd)
	cmd.Flags().BoolVar(&all, "all", false, "retry every anchor that is not complete or has a refusal")
	cmd.Flags().StringVar(&backfill, "backfill", "", "send every anchor to the configured relay at `URL`")
	return cmd
}

func (f clientFlags) printChanged(changed int, err error) error {
	switch {
	case err != nil:
		return callError(err)
	case f.json:
		cli.Stdout.Line(`{"changed":%d}`, changed)
	default:
		cli.Stdout.Line("Anchors reopened: %d", changed)
	}
	return nil
}
