package bunker_test

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip04"
	"github.com/nbd-wtf/go-nostr/nip46"

	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker"
	"github.com/nostranchor/nostr-anchor/anchord/internal/bunker/bunkertest"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// patience bounds every wait. It is reached only when a test fails.
const patience = 2 * time.Minute

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func newRemote(t *testing.T) *bunkertest.Signer {
	t.Helper()
	return bunkertest.Start(t, must(relay.GenerateKey()), bunkertest.Relay(t).URL())
}

func configFor(remote *bunkertest.Signer) bunker.Config {
	return bunker.Config{
		URI:       must(bunker.ParseURI(remote.URI())),
		ClientKey: must(relay.GenerateKey()),
		PublicKey: remote.Key.Public(),
		Kinds:     []int{1, 2},
		Log:       slog.New(slog.DiscardHandler),
	}
}

func start(t *testing.T, cfg bunker.Config) *bunker.Signer {
	t.Helper()
	s := must(bunker.Start(cfg))
	t.Cleanup(s.Close)
	return s
}

func event(kind int) *nostr.Event {
	return &nostr.Event{Kind: kind, CreatedAt: 1700000000, Tags: nostr.Tags{{"t", "é"}}, Content: "<\"\\\n\u2028 😀>"}
}

// expectSigned waits for as long as the signer needs.
func expectSigned(t *testing.T, s *bunker.Signer) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	ev, want := event(1), event(1)
	if err := s.Patient().SignEvent(ctx, ev); err != nil {
		t.Error(err)
		return
	}
	want.PubKey = s.Public().String()
	if err := relay.Verify(ev); err != nil || ev.ID != want.GetID() {
		t.Errorf("got %s (%v)", ev, err)
	}
}

func expectUnavailable(t *testing.T, s *bunker.Signer, kind int, want string) {
	t.Helper()
	ev := event(kind)
	err := s.SignEvent(t.Context(), ev)
	if !errors.Is(err, bunker.ErrUnavailable) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
	if ev.String() != event(kind).String() {
		t.Errorf("the event was changed to %s", ev)
	}
	if trouble := s.Health().Trouble; !strings.Contains(trouble, want) {
		t.Errorf("the trouble is %q, want %q", trouble, want)
	}
}

func TestOnlyTheEventThatWasAskedForIsTaken(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	s := start(t, configFor(remote))
	stranger := must(relay.GenerateKey())
	resigned := func(edit func(*nostr.Event)) func(*nostr.Event) string {
		return func(ev *nostr.Event) string {
			edit(ev)
			must(0, remote.Key.Sign(ev))
			return ev.String()
		}
	}
	for _, c := range []struct {
		want   string
		result func(*nostr.Event) string
	}{
		{"another event", resigned(func(ev *nostr.Event) { ev.CreatedAt++ })},
		{"another event", resigned(func(ev *nostr.Event) { ev.Kind++ })},
		{"another event", resigned(func(ev *nostr.Event) { ev.Content += " " })},
		{"another event", resigned(func(ev *nostr.Event) { ev.Tags = append(ev.Tags, nostr.Tag{"client", "signer"}) })},
		{"it signs as " + stranger.String(), func(ev *nostr.Event) string { must(0, stranger.Sign(ev)); return ev.String() }},
		{"not the hash", func(ev *nostr.Event) string { ev.Content += " "; return ev.String() }},
		{"not its author's", func(ev *nostr.Event) string { ev.Sig = ev.Sig[64:] + ev.Sig[:64]; return ev.String() }},
		{"not a signed event", func(*nostr.Event) string { return bunkertest.Secret }},
		{"not a signed event", func(*nostr.Event) string { return "" }},
	} {
		remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) {
			e.Send(nip46.Response{Result: c.result(must(relay.DecodeEvent([]byte(e.Honest.Result))))})
		}))
		expectUnavailable(t, s, 1, c.want)
	}
	remote.SetScript(nil)
	expectSigned(t, s)
	if trouble := s.Health().Trouble; trouble != "" {
		t.Errorf("the trouble remains: %s", trouble)
	}
}

