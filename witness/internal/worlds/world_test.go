// Package worlds_test holds the verifier to generated worlds.
//
// A world is made from a seed: keys that rotate and leak, anchors, rivals,
// successors, forked logs and their proofs, batches and their claims lists, deletions, strangers and
// watchers, on relays that cap, drop or lie. It notes who really did what and when, and
// truth_test.go reads only those notes. properties_test.go says what must hold in
// every world.
package worlds_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func key(n int) *relay.Key { return must(relay.ParseKey(fmt.Sprintf("%064x", n))) }

var (
	oldKey, newKey = key(1), key(2) // the operator's
	competitorKey  = key(3)         // another operator's, whom the auditor may trust too
	strangerKey    = key(4)
	watcherKeys    = []*relay.Key{key(5), key(6)}
)

// The operator works from start to end, and changes keys halfway. If the old key
// leaks, that is after the end.
var (
	start    = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	rotation = start.AddDate(0, 0, 100)
	end      = start.AddDate(0, 0, 200)
	leak     = end.AddDate(0, 0, 10)
)

// An actor is who really signed an event.
type actor int

const (
	operator actor = iota
	thief
	competitor
	outsider // a watcher or a stranger
)

// A world is all that happened, and what an auditor asks about it.
type world struct {
	dice *rand.Rand
	// realSignatures is false where the judge alone is tested, since it checks none.
	realSignatures bool
	// honest worlds have no misdeed that the auditor could see, and no faulty relay.
	honest bool

	policy      policy.Policy
	rotated     bool
	oldKeyEnded bool
	relays      []*relayModel
	facts       []*fact
	parsed      map[*nostr.Event]*evidence.Event

	// batches is set if the operator puts some honest anchors in batches, and waiting
	// are the claims for the next one. hasLists is set if the auditor asks with lists.
	batches, hasLists bool
	waiting           []*claim
	lists             *claims.Lists

	bitcoin bitcoinModel

	proving provingHabit
	// statusesWithoutSteps are those that consistency had from relays alone.
	statusesWithoutSteps []witness.Status

	// subject is the claim that the auditor has in mind, and event is its event.
	subject *claim
	event   *fact
	asking  question
}

// A fact is an event, and the truth about it.
type fact struct {
	*nostr.Event
	by  actor
	key *relay.Key
	// born is when it was really signed.
	born time.Time
	// sentTo are the relays that took it.
	sentTo []*relayModel

	// claims are what it anchors: one, or the members of a batch.
	claims []*claim
	// listed is set for a batch whose true list is among the world's.
	listed bool
	// deletes are the events that it asks relays to delete.
	deletes []*fact
	proofNotes
}

// A claim is an anchor's claim, and the truth about it.
type claim struct {
	anchor.Claim
	id anchor.ID
	// tenant is whose it is, however the source is spelled.
	tenant      string
	list        list
	predecessor *claim
	// migrated claims are built under the second of two constructions.
	migrated bool
}

// A list is some steps. Lists with the same ids have the same root, whatever their notes.
type list struct {
	ids, notes string
	length     uint64
	// forkedAt, if set, is how many steps it shares with the list that has no fork.
	forkedAt uint64
}

var manifests sync.Map

func (l list) manifest() *manifest.Manifest {
	if m, known := manifests.Load(l); known {
		return m.(*manifest.Manifest)
	}
	var steps []string
	for i := range l.length {
		steps = append(steps, fmt.Sprintf(`{"id": %q, "note": %q}`, l.id(i), l.notes))
	}
	m := must(manifest.Read(strings.NewReader("[" + strings.Join(steps, ",") + "]")))
	manifests.Store(l, m)
	return m
}

var (
	firstRules  = must(anchor.ParsePassport([]byte(`{"construction": "rfc6962", "leaf_rule": "id"}`)))
	secondRules = must(anchor.ParsePassport([]byte(`{"schema_version": 1, "leaf_rule": "id", "odd_node_rule": "duplicate", "encoding": "utf-8"}`)))
)

// seal fills in the passport, the root and the id, from the rest of the claim.
func (c claim) seal() *claim {
	schema := c.Passport.RecordSchema
	c.Passport = firstRules
	if c.migrated {
		c.Passport = secondRules
	}
	steps := c.list.manifest()
	c.Passport.RecordSchema = schema
	c.Passport.LeafCount = c.list.length
	c.Passport.ManifestDigest = new(must(steps.Digest()))
	c.Root = must(steps.Root(c.Passport))
	c.Supersedes = nil
	if c.predecessor != nil {
		c.Supersedes = &c.predecessor.id
	}
	c.id = must(c.ID())
	return &c
}

