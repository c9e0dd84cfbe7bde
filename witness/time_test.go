package witness_test

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/go-json-experiment/json"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

var watchers = []*relay.Key{must(relay.GenerateKey()), must(relay.GenerateKey()), must(relay.GenerateKey())}

func saw(watcher *relay.Key, ev *nostr.Event, after time.Duration, relays ...string) *nostr.Event {
	o := observation.Observed{ID: ev.ID, Sig: ev.Sig}
	for _, url := range append(relays, "wss://a.example") {
		o.Seen = append(o.Seen, observation.Seen{Relay: url, At: epoch.Add(after)})
	}
	return must(observation.Sign(watcher, []observation.Observed{o}))
}

func trusting(t *testing.T, k int, events ...*nostr.Event) witness.Query {
	t.Helper()
	q := byRoot(honest(t, append([]*nostr.Event{sign(claim())}, events...)...))
	q.WatcherQuorum = k
	for _, w := range watchers {
		q.Watchers = append(q.Watchers, w.Public())
	}
	return q
}

func TestABackdatedAnchorCannotPassBefore(t *testing.T) {
	// The event claims 2023. All independent evidence is from today.
	ev, authority, age := sign(claim()), stamptest.New(t), time.Since(epoch)
	token := must(authority.Token(ev, time.Now()).Sign(signer, ev, epoch))
	for name, c := range map[string]struct {
		evidence []*nostr.Event
		status   witness.Status
		detail   string
	}{
		"no evidence":           {nil, witness.Unchecked, "shows only that it exists now"},
		"a token":               {[]*nostr.Event{token}, witness.Fail, "days earlier, and nothing supports that"},
		"a watcher":             {[]*nostr.Event{saw(watchers[0], ev, age)}, witness.Fail, "did not provably exist by 2024-01-01T00:00:00Z (UTC)"},
		"its own observation":   {[]*nostr.Event{saw(signer, ev, 0)}, witness.Unknown, "own signer never counts"},
		"a friend's":            {[]*nostr.Event{saw(stranger, ev, 0)}, witness.Unchecked, "No independent evidence that you trust"},
		"its own authority":     {[]*nostr.Event{must(stamptest.New(t).Token(ev, epoch).Sign(signer, ev, epoch))}, witness.Unknown, "root that you trust"},
		"another event's token": {[]*nostr.Event{must(authority.Token(sign(variant("x")), epoch).Sign(signer, ev, epoch))}, witness.Unknown, "for another event"},
		"a corrupt token":       {[]*nostr.Event{must(stamp.Token("0\x80").Sign(signer, ev, epoch))}, witness.Unknown, "corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			q := trusting(t, 1, c.evidence...)
			q.Watchers, q.TSARoots, q.Before = append(q.Watchers, signer.Public()), []*x509.Certificate{authority.Root}, must(policy.ParseTime("2024-01-01"))
			r := check(t, q)
			if says(t, r, witness.Time, c.status, c.detail); r.Meets(q.Required()...) == witness.Pass {
				t.Error("the check passed")
			}
		})
	}
}

func TestTheBoundIsTheKthWatcherOrAnEarlierToken(t *testing.T) {
	ev := sign(claim())
	evidence := []*nostr.Event{
		saw(watchers[0], ev, time.Second, "wss://b.example"), saw(watchers[0], ev, 2*time.Second),
		saw(watchers[1], ev, 3*time.Second), saw(watchers[2], ev, 9*time.Second),
	}
	for k, want := range map[int]time.Duration{1: time.Second, 2: 3 * time.Second, 3: 9 * time.Second} {
		q := trusting(t, k, evidence...)
		q.Before = epoch.Add(want)
		r := check(t, q)
		if says(t, r, witness.Time, witness.Pass, "It existed by"); !r.ExistedBy.Equal(q.Before) {
			t.Errorf("with %d watchers, the bound is %s", k, r.ExistedBy)
		}
		q.Before = q.Before.Add(-time.Millisecond)
		says(t, check(t, q), witness.Time, witness.Fail, "")
	}
	says(t, check(t, trusting(t, 2, evidence[:2]...)), witness.Time, witness.Unknown, "1 of the 2 watchers")

	authority := stamptest.New(t)
	authority.Edit = func(ts *timestamp.Timestamp) { ts.Accuracy = 2 * time.Second }
	q := trusting(t, 3, append(evidence, must(authority.Token(ev, epoch.Add(4*time.Second)).Sign(signer, ev, epoch)))...)
	q.TSARoots = []*x509.Certificate{authority.Root}
	if r := check(t, q); !r.ExistedBy.Equal(epoch.Add(6 * time.Second)) {
		t.Errorf("with a token, the bound is %s", r.ExistedBy)
	}
}

