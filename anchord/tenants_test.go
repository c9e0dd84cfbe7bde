package anchord_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// call returns the reply's body, or "nobody" if the account reaches nobody there.
func (p party) call(subject, body string) string {
	reply, err := p.nc.Request(subject, []byte(body), patience)
	if errors.Is(err, nats.ErrNoResponders) {
		return "nobody"
	}
	return string(must(reply, err).Data) + fmt.Sprint(reply.Header)
}

func TestTheWrongTenantLearnsNothingAndChangesNothing(t *testing.T) {
	t.Run("with one event for each root", func(t *testing.T) { tryAsTheWrongTenant(t, "") })
	t.Run("with compact batches", func(t *testing.T) { tryAsTheWrongTenant(t, compact) })
}

func tryAsTheWrongTenant(t *testing.T, mode string) {
	r, parties := withAccounts(t, mode+relays(honest(t)), false)
	owner, wrong := parties["billing"], parties["payouts"]
	overheard := must(wrong.nc.SubscribeSync("anchord.anchors.>"))
	must(0, wrong.nc.Flush())

	private := strings.Replace(requestFor(1), "{", `{"on_behalf_of": "a secret customer", `, 1)
	id := must(owner.SubmitJSON(t.Context(), "billing", []byte(private)))[0].AnchorID
	must(owner.Wait(t.Context(), id))
	token, _, err := owner.Use(t.Context(), id, "pay", 0)
	must(0, err)
	// One execution is under way, which the wrong tenant might end or see.
	begun, _, err := owner.Use(t.Context(), id, "begun", 0)
	must(0, err)
	must(owner.Redeem(t.Context(), id, "begun", begun))
	before := must(owner.Status(t.Context(), id))

	// These are in an order in which the owner's all succeed.
	calls := []struct{ name, body string }{
		{"status", `{"anchor_id": "ID"}`},
		{"bundle", `{"anchor_id": "ID"}`},
		{"find", `{"root": "` + rootOf(1).String() + `"}`},
		{"find", `{"scope": "run/1 é", "source": "billing"}`},
		{"list", `{}`},
		{"list", `{"source": "billing"}`},
		{"list", `{"scope": "run/1 é", "state": "complete"}`},
		{"use", `{"anchor_id": "ID", "execution_id": "pay"}`},
		{"use", `{"anchor_id": "ID", "execution_id": "once", "once": "scope"}`},
		{"redeem", `{"anchor_id": "ID", "execution_id": "pay", "token": "` + token + `"}`},
		{"list", `{"unfinished": true}`},
		{"done", `{"anchor_id": "ID", "execution_id": "begun"}`},
	}
	missing := anchor.ID(rootOf(404)).String()
	for _, c := range calls {
		body := strings.Replace(c.body, "ID", id.String(), 1)
		for _, subject := range []string{"anchord.api." + c.name, "anchord.source.billing." + c.name, "anchord.source.*." + c.name} {
			for _, p := range []party{wrong, parties["mailer"]} {
				if got := p.call(subject, body); got != "nobody" {
					t.Errorf("%s answers the wrong account: %s", subject, got)
				}
			}
		}
		own := "anchord.source.payouts." + c.name
		got := wrong.call(own, body)
		if !strings.Contains(c.body, "ID") {
			if !strings.HasPrefix(got, `{"records":[]`) && !strings.Contains(got, "confined") {
				t.Errorf("%s %s gives %s", own, body, got)
			}
			continue
		}
		ofNoAnchor := wrong.call(own, strings.Replace(c.body, "ID", missing, 1))
		if !strings.Contains(got, "not_found") || strings.ReplaceAll(got, id.String(), missing) != ofNoAnchor {
			t.Errorf("%s tells another's anchor from none:\n%s\n%s", own, got, ofNoAnchor)
		}
	}
	for _, subject := range []string{
		"anchord.roots.billing", "anchord.api.submit.billing", "anchord.source.payouts.cancel", "anchord.source.payouts.retire",
		"anchord.source.payouts.retry", "anchord.source.payouts.overview",
		"$JS.anchord.API.CONSUMER.INFO.ANCHORD_JOURNAL.billing", "$JS.anchord.API.CONSUMER.MSG.NEXT.ANCHORD_JOURNAL.billing",
		"$JS.anchord.API.STREAM.MSG.GET.ANCHORD_JOURNAL", "$JS.anchord.API.STREAM.INFO.ANCHORD_JOURNAL",
	} {
		if got := wrong.call(subject, `{"seq": 1}`); got != "nobody" {
			t.Errorf("%s answers the wrong account: %s", subject, got)
		}
	}
	refusal := must(wrong.SubmitJSON(t.Context(), "payouts", []byte(successorOf(id, 2))))[0]
	if refusal.Error.Code != record.CodeForeignPredecessor || strings.Contains(string(refusal.Bytes), "billing") {
		t.Errorf("a successor of another's anchor gives %s", refusal.Bytes)
	}
	if after := must(r.Status(t.Context(), id)); after.Revision != before.Revision {
		t.Errorf("the anchor has changed: %s", after.Bytes)
	}

	for _, c := range calls {
		got := owner.call("anchord.source.billing."+c.name, strings.Replace(c.body, "ID", id.String(), 1))
		if strings.HasPrefix(got, `{"error"`) || !strings.Contains(got, rootOf(1).String()) {
			t.Errorf("the owner's %s gives %s", c.name, got)
		}
	}
	// The first confirmation that it hears is that of its own rejection.
	if first := must(overheard.NextMsg(patience)); first.Subject != "anchord.anchors.payouts."+refusal.AnchorID.String() {
		t.Errorf("it overheard %s", first.Subject)
	}
}

func TestAConfinedClientKeepsToItsSource(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.submit(requestFor(1))
	c := must(client.New(r.nc, client.Options{Source: "other"}))
	if _, err := c.Status(t.Context(), idOf(1)); !errors.Is(err, client.ErrNotFound) {
		t.Errorf("another source's anchor gives %v", err)
	}
	refused := r.refuses(record.CodeInvalidRequest)
	refused(c.Cancel(t.Context(), idOf(1), ""))
	refused(client.Record{}, c.Follow(t.Context(), client.FollowOptions{Source: "app"}, nil))
	_, err := c.Enqueue(t.Context(), "app", []byte(requestFor(2)))
	refused(client.Record{}, err)
	_, err = c.Export(t.Context(), nil)
	refused(client.Record{}, err)
	if _, err := client.New(r.nc, client.Options{Source: "*"}); err == nil {
		t.Error("a wildcard was taken for a source")
	}
}

func TestAConfinedSubscriberToACompactSourceIsRefused(t *testing.T) {
	t.Parallel()
	r := start(t, compact+"batch.except = ['excepted']\n"+relays(honest(t)))
	follow := func(source anchor.Source) error {
		ctx, ready := context.WithCancel(t.Context())
		defer ready()
		return must(client.New(r.nc, client.Options{Source: source})).Follow(ctx, client.FollowOptions{Ready: ready}, nil)
	}
	if err := follow("app"); err == nil || !strings.Contains(err.Error(), "batch.except") {
		t.Errorf("got %v", err)
	}
	must(0, follow("excepted"))
}
