package lifecycle

import "github.com/nostranchor/nostr-anchor/witness/record"

// These are the rules for acting once for a scope. They need no walk along a line of
// successors: every predecessor has a successor noted on it, so no line joins two live
// anchors.

// Live reports whether an anchor still stands for its scope: it was neither cancelled,
// displaced nor superseded. One that is not live never becomes so again.
func Live(r record.Record) bool { return r.Claim != nil && r.Successor == nil && !Ended(r) }

// IsRival reports whether other is live, and contests r.
func IsRival(other, r record.Record) bool { return Live(other) && r.Claim.Contests(*other.Claim) }

// Duplicates reports whether r repeats the root of an earlier, live anchor of its scope.
func Duplicates(r, earlier record.Record) bool {
	return Live(earlier) && earlier.Source == r.Source && earlier.Claim.Scope == r.Claim.Scope && earlier.Claim.Root == r.Claim.Root
}

// Superseded is the refusal for an anchor that has a successor.
func Superseded(r record.Record) *record.Error {
	return record.Errorf(record.CodeSuperseded, "the anchor has the successor %s, and no longer stands for its scope", r.Successor)
}

// Rival is the refusal for an anchor that has a rival. It names no other source's anchor.
func Rival(r, rival record.Record) *record.Error {
	if rival.Source != r.Source {
		return record.Errorf(record.CodeRival, "the anchor has a rival from a source whose name differs only in letter case; ask the operator")
	}
	return record.Errorf(record.CodeRival, "the anchor has the rival %s; supersede or cancel the one that is wrong", rival.AnchorID)
}

// Duplicate is the refusal for an anchor that repeats an earlier one.
func Duplicate(earlier record.Record) *record.Error {
	return record.Errorf(record.CodeDuplicate, "the earlier anchor %s has the same scope and root; act on that one", earlier.AnchorID)
}