func TestAClaimLaterThanTheBoundFails(t *testing.T) {
	early := saw(watchers[0], sign(claim()), -time.Minute)
	says(t, check(t, trusting(t, 1, early)), witness.Time, witness.Fail, "yet the signer dates it later")
	// Where two must agree, one watcher cannot do that alone.
	says(t, check(t, trusting(t, 2, early, saw(watchers[1], sign(claim()), 0))), witness.Time, witness.Pass, "")
}

func TestStrangersNeitherFailNorHideTheEvidence(t *testing.T) {
	ev := sign(claim())
	events := []*nostr.Event{saw(watchers[0], ev, time.Second)}
	for i := range 60 { // more than is read of strangers, and served first
		events = append(events, saw(stranger, ev, -time.Duration(i)*time.Hour), signed(stranger, stamp.Kind, epoch.Add(time.Duration(i)*time.Hour), nostr.Tag{"e", ev.ID}))
	}
	forged := *events[0]
	forged.ID, forged.PubKey = hash, stranger.String()
	r := check(t, trusting(t, 1, append(events, &forged)...))
	if alone := check(t, trusting(t, 1, events[0])); r.Findings[witness.Time] != alone.Findings[witness.Time] || len(r.Timeline) != len(alone.Timeline)+20 {
		t.Errorf("with strangers, time is %+v, and there are %d statements", r.Findings[witness.Time], len(r.Timeline))
	}
	says(t, r, witness.History, witness.Pass, "")
}

func TestATokenThatStrangersMayHideIsNotDenied(t *testing.T) {
	ev := sign(claim())
	events := []*nostr.Event{saw(watchers[0], ev, time.Hour)}
	for _, want := range []witness.Status{witness.Fail, witness.Unknown} {
		q := trusting(t, 1, events...)
		q.TSARoots, q.Before = append(q.TSARoots, stamptest.New(t).Root), epoch.Add(time.Minute)
		says(t, check(t, q), witness.Time, want, "")
		for i := range 510 {
			events = append(events, signed(stranger, stamp.Kind, epoch.Add(time.Duration(i)*time.Hour), nostr.Tag{"e", ev.ID}))
		}
	}
}

func TestAnObservationMustBeOfThisSignature(t *testing.T) {
	other := *sign(claim())
	other.Sig = sign(variant("x")).Sig
	says(t, check(t, trusting(t, 1, saw(watchers[0], &other, 0))), witness.Time, witness.Unknown, "another event or signature")
}

func TestABundleGivesTheSameBoundOffline(t *testing.T) {
	ev, authority := sign(claim()), stamptest.New(t)
	// Its author trusts none of this, and keeps it all.
	file := bundleFile(check(t, byRoot(honest(t, ev,
		saw(watchers[0], ev, 5*time.Second, "wss://b.example"), saw(watchers[1], ev, 7*time.Second),
		must(authority.Token(ev, epoch.Add(2*time.Second)).Sign(signer, ev, epoch)),
	))), false)
	under := func(period, trusted string) *witness.Report {
		q := fromFile(file)
		q.Signers, q.Policy = nil, readPolicy("[[signers]]\nkey = %q\n%s\n[[relays]]\nurl = 'a.example'\n[[relays]]\nurl = 'b.example'\n[time]\n%s", signer, period, trusted)
		return check(t, q)
	}
	both := fmt.Sprintf("watchers = [%q, %q]\n", watchers[0], watchers[1])

	r := under("", "tsa_roots = '''\n"+string(authority.RootPEM())+"'''")
	says(t, r, witness.Time, witness.Pass, "no later than 2023-11-14T22:13:22Z, by the time-stamp of CN=Test authority")
	says(t, r, witness.Witnessed, witness.Unchecked, "")
	says(t, under("", both), witness.Witnessed, witness.Pass, "rests on trusted watchers")
	says(t, under("", both+"watcher_quorum = 2"), witness.Witnessed, witness.Unknown, "saw 1 independent relay")

	// A key whose period has ended needs a bound inside it.
	says(t, under("not_after = 2023-11-14T22:13:26Z", both), witness.Signer, witness.Pass, "inside it")
	says(t, under("not_after = 2023-11-14T22:13:26Z", both+"watcher_quorum = 2"), witness.Signer, witness.Unknown, "backdate")
}

func TestAThirdPartysTokenIsFoundAmongJunk(t *testing.T) {
	ev, authority := sign(claim()), stamptest.New(t)
	q := trusting(t, 1)
	q.Relays, q.TSARoots, q.Before = nil, []*x509.Certificate{authority.Root}, epoch.Add(time.Minute)
	for r := range 2 {
		events := []*nostr.Event{ev, saw(watchers[0], ev, time.Hour), must(authority.Token(ev, epoch).Sign(watchers[2], ev, epoch.Add(-time.Hour)))}
		for i := range 11 {
			events = append(events, signed(stranger, stamp.Kind, epoch.Add(-time.Duration(2+100*r+i)*time.Hour), nostr.Tag{"e", ev.ID}))
		}
		q.Relays = append(q.Relays, honest(t, events...))
	}
	q.Watchers = q.Watchers[:1]
	says(t, check(t, q), witness.Time, witness.Pass, "by the time-stamp")
	for r, err := range witness.CheckAll(t.Context(), q, []witness.Target{q.Target, q.Target}) {
		says(t, must(r, err), witness.Time, witness.Pass, "by the time-stamp")
	}
}

