package anchord_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip46"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker/bunkertest"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

func remoteSigner(t *testing.T) *bunkertest.Signer {
	t.Helper()
	return bunkertest.Start(t, must(relay.GenerateKey()), bunkertest.Relay(t).URL())
}

func signedBy(s *bunkertest.Signer) string {
	return fmt.Sprintf("signer.bunker_file = %q\nsigner.public_key = %q\n", s.File(), s.Key.Public())
}

// expectUnavailable requires a call to be refused for now, with this reason.
func (r *rig) expectUnavailable(message, reason string) {
	r.Helper()
	_, err := r.SubmitJSON(r.Context(), "app", []byte(message))
	refusal, ok := errors.AsType[*record.Error](err)
	if !ok || refusal.Code != record.CodeUnavailable || !strings.Contains(refusal.Message, reason) || strings.Contains(refusal.Message, "signer.example") {
		r.Errorf("got %v, want unavailable for %q", err, reason)
	}
}

// expectNoSecret looks for the URI's in all that the daemon shows and stores.
func (r *rig) expectNoSecret() {
	r.Helper()
	_, journal := r.export()
	for where, text := range map[string]string{
		"log":      r.log.String(),
		"page":     r.shows("/", "</html>"),
		"metrics":  r.shows("/metrics", "anchord_signer_up"),
		"overview": fmt.Sprintf("%+v", *must(r.Overview(r.Context())).RemoteSigner),
		"journal":  string(journal),
		"policy":   string(must(anchord.AuditPolicy(r.optionsWhileRunning()))),
		"doctor":   fmt.Sprint(must(anchord.Doctor(r.Context(), r.optionsWhileRunning(), false))),
	} {
		if strings.Contains(text, "sesame") {
			r.Errorf("the secret is in the %s:\n%s", where, text)
		}
	}
}

func (r *rig) optionsWhileRunning() anchord.Options {
	opts := r.options()
	opts.NATSURL = r.info.NATSURL
	return opts
}

// membersOnly returns a relay that takes events only from a connection that has
// authenticated with the key.
func membersOnly(t *testing.T, key relay.PublicKey) *relaytest.Relay {
	t.Helper()
	var admitted sync.Map
	return relaytest.Scripted(t, relaytest.Script{
		OnConnect: func(c *relaytest.Conn) { c.Send("AUTH", "challenge") },
		OnAuth: func(c *relaytest.Conn, ev *nostr.Event) {
			isMember := ev.PubKey == key.String() && relay.Verify(ev) == nil
			admitted.Store(c, isMember)
			c.Send("OK", ev.ID, isMember, "")
		},
		OnEvent: func(c *relaytest.Conn, ev *nostr.Event) {
			if isMember, _ := admitted.Load(c); isMember == true {
				c.Accept(ev)
			} else {
				c.Send("OK", ev.ID, false, "auth-required: members only")
			}
		},
	})
}

func TestAJournalGoesOnWithItsKeyHeldRemotely(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	key, _, err := keyfile.ReadOrCreate(filepath.Join(r.dir, "key"))
	must(0, err)
	authority, private := stamptest.New(t), membersOnly(t, key.Public())
	config := "key_file = 'key'\ncheckpoint.interval = '100ms'\n" + tsa(authority.URL) + relays(private)
	r.configure(config)
	r.start()
	first := r.submit(requestFor(1))[0]
	r.await(idOf(1), "complete served")

	// The doctor comes first, and must not use up the secret.
	remote := bunkertest.Start(t, key, bunkertest.Relay(t).URL())
	r.stop()
	r.configure(signedBy(remote) + config)
	r.examine(r.options(), false, "signer pass it signed a test event as "+key.String(), "signer warn a key file is still on this machine")
	must(0, os.Remove(filepath.Join(r.dir, "key")))

	for n, mode := range []string{"", batching, compact} {
		r.restart(mode + signedBy(remote) + config)
		r.submit(requestFor(n + 2))
		r.boundOf(targetOf(r.carrierOf(n+2)), authority.Root)
	}
	r.awaitCovered()
	if again := r.submit(requestFor(1))[0]; again.Event.String() != first.Event.String() {
		t.Errorf("a repeat has the event %s", again.Event)
	}
	for _, ev := range private.Received() {
		if ev.PubKey != key.String() || relay.Verify(ev) != nil {
			t.Errorf("a relay received %s", ev)
		}
	}
	if _, err := os.Stat(r.dataFile("key")); err == nil || r.logged("another key signed") {
		t.Error("the daemon made a key, or took the signer's for another")
	}
	r.expectNoSecret()

	r.stop()
	r.expectDraft([]relay.PublicKey{key.Public()}, false)
	r.examine(r.options(), true, private.URL()+" pass it took a test event")
}