// with returns a changed copy of the claim, which supersedes nothing unless the change says so.
func (c claim) with(change func(*claim)) *claim {
	c.predecessor = nil
	change(&c)
	return c.seal()
}

func (w *world) chance(p float64) bool { return w.dice.Float64() < p }

func oneOf[T any](w *world, choices ...T) T { return choices[w.dice.IntN(len(choices))] }

// sometime returns a moment of the operator's work, clear of the rotation.
func (w *world) sometime() time.Time {
	offset := time.Duration(w.dice.Int64N(99*24*3600)) * time.Second
	return oneOf(w, start, rotation.Add(time.Hour)).Add(offset)
}

func (w *world) keyAt(t time.Time) *relay.Key {
	if w.rotated && t.After(rotation) {
		return newKey
	}
	return oldKey
}

// sign makes a fact of an event. It is not yet on any relay.
func (w *world) sign(by actor, k *relay.Key, born time.Time, ev nostr.Event) *fact {
	ev.CreatedAt = cmp.Or(ev.CreatedAt, nostr.Timestamp(born.Unix()))
	if w.realSignatures {
		must(0, k.Sign(&ev))
	} else {
		ev.PubKey = k.String()
		ev.ID = ev.GetID()
		ev.Sig = ev.ID + ev.ID
	}
	f := &fact{Event: &ev, by: by, key: k, born: born}
	w.facts = append(w.facts, f)
	return f
}

// anchorEvent follows docs/event.md.
func anchorEvent(c anchor.Claim, dated time.Time) nostr.Event {
	content := must(c.Canonical())
	tags := nostr.Tags{anchor.RootTag(c.Root), anchor.IDTag(anchor.ID(digest.Sum(content))), anchor.SourceTag(c.Source), {"alt", "an anchor"}}
	tags = append(tags, c.NameTags()...)
	if c.Supersedes != nil {
		tags = append(tags, anchor.SupersedesTag(*c.Supersedes))
	}
	return nostr.Event{Kind: anchor.Kind, CreatedAt: nostr.Timestamp(dated.Unix()), Tags: tags, Content: string(content)}
}

// anchorAs signs a claim, and sends it to relays.
func (w *world) anchorAs(by actor, k *relay.Key, c *claim, born, dated time.Time) *fact {
	ev := anchorEvent(c.Claim, dated)
	notes := w.addProofs(&ev, c)
	f := w.sign(by, k, born, ev)
	f.proofNotes = notes
	f.claims = []*claim{c}
	w.publish(f)
	return f
}

// anchor has the operator anchor a claim, and any watchers observe it.
func (w *world) anchor(c *claim, born time.Time) *fact {
	if w.batches && w.chance(0.6) {
		return w.batch(c, born)
	}
	f := w.anchorAs(operator, w.keyAt(born), c, born, born)
	w.observe(f)
	return f
}

// publish sends an event to the relays. In a dishonest world, some drop it.
func (w *world) publish(f *fact) {
	certain := oneOf(w, w.relays...)
	for _, r := range w.relays {
		if w.honest || r == certain || w.chance(0.75) {
			r.take(f)
		}
	}
}

// observe has the trusted watchers see an event just after it was really signed.
func (w *world) observe(f *fact) {
	for i, watcher := range watcherKeys {
		if slices.Contains(w.policy.Watchers, watcher.Public()) && (w.honest || w.chance(0.7)) {
			seen := f.born.Add(time.Duration(i+1) * time.Second)
			w.publish(w.sign(outsider, watcher, seen, observationOf(f, seen, f.sentTo)))
		}
	}
}

// observationOf follows docs/time.md.
func observationOf(f *fact, at time.Time, relays []*relayModel) nostr.Event {
	var seen []string
	for _, r := range relays {
		seen = append(seen, fmt.Sprintf(`{"at":%q,"relay":%q}`, at.Format(time.RFC3339), r.URL))
	}
	return nostr.Event{
		Kind: 4263, CreatedAt: nostr.Timestamp(at.Unix()), Tags: nostr.Tags{{"e", f.ID}},
		Content: fmt.Sprintf(`{"events":[{"id":%q,"seen":[%s],"sig":%q}],"observation_version":1}`, f.ID, strings.Join(seen, ","), f.Sig),
	}
}
