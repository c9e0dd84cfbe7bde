package trail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A signedAnchor is what is kept of an anchor to judge its signer and its rivals.
type signedAnchor struct {
	source anchor.Source
	claim  *rival.Claim
	// eventID and signed are of its event, which for a member is its batch's.
	eventID string
	signed  judge.Signed
}

func newSignedAnchor(r record.Record) *signedAnchor {
	key := unique.Make(r.Event.PubKey).Value()
	return &signedAnchor{
		source: r.Source, claim: rival.Of("", r.AnchorID, r.Claim), eventID: r.Event.ID,
		signed: judge.Signed{Key: key, Date: evidence.DateOf(r.Event), Source: judge.SourceToTrust(r.Claim)},
	}
}

// held returns a test for the events about which relays can add nothing. A journal
// may have millions, which need then be neither verified again nor kept.
func (x *examination) held() func(*nostr.Event) bool {
	held := map[string]bool{}
	for _, a := range x.signed {
		if a.source != record.JournalSource && x.trust.Standing(a.signed, x.now).Status() != witness.Unknown {
			held[a.eventID] = true
		}
	}
	return func(ev *nostr.Event) bool { return held[ev.ID] && ev.CheckID() }
}

// signerOf returns the answer to "signer" for one anchor. With no signer named,
// the journal's own keys stand for the operator.
func (x *examination) signerOf(a *signedAnchor) witness.Status {
	if len(x.trust.Signers) == 0 {
		return witness.Pass
	}
	status := x.trust.Standing(a.signed, x.now).Status()
	if status == witness.Unknown && x.listed[a.eventID].Signer == witness.Pass { // relays had evidence of its time
		return witness.Pass
	}
	return status
}

func (x *examination) signers() witness.Finding {
	if len(x.trust.Signers) == 0 {
		return finding(witness.Unchecked, "No signer was named.")
	}
	var undated []*signedAnchor
	for _, a := range x.signed {
		switch status := x.signerOf(a); {
		case status == witness.Unknown:
			undated = append(undated, a)
		case status == witness.Fail && !x.trust.HasKey(a.signed.Key):
			return finding(witness.Fail, "Events are signed by %s, which you did not name.", a.signed.Key)
		case status == witness.Fail:
			return finding(witness.Fail, "Your policy does not trust the key %s for anchor %s, which is of the source %q and dated %s.",
				a.signed.Key, a.claim.ID, a.source, date(a.signed.Date))
		}
	}
	if len(undated) > 0 {
		return finding(witness.Unknown, "A key's period has ended, and no independent evidence puts %s inside it. The first is anchor %s.",
			judge.Count(len(undated), "anchor"), undated[0].claim.ID)
	}
	return finding(witness.Pass, "Every event is signed by a key that you trust for its date and source.")
}

func date(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// rivals returns pairs of the journal's anchors that are rivals, until each that
// has one is named.
func (x *examination) rivals() (pairs [][2]anchor.ID) {
	counted := slices.DeleteFunc(slices.Clone(x.signed), func(a *signedAnchor) bool { return x.signerOf(a) == witness.Fail })
	lines := rival.NewSet(counted, func(a *signedAnchor) *rival.Claim {
		claim := *a.claim
		if len(x.trust.Signers) > 0 {
			claim.Operator = x.trust.Operator(a.signed.Key)
		}
		return &claim
	})
	named := map[*signedAnchor]bool{}
	for _, a := range counted {
		if rivals := lines.Rivals(a); len(rivals) > 0 && !named[a] {
			named[rivals[0]] = true
			pairs = append(pairs, [2]anchor.ID{a.claim.ID, rivals[0].claim.ID})
		}
	}
	return pairs
}

// exportGrace is how long ago an anchor may have been made for us to suppose that
// the journal was exported just before it.
const exportGrace = 10 * time.Minute

// anchorsAreThere looks for anchors that the relays hold and the journal lacks.
// Checkpoints are left to their own finding.
func (x *examination) anchorsAreThere(only string) witness.Finding {
	switch {
	case x.others == nil:
		return finding(witness.Unchecked, "No relay was asked, so the signer may have anchors that this journal lacks.")
	case only != "":
		return finding(witness.Unchecked, "You named one series, so the signer's other anchors may belong to another journal, and were not looked for in this one.")
	}
	var problems []witness.Finding
	newer := 0
	for _, e := range x.ours(x.others.Anchors) {
		if x.hasAnchor(anchor.IDOf(e.Event.Event)) || isCheckpoint(e) {
			continue
		}
		// An event's date has no fraction, so it may have been signed up to a second later.
		afterExport := e.Date().Add(time.Second).After(x.latest)
		if age := x.now.Sub(e.Date()); afterExport && age <= exportGrace && age >= -anchor.ClockTolerance {
			newer++
			continue
		}
		problems = append(problems, x.lacks(e, afterExport))
		x.Lacking = append(x.Lacking, e.ID)
	}
	if worst, found := judge.Worst(problems); found {
		return finding(worst.Status, "The journal lacks %s that the relays hold. %s", judge.Count(len(problems), "anchor"), worst.Detail)
	}
	if reason := cmp.Or(x.mayLack(x.others), x.unfilledBatch()); reason != "" {
		return finding(witness.Unknown, "The journal has every anchor that was found, but %s.", reason)
	}
	f := finding(witness.Pass, "The journal has every anchor that these relays hold of its signers, up to its last record, of %s.", date(x.latest))
	if newer > 0 {
		f.Detail += " They hold " + judge.Count(newer, "later one") + ", from the last few minutes."
	}
	return f
}

// hasAnchor is false for a rejection, whose id is whatever its record states.
func (t *Trail) hasAnchor(id anchor.ID) bool {
	_, isCompact := t.leaves[id]
	return isCompact || t.anchors[id] != nil && t.anchors[id].last.State != record.Rejected
}

func isCheckpoint(e judge.Entry) bool {
	return e.Claim != nil && e.Claim.Source == record.JournalSource && e.Claim.Series != ""
}

// unfilledBatch names in a clause a batch with leaves that no record accounts for.
// A crash can leave such a batch, and so can an operator who hides its members.
func (t *Trail) unfilledBatch() string {
	for _, a := range t.signed {
		batch := t.anchors[a.claim.ID]
		if batch != nil && batch.claim != nil && batch.members < batch.claim.Passport.LeafCount {
			return fmt.Sprintf("it has records for only %d of the %d members of batch %s", batch.members, batch.claim.Passport.LeafCount, a.claim.ID)
		}
	}
	return ""
}

func (x *examination) lacks(e judge.Entry, afterExport bool) witness.Finding {
	which := "Event " + e.ID + " is dated " + date(e.Date())
	lostInRestore := slices.ContainsFunc(x.series, func(b beginning) bool {
		return strings.Contains(b.name, record.RestoredMark) && !e.Date().After(b.at)
	})
	switch {
	case e.Signer != witness.Pass:
		return finding(witness.Unknown, "%s, and it was not shown that the operator signed it while you trusted its key.", which)
	case afterExport:
		return finding(witness.Unknown, "%s, after the journal's last record. Ask for a new export.", which)
	case lostInRestore:
		return finding(witness.Unknown, "%s, before the journal was restored, so its record may have been lost then.", which)
	default:
		return finding(witness.Fail, "%s, before the journal's last record, so the journal should have it.", which)
	}
}
