package witness_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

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
	otherCase, otherCount, harmless := variant("x"), claim(), signed(signer, 1, epoch)
	otherCase.Source, otherCount.Passport.LeafCount = "App", 2
	signedAgain := must(claim().Sign(signer, epoch.Add(time.Hour)))
	for name, c := range map[string]struct {
		others  []*nostr.Event
		status  witness.Status
		detail  string
		related string
	}{
		"alone":                         {nil, witness.Pass, "show no rival", "[]"},
		"a rival":                       {[]*nostr.Event{sign(variant("x"))}, witness.Fail, "another root", "[rival]"},
		"a stranger's rival":            {[]*nostr.Event{must(variant("x").Sign(stranger, epoch))}, witness.Pass, "", "[]"},
		"another source":                {[]*nostr.Event{sign(otherSource), sign(foreignSuccessor)}, witness.Pass, "another source", "[other_source other_source]"},
		"the source in capitals":        {[]*nostr.Event{sign(otherCase)}, witness.Fail, `under the source "App"`, "[rival]"},
		"the same root, another count":  {[]*nostr.Event{sign(otherCount)}, witness.Fail, "another list", "[rival]"},
		"a deleted event that is there": {[]*nostr.Event{harmless, signed(signer, 5, epoch, nostr.Tag{"e", harmless.ID})}, witness.Pass, "", "[]"},
		"a deletion by address":         {[]*nostr.Event{harmless, signed(signer, 5, epoch, nostr.Tag{"e", harmless.ID}, nostr.Tag{"a", "4262::x"})}, witness.Unknown, "cannot be seen", "[]"},
		"its other signing's deletion":  {[]*nostr.Event{signedAgain, signed(signer, 5, epoch, nostr.Tag{"e", signedAgain.ID})}, witness.Fail, "delete it", "[deletion]"},
		"an earlier request to vanish":  {[]*nostr.Event{signed(signer, 62, epoch.Add(-time.Second))}, witness.Unknown, "cannot be seen", "[]"},
		"the same root":                 {[]*nostr.Event{sign(sameRoot)}, witness.Pass, "", "[]"},
		"a successor":                   {[]*nostr.Event{sign(variant("2", claim()))}, witness.Pass, "superseded by", "[successor]"},
		"a line via another scope":      {[]*nostr.Event{sign(renamed), sign(variant("3", renamed))}, witness.Pass, "", "[successor successor]"},
		"a deletion":                    {[]*nostr.Event{signed(signer, 5, epoch, nostr.Tag{"e", ours.ID})}, witness.Fail, "delete it", "[deletion]"},
		"a stranger's deletion":         {[]*nostr.Event{signed(stranger, 5, epoch, nostr.Tag{"e", ours.ID})}, witness.Pass, "", "[]"},
		"another event's deletion":      {[]*nostr.Event{signed(signer, 5, epoch, nostr.Tag{"e", hash})}, witness.Unknown, "cannot be seen", "[]"},
		"a request to vanish":           {[]*nostr.Event{signed(signer, 62, epoch)}, witness.Fail, "delete it", "[deletion]"},
		"an unreadable claim":           {[]*nostr.Event{signed(signer, anchor.Kind, epoch, anchor.ScopeTag(claim().Scope))}, witness.Unknown, "cannot be read", "[]"},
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

func TestTwoSetsOfBooksUnderOneRootAreRivals(t *testing.T) {
	books := func(steps string) *nostr.Event {
		c := claim()
		c.Passport.ManifestDigest = new(must(read(steps).Digest()))
		return sign(c)
	}
	first, second := books(steps), books(strings.Replace(steps, "abab", "cdcd", 1))
	q := byRoot(honest(t, first, second))
	for _, ev := range []*nostr.Event{first, second} {
		q.Target = witness.EventTarget(ev)
		says(t, check(t, q), witness.History, witness.Fail, "the same root over another list")
	}
}

func TestAClaimWithNoNameSaysThatNoRivalWasSearchedFor(t *testing.T) {
	unnamed := claim()
	unnamed.Scope = ""
	for c, want := range map[*anchor.Claim]bool{&unnamed: true, new(claim()): false} {
		r := check(t, byRoot(honest(t, sign(*c))))
		const notSearched = "no rival could be searched for"
		if strings.Contains(r.Findings[witness.History].Detail, notSearched) != want || unproven(r, notSearched) != want {
			t.Errorf("with the scope %q: %v, %q", c.Scope, r.Findings[witness.History], r.NotEstablished)
		}
	}
}

func TestAPolicyCanForbidSuccessors(t *testing.T) {
	replaced, renamed, migrated := variant("other steps", claim()), variant("other steps", claim()), variant("migrated", claim())
	renamed.Passport.Construction = "x-new-name"
	migrated.Passport = must(anchor.BuiltIn(anchor.AER1SeqReceiptHash))
	for _, c := range []struct {
		rule      string
		successor anchor.Claim
		status    witness.Status
	}{
		{"any", replaced, witness.Pass},
		{"migration", replaced, witness.Fail},
		{"migration", renamed, witness.Fail},
		{"migration", migrated, witness.Pass},
		{"none", migrated, witness.Fail},
	} {
		first, later := sign(claim()), must(c.successor.Sign(signer, epoch.AddDate(0, 0, 80)))
		q := witness.Query{Policy: readPolicy("successors = %q\n[[signers]]\nkey = %q\n[[relays]]\nurl = %q", c.rule, signer, honest(t, first, later))}
		q.Target = witness.EventTarget(later)
		says(t, check(t, q), witness.History, c.status, fmt.Sprintf("It supersedes anchor %s of 2023-11-14T22:13:20Z", anchor.IDOf(first)))
		q.Target = witness.EventTarget(first)
		says(t, check(t, q), witness.History, c.status, "superseded by")
	}

	// A predecessor that is nowhere cannot show a migration.
	q := witness.Query{Target: witness.EventTarget(sign(migrated))}
	q.Policy = readPolicy("successors = 'migration'\n[[signers]]\nkey = %q\n[[relays]]\nurl = %q", signer, honest(t, sign(migrated)))
	says(t, check(t, q), witness.History, witness.Unknown, "which was not found")
}

func TestAScopeNamesTheLastOfItsLine(t *testing.T) {
	successor := func(root string, name anchor.Construction) anchor.Claim {
		c := variant(root, claim())
		c.Passport = must(anchor.BuiltIn(name))
		return c
	}
	migrated, replaced := successor("x", anchor.AER1SeqReceiptHash), successor("x", anchor.AER1ReceiptID)
	for _, c := range []struct {
		last, checked anchor.Claim
		steps, choice string
	}{
		{migrated, migrated, "", "The last was checked"},
		{migrated, claim(), steps, "its construction fits your steps"},
		{replaced, replaced, steps, "The last was checked"},
	} {
		q := byRoot(honest(t, sign(claim()), sign(c.last)))
		q.Target = witness.ScopeTarget(claim().Scope)
		if c.steps != "" {
			q.Manifest = read(c.steps)
		}
		if r := check(t, q); r.AnchorID == nil || *r.AnchorID != must(c.checked.ID()) || !strings.Contains(r.Choice, c.choice) {
			t.Errorf("checked %v: %s", r.AnchorID, r.Choice)
		}
	}
}

func TestALongLineUnderOneScopeIsFoundWhole(t *testing.T) {
	last := claim()
	events := []*nostr.Event{sign(last)}
	for i := range 150 {
		last = variant(fmt.Sprint(i), last)
		events = append(events, must(last.Sign(signer, epoch.Add(time.Duration(i)*time.Second))))
	}
	r := check(t, byRoot(honest(t, events...)))
	says(t, r, witness.History, witness.Pass, "superseded by")
	if len(r.Related) != 150 {
		t.Errorf("%d successors were found", len(r.Related))
	}
	says(t, check(t, byRoot(honest(t, append(events, sign(variant("x")))...))), witness.History, witness.Fail, "another root")
}