func TestAClaimThatWasSignedAgainKeepsItsEarliestBound(t *testing.T) {
	first, again := sign(claim()), must(claim().Sign(signer, epoch.Add(24*time.Hour)))
	q := trusting(t, 1, again, saw(watchers[0], first, time.Second), saw(watchers[0], again, 24*time.Hour))
	q.Target, q.Before = witness.EventTarget(again), epoch.Add(time.Minute)
	r := check(t, q)
	says(t, r, witness.Time, witness.Pass, "another signing of the same claim")

	kept := fromFile(bundleFile(r, false))
	kept.Watchers = q.Watchers
	if got := check(t, kept).ExistedBy; !got.Equal(epoch.Add(time.Second)) {
		t.Errorf("from the bundle, the bound is %s", got)
	}
}

func TestAClockMayBeAsFastAsTheDoctorAllows(t *testing.T) {
	for fast, want := range map[time.Duration]witness.Status{
		10 * time.Second: witness.Pass, anchor.ClockTolerance: witness.Pass, anchor.ClockTolerance + time.Second: witness.Fail,
	} {
		says(t, check(t, trusting(t, 1, saw(watchers[0], sign(claim()), -fast))), witness.Time, want, "")
	}
}

func TestAPolicyCanBoundTheDelay(t *testing.T) {
	ev := sign(claim())
	for delay, want := range map[string]witness.Status{"1h": witness.Pass, "59m": witness.Fail} {
		url := honest(t, ev, saw(watchers[0], ev, time.Hour))
		p := readPolicy("[[signers]]\nkey = %q\n[[relays]]\nurl = %q\n[time]\nwatchers = [%q]\nmax_delay = %q", signer, url, watchers[0], delay)
		says(t, check(t, witness.Query{Target: witness.EventTarget(ev), Policy: p}), witness.Time, want, "")
	}
}

func FuzzObservation(f *testing.F) {
	f.Add(saw(watchers[0], sign(claim()), 0).Content)
	f.Fuzz(func(t *testing.T, content string) {
		observed, _ := observation.Read(&nostr.Event{Content: content, CreatedAt: nostr.Timestamp(epoch.Unix())})
		for _, o := range observed {
			if len(o.Seen) == 0 || o.Seen[0].At.IsZero() || o.Seen[0].At.Unix() > epoch.Unix() {
				t.Fatalf("%+v was taken", o)
			}
		}
	})
}

// This bundle is frozen. It has a member of a batch, an observation and a token.
func TestFrozenEvidenceOfTimeStillCounts(t *testing.T) {
	q := fromFile(readFile("testdata/bundle-v1-member.json"))
	q.Signers = []relay.PublicKey{must(relay.ParsePublicKey("97b285911b358a88f686c0904a5b62b7226952dae85c2d98ec8488ee993d92e0"))}
	q.Watchers = []relay.PublicKey{must(relay.ParsePublicKey("fe8061bed2df5cc325841a960b1070eb46b1026f3703027c1cbc7b7dca8d764b"))}
	says(t, expect(t, q, attested+" time=pass manifest=pass construction=pass root=pass [] pass"), witness.Time, witness.Pass, "2026-12-25T10:13:16.467Z")
	q.TSARoots = must(stamp.ReadRoots(strings.NewReader(readFile("testdata/tsa-root.pem"))))
	says(t, check(t, q), witness.Time, witness.Pass, "2026-12-25T10:13:16Z")
}

// The seed is frozen, so that a failing input means the same on the next run.
func FuzzToken(f *testing.F) {
	var bundle struct {
		Event   *nostr.Event   `json:"event"`
		Related []*nostr.Event `json:"related"`
	}
	roots := must(stamp.ReadRoots(strings.NewReader(readFile("testdata/tsa-root.pem"))))
	must(0, json.Unmarshal([]byte(readFile("testdata/bundle-v1-member.json")), &bundle))
	carrier := slices.IndexFunc(bundle.Related, func(ev *nostr.Event) bool { return ev.Kind == stamp.Kind })
	ev, good := bundle.Event, must(stamp.ReadEvent(bundle.Related[carrier]))
	then := must(good.Read(ev)).Bound()
	f.Add([]byte(good))
	f.Fuzz(func(t *testing.T, token []byte) {
		if s, err := stamp.Token(token).Read(ev); err == nil && s.Verify(roots) == nil && !s.Bound().Equal(then) {
			t.Fatalf("a changed token gave %s", s.Bound())
		}
	})
}
