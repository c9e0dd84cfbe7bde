package evidence

import (
	"slices"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
)

// A Query is the smallest thing that can be asked. It is a Nostr filter with at
// most one value in each place, so that it can be the key of a map. A field that
// is zero narrows nothing. Its JSON form is specified in docs/evidence.md.
type Query struct {
	// ID asks for one event. No other field is set with it.
	ID     string          `json:"id,omitzero"`
	Topic  Topic           `json:"topic,omitzero"`
	Author string          `json:"author,omitzero"`
	Tag    Tag             `json:"tag,omitzero"`
	Since  nostr.Timestamp `json:"since,omitzero"`
	Until  nostr.Timestamp `json:"until,omitzero"`
	// LeafCount keeps to the heads of one length, and those that cannot be read.
	LeafCount uint64 `json:"leaf_count,omitzero"`
	// OneIsEnough asks only whether there is any such event.
	OneIsEnough bool `json:"one_is_enough,omitzero"`
	// Batch keeps to the signings of one batch.
	Batch anchor.ID `json:"batch,omitzero"`
	// Unlisted lets an answer leave out the batches that the auditor's lists explain.
	// There may be very many, and no finding rests on them.
	Unlisted bool `json:"unlisted,omitzero"`
}

// ForRelay returns the query without what no relay can be asked.
func (q Query) ForRelay() Query {
	q.LeafCount = 0
	q.Batch = anchor.ID{}
	q.Unlisted = false
	return q
}

// A Tag is a tag's name and its first value, which is all that relays index.
type Tag [2]string

// NamesSeries reports whether the tag is one that [anchor.SeriesTag] makes.
func (t Tag) NamesSeries() bool { return t[0] == "i" && strings.HasPrefix(t[1], "series:") }

// A Topic stands for the kinds of event that are asked for together.
type Topic string

// The topics.
const (
	Anchors   Topic = "anchors"
	Deletions Topic = "deletions"
	Time      Topic = "time"   // all evidence of time
	Tokens    Topic = "tokens" // the evidence of time that counts whoever publishes it
)

var kinds = map[Topic][]int{
	Anchors:   {anchor.Kind},
	Deletions: {nostr.KindDeletion, anchor.KindVanish},
	Time:      {observation.Kind, stamp.Kind, ots.Kind},
	Tokens:    {stamp.Kind, ots.Kind},
}

// Kinds returns the topic's kinds of event. The caller must not change them.
func (t Topic) Kinds() []int { return kinds[t] }

// OpenToStrangers reports whether anyone can add events to the query's answer.
func (q Query) OpenToStrangers() bool { return q.ID == "" && q.Author == "" }

// Matches reports whether a complete answer would hold the event.
func (q Query) Matches(e *Event) bool {
	switch {
	case q.ID != "":
		return e.ID == q.ID
	case !slices.Contains(q.Topic.Kinds(), e.Kind):
		return false
	case q.Author != "" && e.PubKey != q.Author:
		return false
	case q.Since != 0 && e.CreatedAt < q.Since, q.Until != 0 && e.CreatedAt > q.Until:
		return false
	case q.LeafCount != 0 && e.Claim != nil && e.Claim.Passport.LeafCount != q.LeafCount:
		return false
	case q.Batch != anchor.ID{} && (e.AnchorID == nil || *e.AnchorID != q.Batch):
		return false
	default:
		return q.Tag == Tag{} || e.Tags.FindWithValue(q.Tag[0], q.Tag[1]) != nil
	}
}
