package witness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Term is one thing to which a decision is bound.
type Term string

// The terms.
const (
	TermSignature Term = "signature" // is the decision whole, and signed?
	TermAuditor   Term = "auditor"   // by a key that was named?
	TermAnchor    Term = "anchor"    // is it for this event?
	TermPolicy    Term = "policy"    // under this policy?
	TermEvidence  Term = "evidence"  // on exactly this evidence?
)

// Terms lists the terms in the order in which they are reported.
func Terms() []Term { return []Term{TermSignature, TermAuditor, TermAnchor, TermPolicy, TermEvidence} }

// A DecisionReport says what a decision covers. It does not say that relays
// still serve the anchor: only a new check can.
type DecisionReport struct {
	Auditor  string           `json:"auditor"`
	Decision *Decision        `json:"decision"`
	Findings map[Term]Finding `json:"findings"`
}

// ReadDecision reads a signed decision of at most 16 MiB, without checking it.
func ReadDecision(r io.Reader) (*nostr.Event, error) {
	data, err := text.Read(r, 16<<20)
	if err = cmp.Or(err, strictjson.Check(data)); err != nil {
		return nil, err
	}
	ev, err := relay.DecodeEvent(data)
	if err == nil && ev.Kind != DecisionKind {
		err = fmt.Errorf("not a decision: the event has kind %d, not %d", ev.Kind, DecisionKind)
	}
	return ev, err
}

// CheckDecision holds a decision to the query's target, policy and evidence.
// It asks no relay and reads no clock, so it gives the same answer at any time.
func CheckDecision(ctx context.Context, signed *nostr.Event, auditors []relay.PublicKey, q Query) (*DecisionReport, error) {
	r := &DecisionReport{Auditor: signed.PubKey, Findings: map[Term]Finding{}}
	if err := relay.Verify(signed); err != nil {
		for _, term := range Terms() {
			r.Findings[term] = finding(Unknown, "Without a good id and signature, the decision is nobody's.")
		}
		r.Findings[TermSignature] = finding(Fail, "The decision is not soundly signed: %v.", err)
		return r, nil
	}
	d := &Decision{}
	if err := strictjson.Unmarshal([]byte(signed.Content), "decision", "decision_version", decisionVersion, d); err != nil {
		return nil, err
	}
	if r.Decision = d; d.Event == nil || signed.Kind != DecisionKind {
		return nil, errors.New("not a good decision: it names no event, or has another kind")
	}
	r.Findings[TermSignature] = finding(Pass, "The decision's id and signature agree.")
	r.Findings[TermAuditor] = agreement(len(auditors) > 0, slices.ContainsFunc(auditors, func(k relay.PublicKey) bool { return k.String() == signed.PubKey }), "auditor's key", signed.PubKey)
	r.Findings[TermPolicy] = agreement(q.Policy != nil, q.Policy != nil && q.Policy.Digest == d.Policy, "policy", "the one with digest "+d.Policy.String())
	r.Findings[TermAnchor] = d.covers(q.Target)

	// The digests of folders depend on the signed passport, so they come from a check.
	q = q.withBundle()
	held, err := Check(ctx, Query{
		Target: Target{event: d.Event, name: judge.Target{Member: d.Member}}, Offline: true, Signers: []relay.PublicKey{{}},
		Manifest: q.Manifest, ManifestFile: q.ManifestFile, Proof: q.Proof, Folder: q.Folder, File: q.File, Receipts: q.Receipts, Content: q.Content,
	})
	if err != nil {
		return nil, err
	}
	r.Findings[TermEvidence] = d.restsOn(held)
	return r, nil
}

func finding(status Status, format string, args ...any) Finding {
	return Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func agreement(given, same bool, what, bound string) Finding {
	switch {
	case !given:
		return finding(Unchecked, "No %s was given. The decision's is %s.", what, bound)
	case !same:
		return finding(Fail, "The decision is void for this %s. Its own is %s.", what, bound)
	default:
		return finding(Pass, "The %s is the decision's.", what)
	}
}

func (d *Decision) covers(t Target) Finding {
	accepted := evidence.Read(d.Event)
	if d.Member != nil {
		accepted.Claim, accepted.AnchorID = &d.Member.Claim, d.AnchorID
	}
	same := d.isFor(t, accepted)
	if root := t.name.Root; !same && root != nil && accepted.Claim != nil && *root == accepted.Claim.Root {
		return finding(Unknown, "The decision's anchor has this root, but so may others. Give its anchor id, %s.", accepted.AnchorID)
	}
	own := "event " + d.Event.ID
	if accepted.AnchorID != nil {
		own = fmt.Sprintf("anchor %s, in %s", accepted.AnchorID, own)
	}
	given := t.event != nil || t.name.AnchorID != nil || t.name.EventID != nil
	return agreement(given, same, "anchor", own)
}

// isFor reports whether the target names what was accepted. A batch's event is
// all its members', so it alone names none of them.
func (d *Decision) isFor(t Target, accepted *evidence.Event) bool {
	isID := func(id *anchor.ID) bool {
		return id != nil && t.name.AnchorID != nil && *id == anchor.ID(*t.name.AnchorID)
	}
	sameEvent := t.event != nil && t.event.ID == d.Event.ID && t.event.Sig == d.Event.Sig && relay.Verify(t.event) == nil
	switch member := t.name.Member; {
	case member != nil && d.Member != nil:
		return (sameEvent || isID(new(anchor.IDOf(d.Event)))) && reflect.DeepEqual(member.Claim, d.Member.Claim)
	case member != nil:
		return false
	case d.Member != nil:
		return isID(accepted.AnchorID)
	default:
		return sameEvent || isID(accepted.AnchorID) || t.name.EventID != nil && t.name.EventID.String() == d.Event.ID
	}
}

// restsOn compares what the decision cites with the evidence of a check.
func (d *Decision) restsOn(held *Report) Finding {
	var absent []string
	for _, cited := range d.Evidence {
		if !slices.ContainsFunc(held.Evidence, func(e EvidenceDigest) bool { return e.Ref == cited.Ref }) {
			absent = append(absent, cited.Ref)
		}
	}
	for _, e := range held.Evidence {
		// Without the steps, a folder cannot be read as it was then.
		readAlike := !slices.Contains(absent, "manifest") && !slices.Contains(absent, "proof") || e.Ref == "manifest" || e.Ref == "proof"
		if readAlike && !slices.Contains(d.Evidence, e) {
			return finding(Fail, "The decision is void for this evidence: it does not cite this %s.", e.Ref)
		}
	}
	const exactly = "The evidence is exactly what the decision cites."
	switch steps := held.Covered; {
	case len(absent) > 0:
		return finding(Unchecked, "The decision also rests on what was not given: %s.", strings.Join(absent, ", "))
	case len(held.Evidence) == 0:
		return finding(Pass, "The decision cites no steps or receipts, and says nothing of any.")
	case steps != nil && steps.First == 0:
		return finding(Pass, "%s It covers only one step, and says nothing of the others.", exactly)
	case steps != nil && steps.First == steps.Last && steps.Of != 1:
		return finding(Pass, "%s It covers only step %d of %d, and says nothing of the others.", exactly, steps.First, steps.Of)
	case steps != nil && (steps.First > 1 || steps.Last < steps.Of):
		return finding(Pass, "%s It covers only steps %d to %d of %d, and says nothing of the others.", exactly, steps.First, steps.Last, steps.Of)
	default:
		return finding(Pass, exactly)
	}
}
