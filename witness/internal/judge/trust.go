package judge

import (
	"reflect"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Trust is a policy whose quorums are settled, arranged for looking up keys.
type Trust struct {
	*policy.Policy
	// keys are the signers' and watchers are the watchers', as events write them.
	keys, watchers []string
	// entries has each key's periods, and operators the name of whose it is.
	entries   map[string][]policy.Signer
	operators map[string]string
}

// NewTrust arranges a policy.
func NewTrust(p *policy.Policy) *Trust {
	t := &Trust{Policy: p, entries: map[string][]policy.Signer{}, operators: map[string]string{}}
	for _, s := range p.Signers {
		key := s.Key.String()
		if t.entries[key] == nil {
			first := slices.IndexFunc(p.Signers, func(other policy.Signer) bool { return policy.SameOperator(other.Operator, s.Operator) })
			t.operators[key] = p.Signers[first].Operator
			t.keys = append(t.keys, key)
		}
		t.entries[key] = append(t.entries[key], s)
	}
	for _, key := range p.Watchers {
		t.watchers = append(t.watchers, key.String())
	}
	return t
}

// Keys returns the signers' keys, as events write them. The caller must not change them.
func (t *Trust) Keys() []string { return t.keys }

// HasKey reports whether the key is a signer's, at any time and for any source.
func (t *Trust) HasKey(key string) bool { return t.entries[key] != nil }

// Operator returns whose key it is. A key that nobody named is its own operator.
func (t *Trust) Operator(key string) string {
	if operator, named := t.operators[key]; named {
		return operator
	}
	return key
}

// keysWith returns the key, and all others of its operator.
func (t *Trust) keysWith(key string) []string {
	if !t.HasKey(key) {
		return []string{key}
	}
	return slices.DeleteFunc(slices.Clone(t.keys), func(other string) bool { return t.operators[other] != t.operators[key] })
}

// A Standing is how far a signed event can be put down to the operator. Each is
// better than the one before it.
type Standing int

// The standings.
const (
	unnamedKey    Standing = iota
	outsidePeriod          // it is dated when its key was not trusted
	otherSource            // its key is not trusted for its source
	undated                // its key's period has ended, and nothing shows that it came before that
	datedInPeriod          // that period has ended, and independent evidence puts it inside
	currentKey
)

// Status returns the answer to "signer" for such an event.
func (s Standing) Status() Status {
	switch s {
	case currentKey, datedInPeriod:
		return Pass
	case undated:
		return Unknown
	default:
		return Fail
	}
}

// A Signed is what the rule on trusted keys needs of an event.
type Signed struct {
	Key  string
	Date time.Time
	// Source is the one that its key must be trusted for, from [SourceToTrust].
	Source anchor.Source
	// Bound, if set, returns when independent evidence shows that it existed, or
	// zero. It is called only for a key whose period has ended.
	Bound func() time.Time
}

// SourceToTrust returns the source that a policy must allow for a claim, or ""
// if there is none. The daemon's batches and checkpoints need not be listed, but
// no other claim gets by under their sources.
func SourceToTrust(c *anchor.Claim) anchor.Source {
	if c == nil {
		return ""
	}
	isBatch := c.Source == record.BatchSource && c.Series == ""
	if !isBatch && c.Source != record.JournalSource || c.Scope != "" {
		return c.Source
	}
	if own, err := record.DigestsPassport(c.Passport.LeafCount); err != nil || !reflect.DeepEqual(own, c.Passport) {
		return c.Source
	}
	return ""
}

// limitsSources reports whether the key is trusted only for certain sources.
func (t *Trust) limitsSources(key string) bool {
	return !slices.ContainsFunc(t.entries[key], func(entry policy.Signer) bool { return entry.Sources == nil })
}

// Standing is the one rule on whether a key is trusted for an event.
func (t *Trust) Standing(e Signed, now time.Time) Standing {
	best := unnamedKey
	for _, entry := range t.entries[e.Key] {
		best = max(best, standingUnder(entry, e, now))
	}
	return best
}

func standingUnder(entry policy.Signer, e Signed, now time.Time) Standing {
	switch {
	case !entry.Covers(e.Date) || now.Before(entry.NotBefore):
		return outsidePeriod
	case e.Source != "" && entry.Sources != nil && !slices.Contains(*entry.Sources, e.Source):
		return otherSource
	case entry.Covers(now):
		return currentKey
	case e.Bound == nil:
		return undated
	}
	// Whoever holds a key can write any date, so the date alone shows nothing.
	if bound := e.Bound(); !bound.IsZero() && entry.Covers(bound) {
		return datedInPeriod
	}
	return undated
}

func (s *search) standing(e *evidence.Event) Standing {
	bound := func() time.Time { return s.timeEvidence(e).bound.At }
	return s.trust.Standing(Signed{Key: e.PubKey, Date: e.Date(), Source: SourceToTrust(e.Claim), Bound: bound}, s.now)
}

// trusted reports whether the event can pass or fail a finding.
func (s *search) trusted(e *evidence.Event) bool { return s.standing(e).Status() == Pass }

// counts reports whether the event can at least leave a finding unknown.
func (s *search) counts(e *evidence.Event) bool { return s.standing(e).Status() != Fail }

// anchorsBy returns a query for each key's anchors that have the tag.
func anchorsBy(keys []string, tag nostr.Tag) (queries []evidence.Query) {
	for _, key := range keys {
		queries = append(queries, evidence.Query{Topic: evidence.Anchors, Author: key, Tag: evidence.Tag(tag)})
	}
	return queries
}

// anchorsInPeriod returns the queries for the anchors with the tag that could
// count for a key's operator. They keep to each key's period, so that a thief
// cannot fill their answers with later events.
func (s *search) anchorsInPeriod(key string, tag nostr.Tag) (queries []evidence.Query) {
	for _, key := range s.trust.keysWith(key) {
		for _, entry := range s.trust.entries[key] {
			if !s.now.Before(entry.NotBefore) {
				queries = append(queries, anchorsUnder(key, entry, tag))
			}
		}
	}
	return queries
}

func anchorsUnder(key string, entry policy.Signer, tag nostr.Tag) evidence.Query {
	return during(evidence.Query{Topic: evidence.Anchors, Author: key, Tag: evidence.Tag(tag)}, entry.NotBefore, entry.NotAfter)
}

// during narrows a query to a period. A zero time leaves that end as it is.
func during(q evidence.Query, since, until time.Time) evidence.Query {
	if since.Unix() > 0 {
		q.Since = max(q.Since, nostr.Timestamp(since.Unix()))
	}
	if end := nostr.Timestamp(max(until.Unix(), 1)); !until.IsZero() && (q.Until == 0 || end < q.Until) {
		q.Until = end
	}
	return q
}
