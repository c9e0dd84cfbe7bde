package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// actOn runs a call about the anchor that arg names, and prints its record.
func (f clientFlags) actOn(ctx context.Context, arg string, call func(*client.Client, anchor.ID) (client.Record, error)) error {
	return f.withAnchor(ctx, arg, func(c *client.Client, id anchor.ID) error {
		r, err := call(c, id)
		if err == nil {
			f.print(r, view.Record)
		}
		return err
	})
}

// withAnchor gives a failure of use its exit code.
func (f clientFlags) withAnchor(ctx context.Context, arg string, use func(*client.Client, anchor.ID) error) error {
	prefix, err := digest.ParsePrefix(arg)
	if err != nil {
		return fmt.Errorf("not an anchor id: %w", err)
	}
	return f.with(func(c *client.Client) error {
		id, err := resolveID(ctx, c, prefix)
		if err != nil {
			return err
		}
		return callError(use(c, id))
	})
}

func oneAnchor(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one anchor id; see %s --help", cmd.CommandPath())
	}
	return nil
}

func cancelCommand() *cobra.Command {
	var (
		flags  clientFlags
		reason string
	)
	cmd := &cobra.Command{
		Use:   "cancel ID",
		Short: "Stop sending an anchor that is not complete",
		Long: `Stop sending an anchor that is pending or partial. The daemon waits briefly for
answers to what has left, asks the relays once more, and records which of them
have or may have the event. Nothing is recalled, and a cancellation is final.`,
		Example: `  anchord cancel 5a00bbd7… --reason "built from the wrong run"`,
		Args:    oneAnchor,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.actOn(cmd.Context(), args[0], func(c *client.Client, id anchor.ID) (client.Record, error) {
				return c.Cancel(cmd.Context(), id, reason)
			})
		},
	}
	flags.registerForOperator(cmd)
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` kept in the record and never sent to a relay")
	return cmd
}

func retireCommand() *cobra.Command {
	var flags clientFlags
	cmd := &cobra.Command{
		Use:   "retire ID",
		Short: "End an anchor whose successor is complete",
		Long: `End the transition from a complete anchor to its complete successor. The old
anchor stays readable and its event stays on relays, but the daemon no longer
looks after it, and it authorises nothing.`,
		Example: "  anchord retire 5a00bbd7…",
		Args:    oneAnchor,
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.actOn(cmd.Context(), args[0], func(c *client.Client, id anchor.ID) (client.Record, error) { return c.Retire(cmd.Context(), id) })
		},
	}
	flags.registerForOperator(cmd)
	return cmd
}