// carrierOf returns the id of the anchor whose event carries root n.
func (r *rig) carrierOf(n int) anchor.ID {
	if rec := must(r.Status(r.Context(), idOf(n))); rec.Batch != nil {
		return rec.Batch.AnchorID
	}
	return idOf(n)
}

func TestRootsWaitWhileTheSignerIsAway(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]string{"single": "", "batched": batching, "compact": compact} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rootsWait(t, mode)
		})
	}
}

func rootsWait(t *testing.T, mode string) {
	remote, late := remoteSigner(t), honest(t)
	late.SetOnline(false)
	r := newRig(t, mode+signedBy(remote)+relays(late))
	r.stuckAfter = time.Nanosecond
	r.start()
	r.submit(requestFor(1))
	r.shows("/metrics", "anchord_signer_up 1")
	remote.Leave()

	// The daemon starts without its signer, and does all that needs no signature.
	r.stop()
	r.start()
	r.produce(2, 5)
	successor := must(r.Enqueue(r.Context(), "app", []byte(successorOf(idOf(2), 5))))[0]
	bad := must(r.Enqueue(r.Context(), "app", []byte(`{"root": "bad"}`)))[0]
	late.SetOnline(true)
	r.await(idOf(1), "complete served")
	eventually(t, "the bad request is rejected", func() bool { rec, _ := r.Status(r.Context(), bad); return rec.State == record.Rejected })
	r.submit(requestFor(1))
	must(r.redeem("deploy", r.token("deploy")))

	const reason = "the signer is not listening there"
	r.shows("/", reason)
	r.shows("/metrics", "anchord_signer_up 0", "anchord_intake_queued_messages 2")
	r.shows("/readyz", reason)
	r.expectUnavailable(requestFor(6), reason)
	r.expectUnavailable(successorOf(idOf(1), 7), reason)
	r.examine(r.optionsWhileRunning(), false, "signer fail the remote signer is unavailable", "signer fail the running daemon cannot use it: .*"+reason)
	eventually(t, "the watchdog is fed twice running", func() bool {
		wasFed := r.isHealthy()
		return wasFed && r.isHealthy()
	})

	remote.Return()
	for _, id := range []anchor.ID{idOf(2), idOf(3), idOf(4), successor} {
		r.await(id, "complete served")
	}
	r.awaitEmptyQueue()
	r.shows("/metrics", "anchord_signer_up 1")
	// The successor that was turned away has left no note that would refuse this one.
	if rec := r.submit(successorOf(idOf(1), 8))[0]; rec.State == record.Rejected {
		t.Error(rec.Error)
	}
	if n := r.stream("ANCHORD_DEAD_LETTER").CachedInfo().State.Msgs; n != 1 {
		t.Errorf("there are %d dead letters", n)
	}
}

func (r *rig) isHealthy() bool {
	status, _ := r.request(http.MethodGet, "", "/healthz")
	return status == http.StatusOK
}

func TestAnArrayKeepsWhatWasSignedBeforeARefusal(t *testing.T) {
	t.Parallel()
	remote := remoteSigner(t)
	var signed atomic.Int32
	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) {
		if signed.Add(1) > 3 {
			e.Honest = nip46.Response{Error: "<b>enough</b> " + bunkertest.Secret}
		}
		e.Send(e.Honest)
	}))
	r := start(t, signedBy(remote)+relays(honest(t)))
	r.expectUnavailable(requestsFor(0, 10), "enough")
	r.shows("/metrics", `anchord_anchors{state="complete"} 3`, "anchord_signer_up 0")
	r.shows("/", "&lt;b&gt;enough&lt;/b&gt; [secret]")
	r.expectNoSecret()

	remote.SetScript(nil)
	before := remote.Requests("sign_event")
	r.submit(requestsFor(0, 10))
	if n := remote.Requests("sign_event") - before; n != 7 {
		t.Errorf("the rest took %d signatures", n)
	}
}

func TestABatchThatIsNotSignedLeavesNothingInTheJournal(t *testing.T) {
	t.Parallel()
	remote := remoteSigner(t)
	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) { e.Send(nip46.Response{Error: "no"}) }))
	r := start(t, compact+signedBy(remote)+relays(honest(t)))
	r.expectUnavailable(requestsFor(0, 3), "refused")
	if n := r.stream(r.journal).CachedInfo().State.Msgs; n > 0 {
		t.Errorf("it has %d messages", n)
	}
}

func TestATokenIsKeptUntilItCanBeSigned(t *testing.T) {
	t.Parallel()
	remote, authority := remoteSigner(t), stamptest.New(t)
	offered := make(chan string, 100)
	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) {
		if ev := must(relay.DecodeEvent([]byte(e.Honest.Result))); ev.Kind == stamp.Kind {
			offered <- ev.Content
			e.Honest = nip46.Response{Error: "not that kind"}
		}
		e.Send(e.Honest)
	}))
	r := start(t, signedBy(remote)+tsa(authority.URL)+relays(honest(t)))
	r.submit(requestFor(1))
	r.shows("/", "an event of kind 4264 was not signed")
	authority.Down.Store(true)
	remote.SetScript(nil)
	r.boundOf(targetOf(idOf(1)), authority.Root)
	if r.await(idOf(1), "complete served").Timestamp.Event.Content != <-offered {
		t.Error("the anchor has a later token")
	}
}

