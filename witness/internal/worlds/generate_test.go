package worlds_test

import (
	"crypto/x509"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

// A setting is what all the worlds of a run share.
type setting struct {
	urls [3]relay.URL
	// headersFile is where a verifier may write a world's Bitcoin headers.
	headersFile    string
	realSignatures bool
	// The auditor may trust the first authority, and never trusts the second.
	authority, rogueAuthority *stamptest.Authority
}

// generate makes the world of a seed.
func (s setting) generate(seed uint64) *world {
	w := &world{dice: rand.New(rand.NewPCG(seed, 0)), realSignatures: s.realSignatures, parsed: map[*nostr.Event]*evidence.Event{}}
	w.honest = w.chance(0.25)
	w.hasLists = w.chance(0.5)
	w.batches = w.hasLists && w.chance(0.9)
	w.proving = oneOf(w, provesNothing, provesFromLast, provesFromLast, provesFromFirst, provesSometimes)
	w.makeRelays(s)
	w.makePolicy(s)
	w.makeSubject()
	w.makeQuestion()
	for _, deed := range []func(){w.migrate, w.signAgain, w.stamp(s.authority), w.useNameElsewhere, w.signWithStolenKeyLater} {
		if w.chance(0.3) {
			deed()
		}
	}
	if !w.honest {
		w.misbehave(s)
	}
	w.handOverLists()
	w.addBitcoin(s, seed)
	return w
}

func (w *world) misbehave(s setting) {
	for _, misdeed := range []func(){
		w.signRival, w.signRival, w.replace, w.forkLog, w.forkLate, w.forkLate, w.hideInBatch, w.crowdASecond, w.delete, w.vanish,
		w.backdateWithStolenKey, w.lieAboutTime(s.rogueAuthority), w.handOverOtherSteps, w.handOverAnotherAnchor,
	} {
		if w.chance(0.15) {
			misdeed()
		}
	}
}

func (w *world) makeRelays(s setting) {
	for i := range oneOf(w, 1, 2, 3, 3) {
		r := &relayModel{runBy: i, cap: oneOf(w, 0, 0, 20), needsAuthors: w.chance(0.3), obeysDeletions: w.chance(0.7)}
		r.URL = s.urls[i]
		r.Operator = "Relay host " + strconv.Itoa(i)
		if i == 1 && w.chance(0.3) {
			r.runBy = 0
			r.Operator = oneOf(w, "Relay host 0", "RELAY\u00a0HOST 0")
		}
		if !w.honest && w.chance(0.15) {
			r.fault = oneOf(w, down, down, refusesDeletions, refusesBatches, forges, hidesScopes)
		}
		w.relays = append(w.relays, r)
		w.policy.Relays = append(w.policy.Relays, r.Relay)
	}
	w.policy.Quorum = 1 + w.dice.IntN(independent(w.relays))
}

func (w *world) makePolicy(s setting) {
	p := &w.policy
	w.rotated = w.chance(0.7)
	w.oldKeyEnded = w.rotated && w.chance(0.6)
	entry := policy.Signer{Key: oldKey.Public(), Operator: oneOf(w, "", "Acme")}
	if w.chance(0.3) {
		entry.Sources = &[]anchor.Source{"billing"}
	}
	p.Signers = []policy.Signer{entry}
	if w.rotated {
		entry.Key = newKey.Public()
		p.Signers = append(p.Signers, entry)
	}
	if w.oldKeyEnded {
		p.Signers[0].NotAfter = rotation
		p.Signers[1].NotBefore = rotation
	}
	if w.chance(0.3) {
		p.Signers = append(p.Signers, policy.Signer{Key: competitorKey.Public(), Operator: "Competitor"})
	}
	p.Successors = oneOf(w, policy.AnySuccessor, policy.AnySuccessor, policy.MigrationOnly, policy.NoSuccessor)

	// An honest operator's old anchors can pass only with evidence of time.
	if w.chance(0.6) || w.honest && w.oldKeyEnded {
		p.Watchers = []relay.PublicKey{watcherKeys[0].Public(), watcherKeys[1].Public()}
		p.WatcherQuorum = oneOf(w, 1, 2)
	}
	if w.chance(0.1) {
		p.TSARoots = []*x509.Certificate{s.authority.Root}
	}
}

// makeSubject anchors the claim that the auditor has in mind: a run, the longest
// head of a log, or one with no name.
func (w *world) makeSubject() {
	c := claim{tenant: "billing", list: list{ids: "ours", notes: "true", length: 6}}
	c.Source = "billing"
	born := w.sometime()
	switch w.dice.IntN(10) {
	case 0:
	case 1, 2, 3:
		c.Series = "log"
		for _, length := range []uint64{2, 4}[:w.dice.IntN(3)] {
			head := c.with(func(c *claim) { c.list.length = length })
			if w.batches && w.chance(0.4) {
				w.waiting = append(w.waiting, head)
			} else {
				w.anchor(head, w.sometime())
			}
		}
	default:
		c.Scope = "run/1"
	}
	if w.chance(0.2) && (!w.honest || w.policy.Successors != policy.NoSuccessor) {
		c.predecessor = c.with(func(c *claim) { c.migrated = true })
		w.anchor(c.predecessor, born.Add(-time.Minute))
	}
	w.subject = c.seal()
	switch way := w.dice.IntN(10); {
	case !w.honest && way == 0, len(w.waiting) > 0:
		w.event = w.batch(w.subject, born)
	case !w.honest && way == 1: // it claims to be a day older than it is
		w.event = w.anchorAs(operator, w.keyAt(born), w.subject, born, born.AddDate(0, 0, -1))
		w.observe(w.event)
	default:
		w.event = w.anchor(w.subject, born)
	}
}

func (w *world) makeQuestion() {
	q, c := &w.asking, w.subject
	q.steps = c.list
	q.withLists = w.hasLists
	switch way := w.dice.IntN(6); {
	case w.isBatch(w.event) && (!w.hasLists || w.chance(0.2)):
		*q = w.fileOf(w.event, c)
	case c.Series != "" && way < 4:
		q.series = c.Series
		q.steps.length += oneOf[uint64](w, 0, 2)
	case c.Scope != "" && way < 2:
		q.scope = c.Scope
		q.source = c.Source
	default:
		if c.Series != "" && !w.honest {
			q.steps.length += oneOf[uint64](w, 0, 2)
		}
		q.id = oneOf(w, c.id.String(), c.Root.String(), w.event.ID, "")
		if w.isBatch(w.event) { // its event is not its own
			q.id = oneOf(w, c.id.String(), c.Root.String())
		}
		if q.id == "" {
			q.event = w.event.Event
		}
	}
	if w.chance(0.5) {
		q.before = w.event.born.Add(time.Minute)
		if !w.honest && w.chance(0.5) {
			q.before = w.event.born.Add(-time.Minute)
		}
	}
}

// What follows can happen in any world, and must cost an honest anchor nothing.

// migrate anchors the subject's steps again, under the other construction.
func (w *world) migrate() {
	if w.honest && w.policy.Successors == policy.NoSuccessor || w.subject.predecessor != nil {
		return
	}
	w.anchor(w.subject.with(func(c *claim) { c.migrated, c.predecessor = true, w.subject }), w.event.born.Add(time.Second))
}

// signAgain gives the subject a second event, as a restore may.
func (w *world) signAgain() { w.anchor(w.subject, w.event.born.Add(time.Hour)) }

func (w *world) stamp(authority *stamptest.Authority) func() {
	return func() {
		if len(w.policy.TSARoots) > 0 {
			w.publishToken(authority, w.event.born.Add(5*time.Second), oneOf(w, w.event.key, strangerKey))
		}
	}
}

func (w *world) publishToken(authority *stamptest.Authority, at time.Time, publisher *relay.Key) {
	carrier := must(authority.Token(w.event.Event, at).Sign(publisher, w.event.Event, at))
	w.publish(w.sign(outsider, publisher, at, *carrier))
}

// useNameElsewhere has another tenant, or another operator, use the subject's name.
func (w *world) useNameElsewhere() {
	other := w.subject.with(func(c *claim) { c.list.ids = "theirs" })
	if w.asking.series != "" {
		w.asking.source = w.subject.Source
	}
	if w.asking.scope == "" && w.asking.series == "" && w.chance(0.5) {
		w.anchorAs(competitor, competitorKey, other, end, end)
		return
	}
	w.anchor(other.with(func(c *claim) { c.Source, c.tenant = "shop", "shop" }), w.sometime())
}

// signWithStolenKeyLater has a thief copy the subject and contest it, with dates
// at which the policy no longer trusts the key.
func (w *world) signWithStolenKeyLater() {
	if w.oldKeyEnded {
		dated := rotation.Add(time.Minute)
		w.anchorAs(thief, oldKey, w.subject, leak, dated)
		w.anchorAs(thief, oldKey, w.subject.with(func(c *claim) { c.list.ids = "stolen" }), leak, dated)
	}
}

// What follows happens only in dishonest worlds.

// rivalOf returns a claim that gives the same name other steps.
func (w *world) rivalOf(c *claim) *claim {
	return c.with(func(c *claim) {
		if w.chance(0.3) {
			c.list.notes = "false" // the root stays the same
		} else {
			c.list.ids = oneOf(w, "second", "third")
		}
		if w.chance(0.2) {
			c.Source = "Billing"
		}
	})
}

func (w *world) signRival() { w.anchor(w.rivalOf(w.subject), w.sometime()) }

// replace supersedes the subject with other steps, perhaps by way of another scope.
func (w *world) replace() {
	last := w.subject
	if w.chance(0.4) {
		last = last.with(func(c *claim) { c.Scope, c.predecessor = "elsewhere", w.subject })
		w.anchor(last, w.sometime())
	}
	w.anchor(w.subject.with(func(c *claim) { c.list.ids, c.predecessor = "replaced", last }), w.sometime())
}

// forkLog leaves a head of the log as it was before it was rewritten.
func (w *world) forkLog() {
	if w.subject.Series != "" {
		earlier := w.subject.with(func(c *claim) { c.list.length = oneOf[uint64](w, 1, 2, 4) })
		w.anchor(w.rivalOf(earlier), w.sometime())
	}
}

// hideInBatch may put the subject in the same batch as its rival.
func (w *world) hideInBatch() {
	if w.chance(0.3) {
		w.waiting = append(w.waiting, w.subject)
	}
	w.batch(w.rivalOf(w.subject), w.sometime())
}

// crowdASecond buries a rival behind more harmless claims than a capped relay gives.
func (w *world) crowdASecond() {
	if w.subject.Scope == "" || w.chance(0.7) {
		return
	}
	born := w.sometime()
	for i := range 21 {
		harmless := w.subject.with(func(c *claim) { c.Passport.RecordSchema = fmt.Sprint("v", i) })
		f := w.sign(operator, w.keyAt(born), born, anchorEvent(harmless.Claim, born))
		f.claims = []*claim{harmless}
		w.relays[0].take(f)
	}
	rival := w.rivalOf(w.subject)
	f := w.sign(operator, w.keyAt(born), born, anchorEvent(rival.Claim, born))
	f.claims = []*claim{rival}
	w.relays[0].take(f)
}

func (w *world) operatorsAnchors() []*fact {
	return slices.DeleteFunc(slices.Clone(w.facts), func(f *fact) bool { return f.by != operator || f.claims == nil })
}

// delete asks relays to delete one anchor. If its key has leaked, the thief may be asking.
func (w *world) delete() {
	victim := oneOf(w, w.operatorsAnchors()...)
	by, born := operator, victim.born.Add(time.Minute)
	if victim.key == oldKey && w.oldKeyEnded && w.chance(0.5) {
		by, born = thief, leak
	}
	request := w.sign(by, victim.key, born, nostr.Event{Kind: nostr.KindDeletion, Tags: nostr.Tags{{"e", victim.ID}}})
	request.deletes = []*fact{victim}
	w.publish(request)
}

// vanish asks relays to delete all that a key had signed by some time.
func (w *world) vanish() {
	if w.chance(0.6) {
		return
	}
	born := w.sometime()
	request := w.sign(operator, w.keyAt(born), born, nostr.Event{Kind: anchor.KindVanish})
	request.deletes = slices.DeleteFunc(w.operatorsAnchors(), func(f *fact) bool { return f.key != request.key || f.CreatedAt > request.CreatedAt })
	w.publish(request)
}

// backdateWithStolenKey has a thief sign inside the old key's period. The auditor
// may be handed what the thief made.
func (w *world) backdateWithStolenKey() {
	if !w.oldKeyEnded {
		return
	}
	c := oneOf(w, w.subject, w.rivalOf(w.subject))
	f := w.anchorAs(thief, oldKey, c, leak, start.Add(time.Hour))
	w.observe(f)
	if w.chance(0.3) {
		w.asking = w.fileOf(f, c)
	}
}

// lieAboutTime makes evidence that the subject existed a day before it did.
func (w *world) lieAboutTime(rogue *stamptest.Authority) func() {
	return func() {
		early := w.event.born.AddDate(0, 0, -1)
		liar := strangerKey
		switch way := w.dice.IntN(4); {
		case way == 0 && len(w.policy.TSARoots) > 0:
			w.publishToken(rogue, early, w.event.key)
			return
		case way == 1 && w.rotated: // the auditor was talked into trusting the operator's other key
			liar = map[*relay.Key]*relay.Key{oldKey: newKey, newKey: oldKey}[w.event.key]
			w.policy.Watchers = append(w.policy.Watchers, liar.Public())
		case way == 2 && w.policy.WatcherQuorum == 2:
			liar = watcherKeys[0]
		}
		w.publish(w.sign(outsider, liar, end, observationOf(w.event, early, w.relays)))
	}
}

func (w *world) handOverOtherSteps() {
	steps := &w.asking.steps
	switch w.dice.IntN(4) {
	case 0:
		steps.ids = "second"
	case 1:
		steps.notes = "false"
	case 2:
		steps.length++
	default:
		steps.length--
	}
}

// handOverAnotherAnchor gives the auditor a good anchor that is not the one they
// asked for: another run's, another tenant's, or a stranger's.
func (w *world) handOverAnotherAnchor() {
	c := w.subject.with(func(c *claim) {
		c.list.ids = "other"
		if w.chance(0.5) {
			c.Scope = "run/2"
		} else {
			c.Source, c.tenant = "shop", "shop"
		}
	})
	f := w.anchor(c, w.sometime())
	if w.chance(0.2) {
		f = w.anchorAs(outsider, strangerKey, c, end, end)
	}
	w.asking = w.fileOf(f, c)
	w.asking.scope = w.subject.Scope
}

// addStrangers fills the relays with strangers' events about the subject, and
// shuffles all that they hold.
func (w *world) addStrangers() {
	junk := []nostr.Event{
		anchorEvent(w.subject.Claim, start),
		anchorEvent(w.rivalOf(w.subject).Claim, end),
		anchorEvent(w.subject.with(func(c *claim) { c.predecessor = w.subject }).Claim, end),
		observationOf(w.event, start, w.relays),
		{Kind: nostr.KindDeletion, Tags: nostr.Tags{{"e", w.event.ID}}},
		{Kind: anchor.KindVanish},
		{Kind: 4264, Tags: nostr.Tags{{"e", w.event.ID}}, Content: "no token"},
	}
	junk = append(junk, w.strangersProofs()...)
	batch, _ := batchOf(w.subject)
	junk = append(junk, anchorEvent(batch, end))
	for _, f := range w.operatorsAnchors() {
		if w.isBatch(f) {
			junk = append(junk, nostr.Event{Kind: f.Kind, Tags: f.Tags, Content: f.Content})
		}
	}
	if w.realSignatures && w.chance(0.3) {
		junk = append(junk, nostr.Event{Kind: 1, Tags: w.event.Tags, Content: hugeNote})
	}
	for _, ev := range junk {
		w.publish(w.sign(outsider, strangerKey, end, ev))
	}
	for _, r := range w.relays {
		// Which events a cap cuts off within one second is the relay's choice, and is evidence.
		if r.cap == 0 {
			w.dice.Shuffle(len(r.held), func(i, j int) { r.held[i], r.held[j] = r.held[j], r.held[i] })
		}
	}
}

var hugeNote = string(slices.Repeat([]byte("x"), 1<<20+1))

// neighbours returns other targets for the same run: the tenant's other anchors,
// and a file with a rival that no relay has.
func (w *world) neighbours() (questions []question) {
	ask := func(q question) {
		q.steps, q.source, q.before, q.withLists = w.asking.steps, w.asking.source, w.asking.before, w.asking.withLists
		questions = append(questions, q)
	}
	for _, f := range w.operatorsAnchors() {
		for _, c := range f.claims {
			if c.Source == w.subject.Source && len(questions) < 3 {
				ask(question{id: c.id.String()})
			}
		}
	}
	unpublished := w.subject.with(func(c *claim) { c.list.ids = "unpublished" })
	rival := w.sign(operator, w.keyAt(end), end, anchorEvent(unpublished.Claim, end))
	ask(question{bundle: &witness.Bundle{Version: 1, Event: rival.Event, Related: []*nostr.Event{rival.Event}}})
	return questions
}
