package witness

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// ReadTarget reads an event, a record, a bundle, or anything else that has its
// event as the member "event", such as a report. Of all but a bundle, only the
// signed event is used: the rest is someone's word. It also reads a list with one
// target in it, as [ReadTargets] takes it, such as a relay's EVENT message or a link.
func ReadTarget(r io.Reader) (Target, error) {
	decoded, err := text.NewReader(r, 4096, manifest.MaxBytes)
	if err != nil {
		return Target{}, err
	}
	// A bundle may be very large, so what cannot be one is refused by its start.
	start, _ := decoded.Peek(decoded.Size())
	start = bytes.TrimSpace(start)
	if len(start) > 0 && start[0] != '{' && start[0] != '[' {
		firstWord := bytes.Fields(start)[0]
		if _, err := ParseTarget(string(firstWord)); err != nil {
			return Target{}, errNoTarget
		}
	}
	data, err := text.Read(decoded, maxBundleBytes)
	if err != nil {
		return Target{}, err
	}
	t, fileErr := parseTargetFile(data)
	if fileErr == nil {
		return t, nil
	}
	list, err := parseList(data)
	switch {
	case err != nil && (len(start) == 0 || start[0] == '{'):
		return Target{}, fileErr
	case err != nil:
		return Target{}, fmt.Errorf("%w, or a list of one (%w)", errNoTarget, err)
	case len(list.targets) > 1:
		return Target{}, fmt.Errorf("it holds %d targets; to check each, give it to witness check as --from", len(list.targets))
	}
	return list.targets[0], nil
}

var errNoTarget = errors.New("it must be a JSON object that holds an event, a record or a bundle")

func parseTargetFile(data []byte) (t Target, err error) {
	o, err := strictjson.ReadObject(data)
	switch {
	case err != nil:
		return Target{}, cmp.Or(strictjson.Check(data), err)
	case o.Has("bundle_version"):
		return bundleTarget(data)
	case o.Has("record_version"):
		return recordTarget(data)
	case o.Has("event") && o.Has("batch"):
		t.name.Member = &Member{}
		if err := strictjson.Decode(data, t.name.Member); err != nil {
			return Target{}, err
		}
		fallthrough
	case o.Has("event"):
		data = o["event"]
	}
	t.event, err = relay.DecodeEvent(data)
	return t, err
}

func recordTarget(data []byte) (Target, error) {
	r, err := record.Parse(data)
	if err != nil {
		return Target{}, err
	}
	if r.State == record.Rejected {
		return Target{}, errors.New("the record is a rejection, so nothing was signed")
	}
	// Otherwise a pass for the event would seem to vouch for another claim. An
	// altered event goes on, to fail its own finding.
	t := Target{event: r.Event}
	switch stated, err := r.Claim.ID(); {
	case r.Batch == nil && (err != nil || stated != anchor.IDOf(r.Event) || r.AnchorID != stated) && relay.Verify(r.Event) == nil:
		return Target{}, errors.New("the record's claim and anchor_id are not those of its event")
	case r.Batch != nil && (err != nil || stated != r.AnchorID):
		return Target{}, errors.New("the record's anchor_id is not that of its claim")
	case r.Batch != nil:
		t.name.Member = &Member{Claim: *r.Claim, Batch: *r.Batch}
		if r.Event == nil {
			t.name.AnchorID = (*digest.Digest)(&r.Batch.AnchorID)
		}
	}
	if r.Timestamp != nil && r.Timestamp.Event != nil {
		t.related = append(t.related, r.Timestamp.Event)
	}
	if r.OTS != nil && r.OTS.Event != nil {
		t.related = append(t.related, r.OTS.Event)
	} else if r.OTS != nil {
		t.pendingProof, _ = ots.Parse(r.OTS.Pending) // it would count for nothing anyway
	}
	for _, named := range r.Relays {
		t.hints = append(t.hints, named.URL)
		if !named.AckedAt.IsZero() {
			t.acknowledgements = append(t.acknowledgements, Acknowledgement{URL: named.URL, At: named.AckedAt})
		}
	}
	return t, nil
}
