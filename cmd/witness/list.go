package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

func listCommand() *cobra.Command {
	var trust trustFlags
	var since, until string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list --relay URL --signer KEY",
		Short: "List a signer's anchors, by source and period",
		Long: `List a signer's anchors, oldest first. The period is that of created_at, which
is the signer's claim. A time is RFC 3339, a date (in UTC) or Unix seconds.

With --claims, the members of batches are listed too. If a relay could not be read
to the end, a batch has no good claims list, or the signer has asked for a deletion,
what was found is still listed and the exit code is 3. The output can be given to
witness check --from, with the same --claims.`,
		Example: "  witness list --policy policy.toml --source billing --since 2026-01-01 --until 2026-03-31",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var q witness.Query
			start, startErr := cli.Time("since", since, policy.ParseTime)
			end, endErr := cli.Time("until", until, policy.ParseEnd)
			if err := cmp.Or(startErr, endErr, trust.apply(&q)); err != nil {
				return err
			}
			if !end.IsZero() && end.Before(start) {
				return errors.New("--until is earlier than --since")
			}
			if !cmd.Flags().Changed("timeout") {
				q.Timeout = 0 // a rate limit is then waited out for longer
			}
			listing, err := witness.List(cmd.Context(), q, start, end)
			if err != nil {
				return err
			}
			for _, a := range listing.Anchors {
				if !asJSON {
					view.Listed(a)
				} else if err := cli.JSONLine(a); err != nil {
					return err
				}
			}
			return listVerdict(listing)
		},
	}
	trust.register(cmd)
	trust.registerClaims(cmd)
	f := cmd.Flags()
	f.StringVar(&since, "since", "", "list anchors dated at or after `TIME`")
	f.StringVar(&until, "until", "", "list anchors dated at or before `TIME`; a date includes its whole day")
	f.BoolVar(&asJSON, "json", false, "print JSON Lines")
	return cmd
}

func listVerdict(l *witness.Listing) error {
	found := fmt.Sprintf("%d found", len(l.Anchors))
	if l.Untrusted > 0 {
		found += fmt.Sprintf(", and %d left out whose key your policy does not trust for their date or source", l.Untrusted)
	}
	if len(l.Sharded) > 0 {
		cli.Stderr.Line("%s: a crowded second was read by shard tag, which would not find an anchor whose signer left that tag off", strings.Join(l.Sharded, ", "))
	}
	if len(l.Gaps) == 0 {
		cli.Stderr.Line("%s; each relay was read to the end", found)
		return nil
	}
	// A batch or a deletion request is on most relays, and need be said only once.
	var reasons []string
	urls := map[string][]string{}
	for _, url := range slices.Sorted(maps.Keys(l.Gaps)) {
		reason := l.Gaps[url].Error()
		if urls[reason] == nil {
			reasons = append(reasons, reason)
		}
		urls[reason] = append(urls[reason], url)
	}
	var gaps []string
	for _, reason := range reasons {
		gaps = append(gaps, strings.Join(urls[reason], ", ")+": "+reason)
	}
	return cli.Unsettled(fmt.Errorf("%s, but the scan is incomplete: %s", found, strings.Join(gaps, "; ")))
}
