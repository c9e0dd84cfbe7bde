package witness

import (
	"fmt"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

var noSigner = finding(Unchecked, "no signer was named, and anyone can publish any root")

// findNothing answers for a search that brought no event.
func (in *inquiry) findNothing(r *Report) {
	r.set(finding(Unknown, "there is no event to examine"), Signature, Signer)
	f := in.witnessed(r)
	if len(in.trust.Signers) == 0 {
		r.set(noSigner, Signer)
		// Without a signer, nothing was looked for that could be missing.
		f.Status, f.Detail = Unknown, "no matching event was found: "+f.Detail
	} else {
		f.Detail = "no matching event by a named signer was found: " + f.Detail
		if slices.ContainsFunc(in.trust.Signers, func(s policy.Signer) bool { return in.batches(s.Key.String(), in.Source) }) && in.Target.member == nil {
			f.Status, f.Detail = Unknown, f.Detail+"; this signer batches, and "+unsearchable+", so check its record or bundle"
		} else if in.Target.member == nil {
			f.Detail += "; " + unsearchable
		}
	}
	r.set(f, Witnessed)
}

func (in *inquiry) findCandidates(r *Report) {
	for _, m := range in.matches {
		r.Candidates = append(r.Candidates, m.candidate())
	}
	r.set(finding(Unknown, "no one event was settled on; see the candidates"), Signature, Signer, Witnessed)
	if len(in.trust.Signers) == 0 {
		r.set(noSigner, Signer)
	}
}

func (m *match) candidate() Candidate {
	return Candidate{AnchorID: m.id, Claim: m.claim, Event: m.event}
}

func (in *inquiry) findEvent(r *Report) {
	m := in.subject
	r.Event, r.Claim, r.AnchorID = m.event, m.claim, m.id
	switch err := m.fault(); {
	case err != nil:
		r.set(finding(Fail, "%v", err), Signature)
	case m.foreign():
		r.set(finding(Pass, "the id and signature agree; it is an event of kind %d, not an anchor", m.event.Kind), Signature)
	default:
		r.set(finding(Pass, "the id, signature, content and tags agree"), Signature)
	}
	if m.forged != nil {
		r.set(finding(Unknown, "without a good id and signature, the event is nobody's"), Signer, Witnessed)
		return
	}
	in.findTime(r)
	r.set(in.signer(r.ExistedBy), Signer)
	r.set(in.witnessed(r), Witnessed)
}

// signer takes the independent bound on the event's time, which may be zero.
func (in *inquiry) signer(bound time.Time) Finding {
	if len(in.trust.Signers) == 0 {
		return noSigner
	}
	ev, now := in.subject.event, time.Now()
	claimed := ev.CreatedAt.Time()
	f := finding(Fail, "signed by %s, which you did not name", ev.PubKey)
	for _, s := range in.trust.Signers {
		switch {
		case s.Key.String() != ev.PubKey:
		case s.Covers(claimed) && s.Covers(now):
			return finding(Pass, "signed by a key that you named")
		case s.Covers(claimed) && !bound.IsZero() && s.Covers(bound):
			return finding(Pass, "signed by a key that you named; its period has ended, and independent evidence puts the event inside it")
		case s.Covers(claimed) && now.After(claimed):
			f = finding(Unknown, "the key's period ended at %s; whoever holds it can backdate, and no independent evidence puts the event inside the period", moment(s.NotAfter))
		case f.Status == Fail:
			f = finding(Fail, "the event is dated %s, and your policy does not trust its key at that time", moment(claimed))
		}
	}
	return f
}

func (in *inquiry) witnessed(r *Report) Finding {
	switch {
	case in.Offline:
		return in.watched(r)
	case len(r.Relays) == 0:
		return finding(Unchecked, "no relay was named")
	}
	var served, possible []policy.Relay
	for i, answer := range r.Relays {
		if answer.Status == relay.Served {
			served = append(served, in.trust.Relays[i])
		}
		if answer.Status == relay.Served || answer.Status == relay.Unknown {
			possible = append(possible, in.trust.Relays[i])
		}
	}
	count := fmt.Sprintf("served by %d of %d relays", len(served), len(r.Relays))
	if voices := policy.Voices(served); voices < len(served) {
		count += fmt.Sprintf(", which count as %d because they share operators", voices)
	}
	f := finding(Fail, "%s; the quorum is %d", count, r.Quorum)
	if policy.Voices(served) >= r.Quorum {
		f.Status = Pass
	} else if policy.Voices(possible) >= r.Quorum {
		f.Status, f.Detail = Unknown, fmt.Sprintf("%s, and %d gave no answer", f.Detail, len(possible)-len(served))
	}
	return f
}
