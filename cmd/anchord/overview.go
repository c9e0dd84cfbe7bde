package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func (f clientFlags) printOverview(ctx context.Context, c *client.Client) error {
	o, err := c.Overview(ctx)
	if err != nil {
		return callError(err)
	}
	if f.json {
		err = cli.JSONLine(o)
	} else {
		printOverview(o)
	}
	if err == nil && o.Journal.Loss != "" {
		return cli.Failed(fmt.Errorf("%s. %s", o.Journal.Loss, o.Journal.Advice()))
	}
	return err
}

func printOverview(o client.Overview) {
	if o.Rebuild != nil {
		cli.Stderr.Line("The index is being built, and has read %s. The rest are not counted or listed yet.", o.Rebuild)
	} else if o.Behind {
		cli.Stderr.Line("The index is still reading the journal, so the newest records are not counted or listed yet.")
	}
	var counts []string
	for _, state := range record.States() {
		if n := o.States[state]; n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", state))
		}
	}
	line := cli.Stdout.Line
	// An older daemon lists no problems, so their absence is not called well.
	if urgency, verdict := o.Verdict(); urgency != "" {
		line("%s.", verdict)
	}
	line("%s", strings.Join(append(counts, fmt.Sprint(o.Queued, " queued")), ", "))
	line("%s", o.Meaning())
	printProblems(o)
	printRemoteSigner(o)
	line("")
	line("Relays (quorum %d, require %s, signer %s)", o.Quorum, o.Require, o.Signer)
	for i, r := range o.Relays {
		word, url := "down", r.URL
		if r.Connected {
			word = cmp.Or(string(r.Condition), "connected") // an older daemon gives none
		}
		if r.Local {
			url += " (the daemon's own; no outside witness)"
		}
		cli.Stdout.Toned(view.Tone(word), word, "  %-2d %-11s %s  owed %d  %s", i+1, word, url, r.Backlog, r.Trouble)
	}
	printAttesters(o)
	printActing(o)
	printSubscribers(o)
	printGrid(o, "Unfinished, oldest first", o.Unfinished)
	printGrid(o, "Recent", o.Recent)
}

func printProblems(o client.Overview) {
	for _, p := range o.Problems {
		var since string
		if !p.Since.IsZero() {
			since = fmt.Sprintf(" (since %s ago)", o.Age(p.Since))
		}
		cli.Stdout.Line("")
		cli.Stdout.Toned(view.Tone(p.Urgency), string(p.Urgency), "%-4s  %s%s", p.Urgency, p.What, since)
		if p.Detail != "" {
			cli.Stdout.Line("      %s", p.Detail)
		}
		cli.Stdout.Line("      %s", strings.TrimSpace(p.Advice+" "+p.Command))
	}
}

func printAttesters(o client.Overview) {
	if len(o.Attesters) == 0 {
		return
	}
	cli.Stdout.Line("")
	cli.Stdout.Line("Time-stamps")
	for _, a := range o.Attesters {
		waiting := describeWait(o, a.Waiting, a.WaitingSince)
		if a.Bitcoin == nil {
			cli.Stdout.Line("  %s  %s  %s", a.URL, waiting, a.Trouble)
			continue
		}
		cli.Stdout.Line("  Bitcoin, for a calendar  %s  %s", waiting, a.Trouble)
		cli.Stdout.Line("  Bitcoin, for a block     %s", describeWait(o, a.Bitcoin.Pending, a.Bitcoin.PendingSince))
		for _, c := range a.Bitcoin.Calendars {
			cli.Stdout.Line("    %s  %s", c.URL, cmp.Or(c.Trouble, "no failure"))
		}
		if a.Bitcoin.NotAllowed != "" {
			cli.Stdout.Line("    %s  a proof names it, and it is not allowed; see ots.upgrade_from", a.Bitcoin.NotAllowed)
		}
	}
}

func describeWait(o client.Overview, anchors int, since time.Time) string {
	if anchors == 0 {
		return "none waiting"
	}
	return fmt.Sprintf("%d waiting, the oldest for %s", anchors, o.Age(since))
}

// printGrid gives the relays' statuses in the order in which they were listed.
func printGrid(o client.Overview, title string, rows []client.Row) {
	if len(rows) == 0 {
		return
	}
	cli.Stdout.Line("")
	cli.Stdout.Line("%s", title)
	for _, row := range rows {
		cli.Stdout.Toned(view.Tone(row.State), string(row.State), "  %-10s %s  %s ago", row.State, row.AnchorID, o.Age(row.At))
		var cells strings.Builder
		for i, r := range o.Relays {
			fmt.Fprintf(&cells, "%d:%-8s", i+1, cmp.Or(row.Relays[r.URL], "-"))
		}
		cli.Stdout.Line("  %-10s %s %s %s", "", &cells, row.Source, row.Scope)
		if row.Why != "" {
			cli.Stdout.Line("  %-10s %s", "", row.Why)
		}
		if row.Stuck {
			cli.Stdout.Line("  %-10s %s %s", "", row.Advice, row.Command)
		}
	}
}
