package main

import (
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
)

// printActing shows what keeps services from acting, or from having finished.
func printActing(o client.Overview) {
	line := cli.Stdout.Line
	if rivals := o.Acting.Contested; rivals.Count > 0 {
		line("")
		line("Scopes with rivals (%d): supersede or cancel the anchor that is wrong", rivals.Count)
		for _, s := range rivals.Some {
			line("  %s %s", s.Source, s.Name())
			for _, id := range s.Anchors {
				line("    %s", id)
			}
		}
	}
	if stranded := o.Acting.Stranded; stranded.Count > 0 {
		line("")
		line("Scopes with nothing to act on (%d): each waits for a new anchor", stranded.Count)
		for _, s := range stranded.Some {
			line("  %s %s", s.Source, s.Name())
		}
	}
	if unfinished := o.Acting.Unfinished(); unfinished.Count > 0 {
		line("")
		line("Executions that are redeemed and not done (%d): see anchord list --unfinished", unfinished.Count)
		for _, e := range unfinished.Oldest {
			line("  %s  %s ago", e.ID, o.Age(e.RedeemedAt))
			line("    %s  %s %s", e.AnchorID, e.Source, e.Scope)
		}
	}
}
