package anchord_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

func honest(t *testing.T) *relaytest.Relay {
	t.Helper()
	return relaytest.Scripted(t, relaytest.Script{})
}

func TestAPlainPublishBecomesAnAnchor(t *testing.T) {
	t.Parallel()
	r := start(t, "quorum = 'all'"+relays(relaytest.Khatru(t), relaytest.Khatru(t)))
	live := must(r.nc.SubscribeSync("anchord.anchors.app." + idOf(1).String()))
	must(0, r.nc.Publish("anchord.roots.app", []byte(requestFor(1))))

	r.await(idOf(1), "complete served,served")
	stored := r.history()[idOf(1)]
	if got := describe(stored[0].Record); got != "pending waiting,waiting" || stored[0].Evidence[0].Digest != digest.Sum([]byte(requestFor(1))) {
		t.Errorf("the first record is %s", stored[0].Bytes)
	}
	for _, want := range stored {
		if msg := must(live.NextMsg(patience)); !bytes.Equal(msg.Data, want.Bytes) || msg.Header.Get("Anchor-State") != string(want.State) {
			t.Errorf("confirmed %v %s\nstored %s", msg.Header, msg.Data, want.Bytes)
		}
	}

	q := witness.Query{Target: witness.ScopeTarget("run/1 é"), Signers: []relay.PublicKey{r.info.Signer}, Relays: r.info.Relays}
	if report := must(witness.Check(t.Context(), q)); report.Meets(q.Required()...) != witness.Pass || *report.AnchorID != idOf(1) {
		t.Errorf("the witness reports %+v", report)
	}
}

func TestTheSameClaimMakesNoSecondEvent(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, relays(target))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { must(r.SubmitJSON(t.Context(), "app", []byte("["+requestFor(1)+","+requestFor(1)+"]"))) })
		wg.Go(func() { must(r.Enqueue(t.Context(), "app", []byte(requestFor(1)))) })
	}
	wg.Wait()
	first := r.await(idOf(1), "complete served")

	// Only a later second would give another event.
	eventually(t, "the clock moves", func() bool { return time.Now().Unix() > int64(first.Event.CreatedAt) })
	r.stop()
	r.start()
	again := r.submit(strings.Replace(requestFor(1), rootOf(1).String(), "0x"+strings.ToUpper(rootOf(1).String()), 1))
	if !bytes.Equal(again[0].Bytes, first.Bytes) {
		t.Errorf("the repeat got %s", again[0].Bytes)
	}
	r.submit(requestFor(2))
	r.await(idOf(2), "complete served")
	for _, ev := range target.Received() {
		if ev.Content == first.Event.Content && ev.String() != first.Event.String() {
			t.Errorf("the relay got a second event: %s", ev)
		}
	}
}

func TestBadRequestsAreRejectedAndKept(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, relays(target))
	bad := fmt.Sprintf(`{"root": "%s", "scope": "run/2", "pasport": {}}`, rootOf(2))
	records := r.submit("[" + requestFor(1) + ", " + bad + ", " + requestFor(3) + "]")

	rejection := records[1]
	if rejection.AnchorID != anchor.ID(digest.Sum([]byte("rejected\napp\n"+bad))) || rejection.Event != nil ||
		!strings.Contains(rejection.Error.Message, `did you mean "passport"?`) ||
		rejection.Request.Root != rootOf(2).String() || *rejection.Request.Index != 1 {
		t.Errorf("got %s", rejection.Bytes)
	}
	letters := r.stream("ANCHORD_DEAD_LETTER")
	kept := must(letters.GetLastMsgForSubject(t.Context(), strings.TrimPrefix(rejection.Evidence[0].Ref, "dead-letter:")))
	if string(kept.Data) != bad || letters.CachedInfo().Config.MaxAge != 7*24*time.Hour {
		t.Errorf("kept %q for %s", kept.Data, letters.CachedInfo().Config.MaxAge)
	}
	if _, err := r.Wait(t.Context(), rejection.AnchorID); !errors.Is(err, client.ErrCannotComplete) {
		t.Errorf("waiting for a rejection: %v", err)
	}
	if again := r.submit(bad); !bytes.Equal(again[0].Bytes, rejection.Bytes) {
		t.Errorf("the repeat got %s", again[0].Bytes)
	}

	for _, c := range []struct{ source, message, want string }{
		{"app", "{", "rejected invalid_json"},
		{"app", "", "rejected invalid_json"},
		{"app", strings.Repeat("x", 8<<20), "rejected too_large"},
		{"_batch", requestFor(1), "rejected invalid_source"},
		{"two.tokens", requestFor(1), "rejected invalid_source"},
		{"*", requestFor(1), "rejected invalid_source"},
		{"\x1b[2J\xff", requestFor(1), "rejected invalid_source"},
	} {
		must(0, r.nc.Publish("anchord.roots."+c.source, []byte(c.message)))
		got := r.await(record.RejectionID(c.source, []byte(c.message)), c.want)
		if c.source != "app" && got.Source != "_invalid" {
			t.Errorf("source %q was filed under %q", c.source, got.Source)
		}
	}
	must(0, r.nc.Publish("anchord.roots.app", []byte(requestFor(4))))
	for _, n := range []int{1, 3, 4} {
		r.await(idOf(n), "complete served")
	}
	if got := target.Received(); len(got) != 3 {
		t.Errorf("the relay got %d events", len(got))
	}
}

