package anchor

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// Kind is the Nostr kind of an anchor. Nothing reserves it, so always filter
// by author too.
const Kind = 4262

// KindVanish is the kind of NIP-62's request to erase all that a key has published.
const KindVanish = 62

// ClockTolerance is how far a signer's clock may be from an honest witness's.
const ClockTolerance = 30 * time.Second

// RootTag is the tag by which relays find the anchors of a root.
func RootTag(root digest.Digest) nostr.Tag { return nostr.Tag{"x", root.String()} }

// IDTag is the tag by which relays find an anchor id.
func IDTag(id ID) nostr.Tag { return nostr.Tag{"i", "anchor:" + id.String()} }

// SourceTag is the tag by which relays find a source's anchors. Sources that
// differ only in case share it.
func SourceTag(source Source) nostr.Tag { return nostr.Tag{"t", strings.ToLower(string(source))} }

// ScopeTag is the tag by which relays find a scope. It holds a hash because
// relays index only short values.
func ScopeTag(scope string) nostr.Tag { return nostr.Tag{"s", digest.Sum([]byte(scope)).String()} }

// SeriesTag is the tag by which relays find the heads of a series.
func SeriesTag(series string) nostr.Tag {
	return nostr.Tag{"i", "series:" + digest.Sum([]byte(series)).String()}
}

// SupersedesTag is the tag by which relays find the successors of an anchor.
func SupersedesTag(id ID) nostr.Tag { return nostr.Tag{"i", "supersedes:" + id.String()} }

// NameTags returns the tags of the claim's scope and series, which any rival shares.
func (c Claim) NameTags() (tags nostr.Tags) {
	if c.Scope != "" {
		tags = append(tags, ScopeTag(c.Scope))
	}
	if c.Series != "" {
		tags = append(tags, SeriesTag(c.Series))
	}
	return tags
}

// lookupTags returns the tags that the claim, in its canonical form, determines.
func (c Claim) lookupTags(canonical []byte) nostr.Tags {
	tags := append(nostr.Tags{RootTag(c.Root), IDTag(ID(digest.Sum(canonical))), SourceTag(c.Source)}, c.NameTags()...)
	if c.Supersedes != nil {
		tags = append(tags, SupersedesTag(*c.Supersedes))
	}
	return tags
}

// Sign returns the claim as an event dated at. Another date makes another
// event, so sign once, keep the result, and resend that.
func (c Claim) Sign(key *relay.Key, at time.Time) (*nostr.Event, error) {
	return c.SignHead(key, at, nil)
}

// SignHead is [Claim.Sign] with proofs that the claim extends earlier heads of its
// series. It refuses one that does not hold.
func (c Claim) SignHead(key *relay.Key, at time.Time, proofs []Consistency) (*nostr.Event, error) {
	ev, err := c.Event(at, proofs)
	if err != nil {
		return nil, err
	}
	if err := key.Sign(ev); err != nil {
		return nil, err
	}
	return ev, nil
}

// Event returns the event that [Claim.SignHead] signs, for a [relay.Signer] to sign.
func (c Claim) Event(at time.Time, proofs []Consistency) (*nostr.Event, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if err := c.CheckConsistency(proofs); err != nil {
		return nil, strictjson.In("consistency", err)
	}
	canonical, err := c.Canonical()
	if err != nil {
		return nil, err
	}
	// The shard tag is no look-up tag: older events lack it, and it is not checked.
	id := digest.Sum(canonical)
	alt := nostr.Tag{"alt", "Merkle root anchor with its construction passport"}
	ev := &nostr.Event{
		Kind:      Kind,
		CreatedAt: nostr.Timestamp(at.Unix()),
		Tags:      append(c.lookupTags(canonical), alt, relay.ShardTag(id[0])),
		Content:   string(canonical),
	}
	for _, proof := range proofs {
		ev.Tags = append(ev.Tags, proof.Tag())
	}
	return ev, nil
}

// IDOf returns the anchor id of an event's content, which it does not check.
func IDOf(ev *nostr.Event) ID { return ID(digest.Sum([]byte(ev.Content))) }

// ReadEvent returns the claim in a well-formed anchor event: the right kind,
// canonical content, and tags that agree with it. It checks neither the id nor
// the signature; [relay.Verify] does.
func ReadEvent(ev *nostr.Event) (Claim, error) {
	if ev.Kind != Kind {
		return Claim{}, fmt.Errorf("the event has kind %d; an anchor has kind %d", ev.Kind, Kind)
	}
	content := []byte(ev.Content)
	c, err := readClaim(content)
	if err != nil {
		return Claim{}, fmt.Errorf("the event's content is not a claim: %w", err)
	}
	if err := checkTags(ev.Tags, c.lookupTags(content)); err != nil {
		return Claim{}, fmt.Errorf("the event's tags disagree with its content: %w", err)
	}
	return c, nil
}

func readClaim(content []byte) (c Claim, err error) {
	if err := json.Unmarshal(content, &c); err != nil {
		return c, err
	}
	if err := c.Validate(); err != nil {
		return c, err
	}
	// This also refuses unknown and missing members.
	if canonical, err := strictjson.Canonical(c); err != nil || !bytes.Equal(canonical, content) {
		return c, errors.New("it is not the RFC 8785 form of exactly a claim's members")
	}
	return c, nil
}

// checkTags requires each look-up tag once, and no other under those names,
// which could make the event answer a search that its content does not fit.
func checkTags(tags, want nostr.Tags) error {
	for _, tag := range tags {
		if len(tag) < 2 || !slices.Contains([]string{"x", "i", "t", "s"}, tag[0]) {
			continue
		}
		i := slices.IndexFunc(want, func(w nostr.Tag) bool { return slices.Equal(w, tag[:2]) })
		if i < 0 {
			return fmt.Errorf("a %q tag is wrong or repeated", tag[0])
		}
		want = slices.Delete(want, i, i+1)
	}
	if len(want) > 0 {
		return fmt.Errorf("the tag %q is missing", want[0])
	}
	if tags.Find("alt") == nil {
		return errors.New(`the "alt" tag is missing`)
	}
	return nil
}
