// Package view writes reports and records for people to read.
package view

import (
	"fmt"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

var line = cli.Stdout.Line

// field prints a labelled value, unless it is empty.
func field(label, value string) {
	if value != "" {
		line("  %-12s %s", label, value)
	}
}

func moment(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func claim(c *anchor.Claim) {
	field("root", c.Root.String())
	field("source", string(c.Source))
	field("scope", c.Scope)
	field("series", c.Series)
	if c.Supersedes != nil {
		field("supersedes", c.Supersedes.String())
	}
	field("passport", c.Passport.Summary())
}

func membership(m *record.Membership) {
	if m != nil {
		field("batch", fmt.Sprintf("%s, as member %d of %d", m.AnchorID, m.Index+1, m.LeafCount))
	}
}

func event(ev *nostr.Event) {
	field("event", ev.ID)
	field("signer", ev.PubKey)
	field("created_at", moment(ev.CreatedAt.Time())+" (the signer's claim)")
}