func TestAnApprovalLinkIsShownAsTextToTheOperatorAlone(t *testing.T) {
	t.Parallel()
	remote := remoteSigner(t)
	held := make(chan bunkertest.Exchange, 10)
	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) {
		e.Send(nip46.Response{Result: "auth_url", Error: `https://signer.example/"><a href=x>?` + bunkertest.Secret})
		held <- e
	}))
	r := start(t, signedBy(remote)+relays(honest(t)))
	r.produce(1, 2)
	page := r.shows("/", "<code><bdi>https://signer.example/&#34;&gt;&lt;a href=x&gt;?[secret]</bdi></code>")
	if strings.Count(page, "signer.example") != 1 || !r.logged("signer.example") {
		t.Errorf("the link should be once on the page, and in the log:\n%s", page)
	}
	r.shows("/metrics", "anchord_signer_up 0", "anchord_signer_awaits_approval 1")
	r.expectUnavailable(requestFor(2), "it waits for the operator's approval")

	remote.SetScript(nil)
	r.examine(r.optionsWhileRunning(), false, `signer fail the running daemon .* \| if this link is your signer's.*signer.example`)
	r.expectNoSecret()
	approved := <-held
	approved.Send(approved.Honest)
	if got := r.await(idOf(1), "complete served").Event.ID; !strings.Contains(approved.Honest.Result, got) {
		t.Errorf("the anchor has the event %s, and not the one that was approved", got)
	}
	r.shows("/metrics", "anchord_signer_up 1", "anchord_signer_awaits_approval 0")
}

func TestASignerThatCannotBeUsedIsExplained(t *testing.T) {
	t.Parallel()
	remote, other := remoteSigner(t), must(relay.GenerateKey())
	r := newRig(t, fmt.Sprintf("[signer]\nbunker_file = 'missing'\npublic_key = %q\n", other))
	r.run("signer.bunker_file: open ")
	r.examine(r.options(), false, "signer fail .*no such file")

	r.restart(fmt.Sprintf("[signer]\nbunker_file = %q\npublic_key = %q\n", remote.File(), other) + relays(honest(t)))
	r.expectUnavailable(requestFor(1), "it signs as "+remote.Key.String())
	r.examine(r.options(), false, `signer fail .* \| correct signer.public_key`)
}

func TestARestoreIsSignedRemotelyOrNotBegun(t *testing.T) {
	t.Parallel()
	remote := remoteSigner(t)
	r := start(t, signedBy(remote)+relays(honest(t)))
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served")
	_, exported := r.export()
	r.stop()
	backup := filepath.Join(r.dir, "backup.jsonl")
	must(0, os.WriteFile(backup, exported, 0o600))
	must(0, os.RemoveAll(r.dataFile("jetstream")))

	remote.Leave()
	if _, _, err := anchord.Restore(t.Context(), r.options(), backup); err == nil || !strings.Contains(err.Error(), "the remote signer is unavailable") {
		t.Errorf("got %v", err)
	}
	remote.Return()
	series, _, err := anchord.Restore(t.Context(), r.options(), backup)
	must(0, err)
	r.start()
	if got := r.awaitCovered().Series; got != series {
		t.Errorf("the checkpoint is in the series %s, want %s", got, series)
	}
}

func TestRandomKillsWithASignerThatComesAndGoes(t *testing.T) {
	plainRunOnly(t)
	signer := comingAndGoing(t)
	killAtRandom(t, signer, signer+compact, signer+batching)
}

// comingAndGoing returns the settings for a signer behind a real relay. It is away for
// about a third of the time, and now and then refuses or signs another event.
func comingAndGoing(t *testing.T) string {
	t.Helper()
	remote, d := bunkertest.Start(t, must(relay.GenerateKey()), relaytest.Khatru(t).URL()), newDice(4)
	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) {
		switch d.roll(100) {
		case 0:
			e.Honest = nip46.Response{Error: "locked"}
		case 1:
			ev := must(relay.DecodeEvent([]byte(e.Honest.Result)))
			ev.CreatedAt--
			must(0, remote.Key.Sign(ev))
			e.Honest.Result = ev.String()
		}
		e.Send(e.Honest)
	}))
	var cycling sync.WaitGroup
	t.Cleanup(cycling.Wait)
	cycling.Go(func() {
		for pause.For(t.Context(), time.Duration(d.roll(3000))*time.Millisecond) {
			remote.Leave()
			pause.For(t.Context(), time.Duration(d.roll(1500))*time.Millisecond)
			remote.Return()
		}
	})
	return signedBy(remote)
}