func TestASignerWithAnotherKeyIsAskedToSignNothing(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	cfg := configFor(remote)
	cfg.PublicKey = must(relay.GenerateKey()).Public()
	expectUnavailable(t, start(t, cfg), 1, "it signs as "+remote.Key.String()+", and signer.public_key is "+cfg.PublicKey.String())
	if n := remote.Requests("sign_event"); n > 0 {
		t.Errorf("it was asked %d times", n)
	}
}

func TestOnlyTheFirstClientKeyOutlastsAUsedSecret(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	cfg := configFor(remote)
	first := start(t, cfg)
	expectSigned(t, first)
	first.Close()

	expectUnavailable(t, start(t, configFor(remote)), 1, `it refused connect: "unauthorized"`)
	expectSigned(t, start(t, cfg))

	// Other signers say nothing at all to a used secret.
	remote.SetScript(func(e bunkertest.Exchange) {
		if e.Request.Method != "connect" { //nolint:usestdlibvars // a method of NIP-46, and not of HTTP
			e.Send(e.Honest)
		}
	})
	cfg.Timeout = time.Second
	expectSigned(t, start(t, cfg))
}

func TestASignerThatHasForgottenUsIsConnectedAgain(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	s := start(t, configFor(remote))
	expectSigned(t, s)
	remote.Forget()
	expectSigned(t, s)
}

func TestSilenceIsAnOutage(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	cfg := configFor(remote)
	cfg.Timeout = time.Second
	s := start(t, cfg)
	expectSigned(t, s)

	remote.SetScript(func(bunkertest.Exchange) {})
	expectUnavailable(t, s, 1, "within 1s")
	if s.Available(t.Context(), 2) == nil {
		t.Error("events of another kind would each wait out the silence too")
	}
	remote.SetScript(nil)
	expectSigned(t, s)
}

func TestOneRelayOfSeveralIsEnough(t *testing.T) {
	t.Parallel()
	one, other := bunkertest.Relay(t), bunkertest.Relay(t)
	remote := bunkertest.Start(t, must(relay.GenerateKey()), one.URL(), other.URL())
	s := start(t, configFor(remote))
	var signing sync.WaitGroup
	for range 20 { // each is answered twice
		signing.Go(func() { expectSigned(t, s) })
	}
	signing.Wait()

	one.SetOnline(false)
	expectSigned(t, s)
	other.SetOnline(false)
	eventually(t, "both relays are blamed", func() bool {
		err := s.SignEvent(t.Context(), event(1))
		return err != nil && strings.Contains(err.Error(), one.URL()) && strings.Contains(err.Error(), other.URL())
	})
	one.SetOnline(true)
	expectSigned(t, s)
}

func TestARelayThatIsInTheWayIsNamed(t *testing.T) {
	t.Parallel()
	answering := func(text string) relaytest.Script {
		return relaytest.Script{OnEvent: func(c *relaytest.Conn, ev *nostr.Event) { c.Send("OK", ev.ID, false, text) }}
	}
	for want, script := range map[string]relaytest.Script{
		`the relay refused the request: "blocked: no such kind"`:          answering("blocked: no such kind"),
		`the relay limits the rate of requests: "rate-limited: too fast"`: answering("rate-limited: too fast"),
		`the relay refused the read: "restricted: pay"`: {
			OnReq: func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, "restricted: pay") },
		},
	} {
		address, key := relaytest.Scripted(t, script).URL(), must(relay.GenerateKey())
		private := strings.Replace(address, "//", "//me:sesame@", 1)
		s := start(t, bunker.Config{
			URI:       must(bunker.ParseURI("bunker://" + key.String() + "?relay=" + url.QueryEscape(private))),
			ClientKey: key,
			Timeout:   time.Second,
			Log:       slog.New(slog.DiscardHandler),
		})
		eventually(t, "it says "+want, func() bool { return s.Health().Trouble == address+": "+want })
	}
}

