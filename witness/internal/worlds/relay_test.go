package worlds_test

import (
	"cmp"
	"slices"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// A fault is what is wrong with a relay.
type fault int

const (
	sound            fault = iota
	down                   // it refuses every request
	refusesDeletions       // it refuses to be asked for deletion requests
	refusesBatches         // it refuses to be asked for a source's anchors
	forges                 // it adds a forged event to every answer
	hidesScopes            // it says that it has nothing under any scope
)

// A relayModel is what one relay holds, and how it answers.
type relayModel struct {
	policy.Relay
	// runBy is who really runs it. The policy may spell that in other ways.
	runBy int
	fault fault
	// cap cuts its answers without a word. Zero means none.
	cap int
	// needsAuthors is set if it answers a filter that has only a tag with nothing.
	needsAuthors   bool
	obeysDeletions bool

	held []*fact
}

func (r *relayModel) take(f *fact) {
	f.sentTo = append(f.sentTo, r)
	r.held = append(r.held, f)
	if r.obeysDeletions {
		r.held = slices.DeleteFunc(r.held, func(other *fact) bool { return slices.Contains(f.deletes, other) && other.key == f.key })
	}
}

func (r *relayModel) refuses(f nostr.Filter) bool {
	switch r.fault {
	case refusesDeletions:
		return slices.Contains(f.Kinds, nostr.KindDeletion)
	case refusesBatches:
		return f.Tags["t"] != nil
	default:
		return r.fault == down
	}
}

// matching returns what the relay admits to having, newest first and before any cap.
func (r *relayModel) matching(f nostr.Filter) (events []*nostr.Event) {
	onlyATag := len(f.IDs)+len(f.Authors)+len(f.Kinds) == 0
	if r.needsAuthors && onlyATag || r.fault == hidesScopes && f.Tags["s"] != nil {
		return nil
	}
	for _, held := range r.held {
		if f.Matches(held.Event) {
			events = append(events, held.Event)
		}
	}
	slices.SortStableFunc(events, func(a, b *nostr.Event) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	return events
}
