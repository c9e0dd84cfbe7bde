package worlds_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/ots/otstest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// timeFromBitcoin is the name under which time is counted where nothing else could answer it.
const timeFromBitcoin witness.Question = "time from Bitcoin alone"

// A bitcoinModel is the real chain, and the truth about each proof that was published.
type bitcoinModel struct {
	chain *otstest.Chain
	// known is how many headers the auditor's source has, from block 0.
	known         int
	provesSubject bool
	proofs        map[string]proofTruth // by the id of the event that carries it
}

type proofTruth struct {
	// height and minedAt are zero for a false proof. minedAt is the block's own date.
	height  int
	minedAt time.Time
}

func (w *world) hasOnlyBitcoin() bool { return len(w.policy.Watchers)+len(w.policy.TSARoots) == 0 }

// addBitcoin has dice of its own, and comes last, so that it changes nothing else in a seed's world.
func (w *world) addBitcoin(s setting, seed uint64) {
	defer func(others *rand.Rand) { w.dice = others }(w.dice)
	w.dice = rand.New(rand.NewPCG(seed, 1))
	if !w.chance(0.3) {
		return
	}
	b := &w.bitcoin
	b.chain = &otstest.Chain{}
	b.proofs = map[string]proofTruth{}
	b.chain.Mine([]byte("another's"), start)
	if w.chance(0.9) {
		w.policy.Headers = must(policy.ParseHeaderSource(policy.BitcoinHeaders, s.headersFile))
	}
	// A bound from Bitcoin is hours late, so an auditor who has no other allows for that.
	if w.hasOnlyBitcoin() && !w.asking.before.IsZero() && (w.honest || w.chance(0.5)) {
		w.asking.before = w.event.born.AddDate(0, 0, 1)
	}
	for _, f := range w.facts {
		if f.claims != nil && w.chance(0.7) {
			w.proveInBitcoin(f)
			b.provesSubject = b.provesSubject || f == w.event
		}
	}
	if !w.honest && w.chance(0.6) {
		w.publishProof(oneOf(w, w.falseProofs()...), w.event.key, proofTruth{})
	}
	b.known = len(b.chain.Blocks()) + 1
	if !w.honest && w.chance(0.2) {
		b.known = 1 + w.dice.IntN(b.known)
	}
}

// proveInBitcoin mines a block after the event was really signed. Its date may be before that.
func (w *world) proveInBitcoin(f *fact) {
	minedAt := f.born.Add(oneOf(w, -2*time.Hour, time.Hour, 12*time.Hour))
	carrier, height := proofOn(w.bitcoin.chain, f.Event, minedAt)
	w.publishProof(carrier, oneOf(w, f.key, f.key, strangerKey), proofTruth{height, minedAt})
}

func (w *world) publishProof(carrier nostr.Event, publisher *relay.Key, truth proofTruth) {
	f := w.sign(outsider, publisher, end, carrier)
	w.bitcoin.proofs[f.ID] = truth
	w.publish(f)
}

func proofOn(chain *otstest.Chain, subject *nostr.Event, at time.Time) (carrier nostr.Event, height int) {
	window := must(ots.NewWindow([]*nostr.Event{subject}))
	sum := window.Digest()
	height, answer := chain.Mine(sum[:], at)
	return *must(must(window.Proof(0, answer)).Event(subject, end)), height
}

// falseProofs each try to show that the subject existed a week before it did.
func (w *world) falseProofs() []nostr.Event {
	early := w.event.born.AddDate(0, 0, -7)
	onOwnChain, _ := proofOn(&otstest.Chain{}, w.event.Event, early)

	unsigned := *w.event.Event
	unsigned.Sig = fmt.Sprintf("%0128x", 0)
	ofTheIDAlone, _ := proofOn(w.bitcoin.chain, &unsigned, early)

	window := must(ots.NewWindow([]*nostr.Event{w.event.Event}))
	const promise = "\x00\x83\xdf\xe3\x0d\x2e\xf9\x0c\x8e\x02\x01x"
	pending := must(must(window.Proof(0, []byte(promise))).Event(w.event.Event, early))

	cut := onOwnChain
	cut.Content = cut.Content[:len(cut.Content)/8*4] + `"}`
	return []nostr.Event{onOwnChain, ofTheIDAlone, *pending, cut}
}

// strangersProofs name only blocks that the source has, since a header that is missing
// is one of the ways in which strangers can unsettle a deadline.
func (w *world) strangersProofs() []nostr.Event {
	if w.bitcoin.known < 2 {
		return nil
	}
	return w.falseProofs()
}

func (w *world) knownHeaders() []byte {
	return w.bitcoin.chain.Headers()[:w.bitcoin.known*len(evidence.Header{})]
}

func (w *world) writeHeaders() {
	if name := w.policy.Headers.Secret(); name != "" {
		must(0, os.WriteFile(name, w.knownHeaders(), 0o600))
	}
}

var errNoBlock = errors.New("it has no block at that height")

// answerHeights stands in for the source of headers.
func (w *world) answerHeights(heights []uint32, into evidence.Headers) (added bool) {
	for _, height := range heights {
		if _, asked := into[height]; asked {
			continue
		}
		added = true
		into[height] = evidence.HeaderAnswer{Gap: errNoBlock}
		if int(height) < w.bitcoin.known {
			into[height] = evidence.HeaderAnswer{Header: evidence.Header(w.knownHeaders()[int(height)*len(evidence.Header{}):])}
		}
	}
	return added
}

// allHeaders returns the source's answer for each height of the real chain.
func (w *world) allHeaders() evidence.Headers {
	all := evidence.Headers{}
	if w.bitcoin.chain != nil {
		for height := range len(w.bitcoin.chain.Blocks()) + 1 {
			w.answerHeights([]uint32{uint32(height)}, all)
		}
	}
	return all
}

// canDateSubject reports whether the auditor trusts some evidence that an honest world has of the subject.
func (w *world) canDateSubject() bool {
	return len(w.policy.Watchers) > 0 || w.hasOnlyBitcoin() && w.policy.Headers.Kind() != "" && w.bitcoin.provesSubject
}

func (t trial) bitcoinIsTrue() string {
	b := &t.bitcoin
	for _, m := range t.report.Timeline {
		truth, isProof := b.proofs[m.EventID]
		if !isProof {
			continue
		}
		mayCount := truth.height > 0 && truth.height < b.known && t.policy.Headers.Kind() != ""
		if m.Trusted && (!mayCount || !m.At.Equal(truth.minedAt.Add(3*time.Hour))) {
			return fmt.Sprintf("%+v counted, and the truth is %+v", m, truth)
		}
		if t.honest && mayCount && !m.Trusted {
			return fmt.Sprintf("%+v is true, and did not count", m)
		}
	}
	if t.report.Event == nil || t.report.Findings[witness.Time].Status != witness.Fail || b.chain == nil {
		return ""
	}
	known := b.known
	b.known = len(b.chain.Blocks()) + 1
	withAll := t.verify(t.world, t.asking)
	b.known = known
	isSame := withAll.Event != nil && withAll.Event.ID == t.report.Event.ID
	if isSame && withAll.Findings[witness.Time].Status == witness.Pass {
		return fmt.Sprintf("time is %v, and with every header %v", t.report.Findings[witness.Time], withAll.Findings[witness.Time])
	}
	return ""
}
