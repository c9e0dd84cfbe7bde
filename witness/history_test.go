package witness_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// variant returns claim() with another root, superseding the given claim if any.
func variant(root string, supersedes ...anchor.Claim) anchor.Claim {
	c := claim()
	c.Root = digest.Sum([]byte(root))
	for _, earlier := range supersedes {
		c.Supersedes = new(must(earlier.ID()))
	}
	return c
}

func relations(r *witness.Report) string {
	var names []witness.Relation
	for _, other := range r.Related {
		names = append(names, other.Relation)
	}
	return fmt.Sprint(names)
}

func TestHistory(t *testing.T) {
	ours := sign(claim())
	otherSource, sameRoot, renamed := variant("x"), claim(), variant("2", claim())
	otherSource.Source, sameRoot.Passport.LeafCount, renamed.Scope = "shop", 0, "elsewhere"
	foreignSuccessor := variant("x", claim())
	foreignSuccessor.Source = "other"
	for name, c := range map[string]struct {
		others  []*nostr.Event
		status  witness.Status
		detail  string
		related string
	}{
		"alone":                    {nil, witness.Pass, "show no rival", "[]"},
		"a rival":                  {[]*nostr.Event{sign(variant("x"))}, witness.Fail, "another root", "[rival]"},
		"a stranger's rival":       {[]*nostr.Event{must(variant("x").Sign(stranger, epoch))}, witness.Pass, "", "[]"},
		"another source":           {[]*nostr.Event{sign(otherSource), sign(foreignSuccessor)}, witness.Pass, "another source", "[other_source other_source]"},
		"the same root":            {[]*nostr.Event{sign(sameRoot)}, witness.Pass, "", "[]"},
		"a successor":              {[]*nostr.Event{sign(variant("2", claim()))}, witness.Pass, "superseded by", "[successor]"},
		"a line via another scope": {[]*nostr.Event{sign(renamed), sign(variant("3", renamed))}, witness.Pass, "", "[successor successor]"},
		"a deletion":               {[]*nostr.Event{signed(signer, 5, epoch, nostr.Tag{"e", ours.ID})}, witness.Fail, "delete it", "[deletion]"},
		"a stranger's deletion":    {[]*nostr.Event{signed(stranger, 5, epoch, nostr.Tag{"e", ours.ID})}, witness.Pass, "", "[]"},
		"another event's deletion": {[]*nostr.Event{signed(signer, 5, epoch, nostr.Tag{"e", hash})}, witness.Unknown, "cannot be seen", "[]"},
		"a request to vanish":      {[]*nostr.Event{signed(signer, 62, epoch)}, witness.Fail, "delete it", "[deletion]"},
		"an unreadable claim":      {[]*nostr.Event{signed(signer, anchor.Kind, epoch, anchor.ScopeTag(claim().Scope))}, witness.Unknown, "cannot be read", "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			// One relay is enough to show a relative.
			q := byRoot(honest(t, ours), honest(t, append(c.others, ours)...))
			q.Target = must(witness.ParseTarget(ours.ID))
			r := check(t, q)
			if says(t, r, witness.History, c.status, c.detail); relations(r) != c.related {
				t.Errorf("related: %s", relations(r))
			}
		})
	}
}

func TestLineageFromTheLaterEnd(t *testing.T) {
	second := variant("2", claim())
	third, fork := variant("3", second), variant("4", second)
	q := byRoot(honest(t, sign(claim()), sign(second), sign(third)))
	q.Target = must(witness.ParseTarget(third.Root.String()))
	r := check(t, q)
	if says(t, r, witness.History, witness.Pass, ""); relations(r) != "[predecessor predecessor]" || *r.Related[1].AnchorID != must(claim().ID()) {
		t.Errorf("related: %s", relations(r))
	}

	q.Relays = []relay.URL{honest(t, sign(third), sign(fork))}
	r = check(t, q)
	if says(t, r, witness.History, witness.Fail, fork.Root.String()); relations(r) != "[predecessor rival]" || r.Related[0].Event != nil {
		t.Errorf("related: %s", relations(r))
	}
}

func TestHistoryIsUnknownUnlessEveryRelayIsReadToTheEnd(t *testing.T) {
	ours := sign(claim())
	refusesDeletions := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		if slices.Contains(f.Kinds, nostr.KindDeletion) {
			c.Send("CLOSED", sub, "blocked: no")
		} else {
			c.Serve(sub, f)
		}
	}}
	r := check(t, byRoot(honest(t, ours), holding(t, refusesDeletions, ours)))
	says(t, r, witness.Witnessed, witness.Pass, "2 of 2")
	says(t, r, witness.History, witness.Unknown, "blocked: no")
}

func TestADeletedEventShowsItsDeletionRequest(t *testing.T) {
	ours := sign(claim())
	q := byRoot(honest(t, signed(signer, 5, epoch, nostr.Tag{"e", ours.ID})))
	q.Target = must(witness.ParseTarget(ours.ID))
	says(t, check(t, q), witness.History, witness.Fail, "delete it")
}

func TestAKeyOutsideItsPeriodSupersedesNothing(t *testing.T) {
	q := byRoot(honest(t, sign(claim()), must(variant("2", claim()).Sign(stranger, epoch))))
	for notAfter, want := range map[string]string{"2099-01-01": "[successor]", "2001-01-01": "[]"} {
		q.Signers, q.Policy = nil, readPolicy("[[signers]]\nkey = %q\n[[signers]]\nkey = %q\nnot_after = %s", signer, stranger, notAfter)
		if got := relations(check(t, q)); got != want {
			t.Errorf("trusted until %s: %s", notAfter, got)
		}
	}
}

func TestAMigratedWorkflowMayStillNameItsOldConstruction(t *testing.T) {
	m := read(`{"merkle_version": "receipt-id-v0", "steps": ` + steps + `}`)
	next := claimOf(m, anchor.AER1SeqReceiptHash)
	says(t, offline(t, next, witness.Query{Manifest: m}), witness.Construction, witness.Fail, "merkle_version")
	next.Supersedes = new(must(claim().ID()))
	says(t, offline(t, next, witness.Query{Manifest: m}), witness.Construction, witness.Pass, "")
}
