package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// resolveID returns the one anchor id that starts with the prefix. A whole id needs no
// call. If the choice is not clear, it lists what the prefix matches.
func resolveID(ctx context.Context, c *client.Client, prefix digest.Prefix) (anchor.ID, error) {
	if whole, ok := prefix.Whole(); ok {
		return anchor.ID(whole), nil
	}
	found, more, err := c.Find(ctx, client.Search{Prefix: prefix})
	if err != nil {
		return anchor.ID{}, callError(err)
	}
	// A root or an event may start so too. Many anchors can have one root, so only an id counts.
	byID := slices.DeleteFunc(slices.Clone(found), func(r client.Record) bool { return !prefix.Matches(digest.Digest(r.AnchorID)) })
	switch {
	case len(found) == 0:
		return anchor.ID{}, cli.Failed(fmt.Errorf("no anchor's id starts with %s", prefix))
	case len(byID) == 1 && !more:
		return byID[0].AnchorID, nil
	case len(byID) == 0:
		listMatches(found)
		return anchor.ID{}, fmt.Errorf("%s starts a root or an event's id, and not an anchor's id; give one of the ids above", prefix)
	}
	listMatches(byID)
	return anchor.ID{}, fmt.Errorf("%s fits more than one anchor, so nothing was done; give more of the id", prefix)
}

func listMatches(records []client.Record) {
	for _, r := range records {
		cli.Stderr.Line("%s", view.Listing(r.Record))
	}
}

// resolveSupersedes makes a shortened --supersedes whole, since the claim holds the id.
func (f *submitFlags) resolveSupersedes(ctx context.Context) error {
	if f.request.supersedes == "" {
		return nil
	}
	prefix, err := digest.ParsePrefix(f.request.supersedes)
	if err != nil {
		return fmt.Errorf("--supersedes: %w", err)
	}
	f.request.supersedes = string(prefix)
	if _, whole := prefix.Whole(); whole {
		return nil
	}
	return f.with(func(c *client.Client) error {
		id, err := resolveID(ctx, c, prefix)
		if errors.Is(err, client.ErrNoDaemon) {
			return fmt.Errorf("--supersedes: only the daemon can complete a shortened id, so give all of it: %w", err)
		} else if err != nil {
			return fmt.Errorf("--supersedes: %w", err)
		}
		f.request.supersedes = id.String()
		return nil
	})
}
