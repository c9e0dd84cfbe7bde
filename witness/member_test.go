package witness_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// batched returns a batch of three claims under the source, and the middle one's record.
func batched(source anchor.Source) (batch *nostr.Event, member record.Record) {
	c := claim()
	batchClaim, places, err := record.NewBatch([]anchor.ID{{1}, must(c.ID()), {3}})
	batchClaim.Source = must(source, err)
	batch = sign(batchClaim)
	places[1].AnchorID = anchor.IDOf(batch)
	return batch, record.Record{
		Version: 1, AnchorID: must(c.ID()), Source: c.Source, Revision: 1, State: record.Pending,
		Claim: &c, Policy: &record.Policy{}, Batch: &places[1], Event: batch,
	}
}

func recordTarget(r record.Record) witness.Target {
	return must(witness.ReadTarget(bytes.NewReader(must(r.Marshal()))))
}

func TestAMemberIsCheckedThroughItsBatch(t *testing.T) {
	batch, member := batched(record.BatchSource)
	q := trusting(t, 1)
	q.Relays, q.Manifest = []relay.URL{honest(t, batch, saw(watchers[0], batch, time.Second))}, read(steps)
	// A confirmation has no event attached, so the batch is fetched.
	for _, member.Event = range []*nostr.Event{nil, batch} {
		q.Target = recordTarget(member)
		r := expect(t, q, attested+" time=pass manifest=pass construction=pass root=pass [served] pass")
		if says(t, r, witness.History, witness.Unknown, "cannot be searched"); *r.AnchorID != member.AnchorID || r.Claim.Scope != claim().Scope {
			t.Errorf("the report is about %s", r.AnchorID)
		}
		says(t, check(t, fromFile(bundleFile(r, true))), witness.Root, witness.Pass, "")
	}

	q = byRoot(q.Relays...)
	says(t, check(t, q), witness.Witnessed, witness.Unknown, "this signer batches")
	q.Relays = []relay.URL{honest(t, batch, sign(claim()))}
	says(t, check(t, q), witness.History, witness.Unknown, "this signer batches")
	q.Relays = []relay.URL{honest(t, sign(claim()), must(must(anchor.ReadEvent(batch)).Sign(stranger, epoch)))}
	says(t, check(t, q), witness.History, witness.Pass, "")
}

func TestAMemberCannotBeForged(t *testing.T) {
	// A producer anchors a tree of another's claims as its own root.
	_, underAProducer := batched("mallory")
	_, changed := batched(record.BatchSource)
	changed.Claim.Scope = "another"
	changed.AnchorID = must(changed.Claim.ID())
	_, recounted := batched(record.BatchSource)
	recounted.Batch.LeafCount = 4
	for want, member := range map[string]record.Record{`only one of "_batch"`: underAProducer, "does not lead": changed, "another passport or count": recounted} {
		q := byRoot(honest(t, member.Event))
		q.Target, q.Manifest = recordTarget(member), read(steps)
		says(t, expect(t, q, "signature=fail signer=unknown witnessed=unknown time=unknown manifest=unknown construction=unknown root=unknown [served] fail"), witness.Signature, witness.Fail, want)
	}
}

func TestADecisionOnAMemberCoversNoOther(t *testing.T) {
	batch, member := batched(record.BatchSource)
	q := witness.Query{Target: recordTarget(member), Manifest: read(steps), Policy: readPolicy("[[signers]]\nkey = %q\n[[relays]]\nurl = %q", signer, honest(t, batch))}
	_, decision, err := witness.Accept(t.Context(), q, stranger, "")
	sibling := member
	sibling.Claim = new(variant("x"))
	sibling.AnchorID = must(must(sibling.Claim, err).ID())
	for i, target := range []witness.Target{
		recordTarget(member), must(witness.ParseTarget(member.AnchorID.String())),
		recordTarget(sibling), witness.EventTarget(batch), must(witness.ParseTarget(batch.ID)),
	} {
		q.Target = target
		if got := terms(t, decision, []relay.PublicKey{stranger.Public()}, q); (got == "") != (i < 2) {
			t.Errorf("target %d: %q", i, got)
		}
	}
}