func TestUnreadableRepliesAreIgnoredAndNIP04IsRead(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	remote.SetScript(func(e bunkertest.Exchange) {
		key := must(nip04.ComputeSharedSecret(e.Client, remote.Key.SecretHex()))
		for _, garbage := range []string{"", "garbage", "AAAA?iv=AAAA", "AAAA?iv=AAAAAAAAAAAAAAAAAAAAAA==", must(nip04.Encrypt("[]", key))} {
			e.SendContent(garbage)
		}
		e.SendContent(must(nip04.Encrypt(e.Honest.String(), key)))
	})
	expectSigned(t, start(t, configFor(remote)))
}

func TestARefusalOfOneKindHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) {
		if strings.Contains(e.Request.Params[0], `"kind":2`) {
			e.Honest = nip46.Response{Error: "not with " + bunkertest.Secret}
		}
		e.Send(e.Honest)
	}))
	s := start(t, configFor(remote))
	expectUnavailable(t, s, 2, `an event of kind 2 was not signed: it refused sign_event: "not with [secret]"`)
	if err := s.SignEvent(t.Context(), event(1)); err != nil {
		t.Error(err)
	}
	if trouble := s.Health().Trouble; !strings.Contains(trouble, "kind 2") {
		t.Errorf("the trouble is now %q", trouble)
	}
}

func TestManyWaitersTakeTurnsWhileTheSignerRefuses(t *testing.T) {
	t.Parallel()
	remote := newRemote(t)
	remote.SetScript(bunkertest.OnSign(func(e bunkertest.Exchange) { e.Send(nip46.Response{Error: "no"}) }))
	cfg := configFor(remote)
	cfg.Timeout = time.Hour // so no turn comes within the test
	s := start(t, cfg)
	expectUnavailable(t, s, 1, "refused")

	var waiting sync.WaitGroup
	var released atomic.Int32
	for range 100 {
		waiting.Go(func() {
			if s.AwaitRetry(t.Context(), 1) {
				released.Add(1)
			}
		})
	}
	eventually(t, "it has connected again", func() bool { return remote.Requests("get_public_key") > 1 })
	if n := released.Load(); n > 0 {
		t.Errorf("%d were let go", n)
	}
	remote.SetScript(nil)
	expectSigned(t, s)
	waiting.Wait()
	if n := released.Load(); n != 100 {
		t.Errorf("a signature let %d go", n)
	}
}

func TestApproval(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"connect", "sign_event"} {
		remote := newRemote(t)
		held := make(chan bunkertest.Exchange, 10)
		remote.SetScript(func(e bunkertest.Exchange) {
			if e.Request.Method != method {
				e.Send(e.Honest)
				return
			}
			link := nip46.Response{Result: "auth_url", Error: "https://signer.example/approve?s=" + url.QueryEscape(bunkertest.Secret)}
			e.Send(link)
			e.Send(link)
			held <- e
		})
		s := start(t, configFor(remote))
		var signing sync.WaitGroup
		signing.Go(func() { expectSigned(t, s) })
		eventually(t, "the link is shown", func() bool { return s.Health().ApprovalLink == "https://signer.example/approve?s=[secret]" })
		expectUnavailable(t, s, 1, "it waits for the operator's approval")

		e := <-held
		e.Send(e.Honest)
		signing.Wait()
		if health := s.Health(); health.Trouble+health.ApprovalLink != "" || remote.Requests(method) != 1 {
			t.Errorf("after %d requests of %s: %+v", remote.Requests(method), method, health)
		}
	}
}

func TestAnEventTooLargeToSendIsExplained(t *testing.T) {
	t.Parallel()
	s := start(t, configFor(newRemote(t)))
	err := s.SignEvent(t.Context(), &nostr.Event{Kind: 1, Content: strings.Repeat("x", 1<<16)})
	if err == nil || !strings.Contains(err.Error(), "NIP-44 carries at most 65535") {
		t.Errorf("got %v", err)
	}
	if err := s.SignEvent(t.Context(), event(1)); err != nil {
		t.Error(err)
	}
}