func TestPrivateMembersStayPrivate(t *testing.T) {
	t.Parallel()
	target := honest(t)
	r := start(t, relays(target))
	message := fmt.Sprintf(`{"root": "%s", "passport": {"construction": "rfc6962"}, "on_behalf_of": "a principal", "manifest": {"leaves": ["a secret"]}}`,
		digest.Sum([]byte("\x00a secret")))
	got := r.await(must(r.Enqueue(t.Context(), "app", []byte(message)))[0], "complete served")
	if sent := target.Received()[0].String(); got.OnBehalfOf != "a principal" || bytes.Contains(got.Bytes, []byte("secret")) ||
		strings.Contains(sent, "secret") || strings.Contains(sent, "principal") {
		t.Errorf("recorded %s\nsent %s", got.Bytes, sent)
	}
	eventually(t, "the manifest is forgotten", func() bool { return r.stream("ANCHORD_ROOTS").CachedInfo().State.Msgs == 0 })
}

func TestLookUps(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	req := request.Request{Root: rootOf(1), Passport: must(anchor.BuiltIn(anchor.RFC6962)), Scope: "a\u2028b"}
	older, newer := must(r.Submit(t.Context(), "one", req)), must(r.Submit(t.Context(), "two", req))
	stored := r.await(newer.AnchorID, "complete served")
	for _, c := range []struct {
		search client.Search
		want   []anchor.ID
	}{
		{client.Search{Root: &req.Root}, []anchor.ID{newer.AnchorID, older.AnchorID}},
		{client.Search{Scope: req.Scope, Source: "one"}, []anchor.ID{older.AnchorID}},
		{client.Search{Scope: "a"}, nil},
	} {
		records, more, err := r.Find(t.Context(), c.search)
		if err != nil || more || !slices.EqualFunc(records, c.want, func(r client.Record, id anchor.ID) bool { return r.AnchorID == id }) {
			t.Fatalf("%+v: got %v, %v, %v", c.search, records, more, err)
		}
		if len(records) == 2 && !bytes.Equal(records[0].Bytes, stored.Bytes) {
			t.Errorf("the bytes changed on the way: %s", records[0].Bytes)
		}
	}

	for body, want := range map[string]string{
		`{"anchor_id": "` + rootOf(9).String() + `"}`: `{"error":{"code":"not_found"`,
		`{"anchor_id": "abc"}`:                        `{"error":{"code":"invalid_request","message":"anchor_id: has 3 hex digits`,
		`{"id": 1}`:                                   `{"error":{"code":"invalid_request"`,
	} {
		if reply := must(r.nc.Request("anchord.api.status", []byte(body), patience)); !strings.HasPrefix(string(reply.Data), want) {
			t.Errorf("%s: got %s", body, reply.Data)
		}
	}
}

func TestACallerCannotAimAReplyAtTheJournal(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	must(0, r.nc.PublishRequest("anchord.api.submit.app", "anchord.journal.app."+idOf(2).String(), []byte(requestFor(1))))
	eventually(t, "the call is ignored", func() bool { return strings.Contains(r.log.String(), "reply subject is reserved") })
	if n := r.stream(r.journal).CachedInfo().State.Msgs; n != 0 {
		t.Errorf("the journal has %d messages", n)
	}
}
