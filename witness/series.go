package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// A Head is one anchor of a series.
type Head struct {
	LeafCount uint64        `json:"leaf_count"`
	Root      digest.Digest `json:"root"`
	AnchorID  anchor.ID     `json:"anchor_id"`
	EventID   string        `json:"event_id"`
	// ServedBy is how many relays served it.
	ServedBy int `json:"served_by"`
	// Fit says whether the log's first LeafCount steps give Root.
	Fit Finding `json:"fit"`
}

// settleSeries narrows the matches to the longest head of each log with the
// name, and if there is only one log, keeps all its heads, shortest first.
func (in *inquiry) settleSeries() {
	type log struct {
		source anchor.Source
		signer string
	}
	current := prefer(slices.Clone(in.matches), in.trustsThen)
	heads := slices.DeleteFunc(slices.Clone(current), func(m *match) bool { return m.claim == nil })
	in.unreadableHeads = len(current) - len(heads)
	slices.SortFunc(heads, func(a, b *match) int {
		return cmp.Or(cmp.Compare(a.claim.Passport.LeafCount, b.claim.Passport.LeafCount), byAge(a, b))
	})
	longest := map[log]*match{}
	for _, m := range heads {
		key := log{source: m.claim.Source}
		if len(in.trust.Signers) == 0 {
			key.signer = m.event.PubKey
		}
		longest[key] = m
	}
	if len(longest) > 0 {
		in.matches = slices.SortedFunc(maps.Values(longest), byAge)
	}
	if len(longest) == 1 && len(in.trust.Signers) > 0 {
		in.heads = heads
	}
}

// headsByCount yields the heads in runs of one leaf count.
func (in *inquiry) headsByCount() iter.Seq[[]*match] {
	return func(yield func([]*match) bool) {
		for rest := in.heads; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].claim.Passport.LeafCount == rest[0].claim.Passport.LeafCount {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// findHeads lists the heads, and with a log, answers "root" for all of them.
func (in *inquiry) findHeads(r *Report) {
	claims := make([]anchor.Claim, len(in.heads))
	for i, m := range in.heads {
		claims[i] = *m.claim
		r.Heads = append(r.Heads, Head{
			LeafCount: m.claim.Passport.LeafCount, Root: m.claim.Root, AnchorID: *m.id, EventID: m.event.ID,
			ServedBy: len(in.survey.servers(m.event)), Fit: finding(Unchecked, "no log was given"),
		})
	}
	if in.Manifest == nil || len(claims) == 0 {
		return
	}
	for i, err := range in.Manifest.CheckHeads(claims) {
		switch {
		case errors.Is(err, manifest.ErrNotRecomputable):
			r.Heads[i].Fit = finding(Unknown, "%v", err)
		case err != nil:
			r.Heads[i].Fit = finding(Fail, "%v", err)
		default:
			r.Heads[i].Fit = finding(Pass, "the log's first %s give it", count(claims[i].Passport.LeafCount, "step"))
		}
	}
	r.set(in.seriesRoot(r.Heads), Root)
}

func (in *inquiry) seriesRoot(heads []Head) Finding {
	for _, status := range []Status{Fail, Unknown} {
		if i := slices.IndexFunc(heads, func(h Head) bool { return h.Fit.Status == status }); i >= 0 {
			what, before := "the first head that no longer fits", "no shorter head vouches for any step"
			if status == Unknown {
				what = "the first head that cannot be checked"
			}
			if i > 0 {
				before = fmt.Sprintf("the head at %s still fits", count(heads[i-1].LeafCount, "step"))
			}
			return finding(status, "%s is the one at %s, anchor %s: %s; %s", what, count(heads[i].LeafCount, "step"), heads[i].AnchorID, heads[i].Fit.Detail, before)
		}
	}
	longest := heads[len(heads)-1].LeafCount
	f := finding(Pass, "every head that was found fits the log: %s, the longest at %s", count(len(heads), "head"), count(longest, "step"))
	if rest := in.Manifest.Len() - longest; rest > 0 {
		f.Detail += fmt.Sprintf("; no head covers the last %s", count(rest, "step"))
	}
	if in.batches(in.subject.event.PubKey, in.subject.claim.Source) {
		return finding(Unknown, "%s; but this signer batches, and %s", f.Detail, unsearchable)
	}
	if in.unreadableHeads > 0 {
		return finding(Unknown, "%s; but %s of the series cannot be read", f.Detail, count(in.unreadableHeads, "event"))
	}
	// A head that a quorum holds is on a relay that was read to the end, unless
	// the others could make up a quorum by themselves.
	var unread []policy.Relay
	for _, r := range in.survey.gaps() {
		unread = append(unread, r.Relay)
	}
	if policy.Voices(unread) >= in.trust.Quorum {
		f.Status, f.Detail = Unknown, f.Detail+"; but too few relays were read to the end to know that these are all the heads"
	}
	return f
}

// A seriesScan is all that one relay has of one signer's series. Relays cannot
// be asked for one length, so the groups of a long check share a single scan.
type seriesScan struct {
	once sync.Once
	// byCount has what cannot be read under zero.
	byCount map[uint64][]*nostr.Event
	err     error
}

type seriesKey struct {
	link           *link
	signer, series string
}

// addSameLength pools what the relay has that could be a rival of the heads.
func (c *checker) addSameLength(ctx context.Context, s *survey, r *surveyed, heads []*match) {
	for i := 0; i < len(heads) && r.reachable(); i++ {
		m := heads[i]
		stored, _ := c.series.LoadOrStore(seriesKey{r.link, m.event.PubKey, m.claim.Series}, &seriesScan{})
		scan, _ := stored.(*seriesScan)
		scan.once.Do(func() {
			tag := anchor.SeriesTag(m.claim.Series)
			filter := nostr.Filter{Kinds: []int{anchor.Kind}, Authors: []string{m.event.PubKey}, Tags: nostr.TagMap{tag[0]: tag[1:]}}
			scan.byCount = map[uint64][]*nostr.Event{}
			scan.err = r.client.Scan(ctx, filter, &c.verifier, func(seen relay.Sighting) {
				claim, _ := anchor.ReadEvent(seen.Event)
				scan.byCount[claim.Passport.LeafCount] = append(scan.byCount[claim.Passport.LeafCount], seen.Event)
			})
		})
		for _, ev := range slices.Concat(scan.byCount[m.claim.Passport.LeafCount], scan.byCount[0]) {
			s.pool.add(ev)
		}
		if scan.err != nil { // which says nothing of the relay's other answers
			r.note(fmt.Errorf("%w: %w", errSideSearch, scan.err))
		}
	}
}
