package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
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
has it, newest first. The first few digits of an id or a root are enough, and an
event's id works too. If they fit several anchors, each gets one line. The exit
code is 0 if there is any, whatever its state, and 1 if there is none.`,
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
				var err error
				if search.Prefix, err = digest.ParsePrefix(targets[0]); err != nil {
					return fmt.Errorf("not an anchor id or a root (for a scope, use --scope): %w", err)
				}
			}
			return flags.with(func(c *client.Client) error {
				records, err := lookUp(cmd.Context(), c, search, root != "")
				if err != nil {
					return callError(err)
				}
				if len(records) == 0 {
					return cli.Failed(errors.New("the daemon has no such anchor"))
				}
				flags.printFound(records, search.Prefix)
				warnOfRivals(cmd.Context(), c, records)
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

func lookUp(ctx context.Context, c *client.Client, search client.Search, onlyRoots bool) ([]client.Record, error) {
	// A whole id or root is asked for by the calls that a daemon of any release answers.
	if whole, ok := search.Prefix.Whole(); ok {
		if !onlyRoots {
			r, err := c.Status(ctx, anchor.ID(whole))
			if err != nil && !errors.Is(err, client.ErrNotFound) {
				return nil, err
			}
			if err == nil && (search.Source == "" || search.Source == r.Source) {
				return []client.Record{r}, nil
			}
		}
		records, err := find(ctx, c, client.Search{Root: &whole, Source: search.Source})
		if err != nil || len(records) > 0 || onlyRoots {
			return records, err
		}
	}
	records, err := find(ctx, c, search)
	if onlyRoots {
		records = slices.DeleteFunc(records, func(r client.Record) bool { return !search.Prefix.Matches(rootOf(r)) })
	}
	return records, err
}

func find(ctx context.Context, c *client.Client, search client.Search) ([]client.Record, error) {
	records, more, err := c.Find(ctx, search)
	if more {
		cli.Stderr.Line("Only the newest %d are shown; --source narrows them.", len(records))
	}
	return records, err
}

// rootOf returns zeros for a rejection whose root could not be read.
func rootOf(r client.Record) (root digest.Digest) {
	if r.Claim != nil {
		return r.Claim.Root
	}
	if r.Request != nil {
		root, _ = digest.Parse(r.Request.Root)
	}
	return root
}

// printFound gives each anchor only a line if a shortened id or root fits several.
func (f clientFlags) printFound(records []client.Record, prefix digest.Prefix) {
	if _, whole := prefix.Whole(); whole || prefix == "" || len(records) == 1 {
		f.printInFull(records)
		return
	}
	cli.Stderr.Line("%s fits %d anchors. To see one in full, give its id.", prefix, len(records))
	for _, r := range records {
		f.print(r, view.ListedRecord)
	}
}
