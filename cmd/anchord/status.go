package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

func statusCommand() *cobra.Command {
	var (
		flags               clientFlags
		root, scope, source string
	)
	cmd := &cobra.Command{
		Use:   "status [ID|ROOT]",
		Short: "Show an overview, or an anchor's latest record",
		Long: `Show the relays' health, the newest anchors, and what the unfinished wait for.

Given an anchor id, a root or a scope, show the latest record of each anchor that
has it, newest first. The exit code is then 0 if there is any, whatever its state,
and 1 if there is none.`,
		Example: `  anchord status
  anchord status 7c4817ca…
  anchord status --scope run/17 --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && root+scope+source == "" {
				if flags.tenant != "" {
					return errors.New("the overview shows every source, so it is for the operator; anchord list --tenant shows your own anchors")
				}
				return flags.with(func(c *client.Client) error { return flags.printOverview(cmd.Context(), c) })
			}
			targets := slices.DeleteFunc(append(args, root, scope), func(s string) bool { return s == "" })
			if len(targets) != 1 {
				return errors.New("give one anchor id or root, or --scope")
			}
			search := client.Search{Scope: scope, Source: anchor.Source(source)}
			if scope == "" {
				d, err := digest.ParseRoot(targets[0])
				if err != nil {
					return fmt.Errorf("not an anchor id or a root (for a scope, use --scope): %w", err)
				}
				search.Root = &d
			}
			return flags.with(func(c *client.Client) error {
				records, err := lookUp(cmd.Context(), c, search, root == "" && scope == "")
				if err != nil {
					return callError(err)
				}
				if len(records) == 0 {
					return cli.Failed(errors.New("the daemon has no such anchor"))
				}
				flags.printInFull(records)
				return nil
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&root, "root", "", "show the anchors of the root `HEX`")
	cmd.Flags().StringVar(&scope, "scope", "", "show the anchors whose scope is `TEXT`")
	cmd.Flags().StringVar(&source, "source", "", "keep to the source `NAME`")
	return cmd
}

func lookUp(ctx context.Context, c *client.Client, search client.Search, mayBeID bool) ([]client.Record, error) {
	if mayBeID {
		r, err := c.Status(ctx, anchor.ID(*search.Root))
		if err != nil && !errors.Is(err, client.ErrNotFound) {
			return nil, err
		}
		if err == nil && (search.Source == "" || search.Source == r.Source) {
			return []client.Record{r}, nil
		}
	}
	records, more, err := c.Find(ctx, search)
	if more {
		cli.Stderr.Line("Only the newest %d are shown; --source narrows them.", len(records))
	}
	return records, err
}
