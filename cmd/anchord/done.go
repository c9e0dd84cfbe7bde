package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func doneCommand() *cobra.Command {
	var (
		flags     clientFlags
		execution string
	)
	cmd := &cobra.Command{
		Use:   "done ID --execution ID",
		Short: "Record that a redeemed execution's act has happened",
		Long: `Record that the act of an execution, which redeemed a token for this anchor, has
happened. Until then, "anchord list --unfinished" shows the anchor, and a service
that asks again is told to resume. It works in any state, and is safe to repeat.`,
		Example: "  anchord done 5a00bbd7… --execution payout/17",
		Args:    oneAnchor,
		RunE: func(cmd *cobra.Command, args []string) error {
			if execution == "" {
				return errors.New("name the act that has happened, with --execution")
			}
			return flags.actOn(cmd.Context(), args[0], func(c *client.Client, id anchor.ID) (client.Record, error) {
				return c.Done(cmd.Context(), id, execution)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&execution, "execution", "", "`ID` of the act that has happened")
	return cmd
}
