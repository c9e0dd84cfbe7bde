package view

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// RecordLine prints a record on one line.
func RecordLine(r record.Record) {
	var notes []string
	if r.Policy != nil {
		notes = append(notes, progress(r))
	}
	if r.FirstComplete {
		notes = append(notes, "first complete")
	}
	if r.Error != nil {
		notes = append(notes, r.Error.Message)
	}
	line("%-8s  %s  %s  %s", r.State, r.AnchorID, r.Source, strings.Join(notes, "; "))
}

func progress(r record.Record) string {
	done := "served"
	if r.Policy.Require == record.RequireAck {
		done = "acknowledged"
	}
	return fmt.Sprintf("%s by %d of %d, quorum %d", done, r.Policy.Count(r.Relays), r.Policy.Independent(), r.Policy.Quorum)
}

// Record prints a record in full.
func Record(r record.Record) {
	line("%s %s", r.State, r.AnchorID)
	if r.Claim != nil {
		claim(r.Claim)
		field("on behalf of", r.OnBehalfOf)
		event(r.Event)
	} else if echo := r.Request; echo != nil {
		field("root", echo.Root)
		field("source", string(r.Source))
		field("scope", echo.Scope)
		if echo.Index != nil {
			field("index", strconv.Itoa(*echo.Index))
		}
	}
	field("revision", fmt.Sprintf("%d, recorded at %s", r.Revision, moment(r.At)))
	if r.Error != nil {
		field("error", fmt.Sprintf("%s: %s", r.Error.Code, r.Error.Message))
	}
	if r.Policy != nil {
		field("relays", progress(r))
	}
	for _, relay := range r.Relays {
		about := relay.URL
		if relay.Local {
			about += " (the daemon's own; no outside witness)"
		}
		if relay.Message != "" {
			about += fmt.Sprintf(" said %q", relay.Message)
		}
		field("  "+string(relay.Status), about)
	}
}
