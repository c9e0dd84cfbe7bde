package view

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/nostranchor/nostr-anchor/relay"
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
	if act := act(r); act != "" {
		notes = append(notes, act)
	}
	if r.Error != nil {
		notes = append(notes, r.Error.Message)
	}
	line("%-8s  %s  %s  %s", r.State, r.AnchorID, r.Source, strings.Join(notes, "; "))
}

// ListedRecord prints a record as one line of a list of anchors.
func ListedRecord(r record.Record) { line("%s", Listing(r)) }

// Listing returns the line that [ListedRecord] prints.
func Listing(r record.Record) string {
	var name string
	switch {
	case r.Claim != nil && r.Claim.Series != "":
		name = fmt.Sprintf("%s at %d", r.Claim.Series, r.Claim.Passport.LeafCount)
	case r.Claim != nil:
		name = r.Claim.Scope
	case r.Request != nil:
		name = r.Request.Scope
	}
	return fmt.Sprintf("%s  %-10s  %s  %s  %s", r.AnchorID, r.State, moment(r.At), r.Source, name)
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
		if membership(r.Batch); r.Event != nil {
			event(r.Event)
		}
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
	if r.AwaitsTimestamp() {
		field("time-stamp", "awaited")
	} else if r.Timestamp != nil && r.Timestamp.Event != nil {
		field("time-stamp", moment(r.Timestamp.Time)+" (the authority's word), in event "+r.Timestamp.Event.ID)
	}
	field("bitcoin", bitcoinProof(r))
	if r.Successor != nil {
		field("successor", r.Successor.String())
	}
	field("note", act(r))
	if c := r.Cancellation; c != nil {
		field("reason", c.Reason)
		if c.Drain != nil {
			field("has it", strings.Join(c.Drain.Has, " "))
			field("may have it", strings.Join(c.Drain.MayHave, " "))
		}
	}
	if r.Policy != nil {
		field("relays", progress(r))
	}
	for _, known := range r.Relays {
		field("  "+string(known.Status), standing(r, known))
	}
}

// bitcoinProof says how far the anchor's proof has come, if it is to have one.
func bitcoinProof(r record.Record) string {
	switch {
	case r.OTS == nil:
		return ""
	case r.OTS.Event != nil:
		return fmt.Sprintf("block %d (a calendar's word), in event %s", r.OTS.Height, r.OTS.Event.ID)
	case r.OTS.Pending != nil:
		return "pending since " + moment(r.OTS.SubmittedAt)
	default:
		return "no calendar has been given it"
	}
}

// act says what was done to the anchor, beyond what its relays did.
func act(r record.Record) string {
	switch {
	case r.Done != nil && r.Done.Skipped:
		return fmt.Sprintf("execution %q is done, and chose not to act", r.Done.ExecutionID)
	case r.Done != nil:
		return fmt.Sprintf("execution %q is done", r.Done.ExecutionID)
	case r.Use != nil && r.Use.Redeemed:
		return fmt.Sprintf("token redeemed by execution %q", r.Use.ExecutionID)
	case r.Use != nil:
		return fmt.Sprintf("token issued for execution %q", r.Use.ExecutionID)
	case r.Cancellation != nil && r.Cancellation.Drain != nil:
		return fmt.Sprintf("drain outcome %s; nothing was recalled", r.Cancellation.Drain.Outcome)
	}
	return ""
}

func standing(r record.Record, known record.Relay) string {
	about := known.URL
	if known.Local {
		about += " (the daemon's own; no outside witness)"
	}
	if r.Policy != nil && !r.Policy.Names(known.URL) {
		about += " (no longer in the policy)"
	}
	if known.TimestampStatus == record.Refused {
		about += " (it refused the time-stamp)"
	}
	if known.OTSStatus == record.Refused {
		about += " (it refused the Bitcoin proof)"
	}
	if known.Message != "" {
		about += fmt.Sprintf(" said %q", known.Message)
	}
	if known.Status == record.Refused && relay.TooOld(known.Message) {
		about += "; only a claim that supersedes this one (submit --supersedes) can reach it"
	}
	return about
}
