package watch_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/localrelay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/observation"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/watch"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var signer, watcher = must(relay.GenerateKey()), must(relay.GenerateKey())

func claim(root, scope string, supersedes ...*nostr.Event) anchor.Claim {
	c := anchor.Claim{Source: "app", Root: digest.Sum([]byte(root)), Scope: scope, Passport: must(anchor.BuiltIn(anchor.RFC6962))}
	for _, ev := range supersedes {
		c.Supersedes = new(anchor.IDOf(ev))
	}
	return c
}

func aged(c anchor.Claim, age time.Duration) *nostr.Event {
	return must(c.Sign(signer, time.Now().Add(-age)))
}

// A rig is a real relay, and a watcher that can be stopped and started.
type rig struct {
	*testing.T
	relay  *localrelay.Relay
	client *relay.Client
	opts   watch.Options
	alerts chan watch.Alert
	stop   func()
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{T: t, relay: relaytest.Khatru(t), alerts: make(chan watch.Alert, 100)}
	url := must(relay.ParseURL(r.relay.URL()))
	r.client = relay.NewClient(url, relay.Options{Timeout: time.Minute})
	t.Cleanup(r.client.Close)
	r.opts = watch.Options{
		Dir: t.TempDir(), Key: watcher, Signers: []relay.PublicKey{signer.Public()}, Relays: []relay.URL{url, url},
		Window: 20 * time.Millisecond, Alert: func(a watch.Alert) { r.alerts <- a },
	}
	return r
}

// start returns once the watcher has stored that it read the relay to the end.
func (r *rig) start() {
	scans := func() int {
		data, _ := os.ReadFile(r.opts.Dir + "/archive.jsonl")
		return bytes.Count(data, []byte(`"scanned"`))
	}
	before, done := scans(), make(chan error)
	ctx, cancel := context.WithCancel(r.Context())
	go func() { done <- watch.Run(ctx, r.opts) }()
	r.stop = sync.OnceFunc(func() {
		if cancel(); <-done != nil {
			r.Error("the watcher failed")
		}
	})
	r.Cleanup(r.stop)
	r.await(func() bool { return scans() > before })
}

func (r *rig) await(condition func() bool) {
	r.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("the condition was never met")
		}
	}
}

func (r *rig) publish(events ...*nostr.Event) {
	for _, ev := range events {
		r.await(func() bool { return r.client.Publish(r.Context(), ev).Class == relay.Accepted })
	}
}

// bound waits until an auditor who trusts the watcher gets a bound from the relay.
func (r *rig) bound(ev *nostr.Event) (at time.Time) {
	r.Helper()
	r.await(func() bool {
		at = must(witness.Check(r.Context(), witness.Query{
			Target: witness.EventTarget(ev), Signers: r.opts.Signers, Relays: r.opts.Relays, Watchers: []relay.PublicKey{watcher.Public()},
		})).ExistedBy
		return !at.IsZero()
	})
	return at
}

func (r *rig) expect(kind watch.AlertKind, ev *nostr.Event) {
	r.Helper()
	r.await(func() bool { return len(r.alerts) > 0 })
	if a := <-r.alerts; a.Kind != kind || a.EventID != ev.ID {
		r.Errorf("got %+v, want %s for %s", a, kind, ev.ID)
	}
}

func (r *rig) expectNoMore() {
	r.Helper()
	if r.stop(); len(r.alerts) > 0 {
		r.Errorf("unexpected: %+v", <-r.alerts)
	}
}

func TestALateEventIsDatedWhenItWasSeen(t *testing.T) {
	r := newRig(t)
	r.publish(aged(claim("merely old", ""), 48*time.Hour))
	r.start()
	late, before := aged(claim("late", ""), 365*24*time.Hour), time.Now()
	r.publish(late)
	if at := r.bound(late); at.Before(before) || at.After(time.Now().Add(time.Millisecond)) {
		t.Errorf("published at %s, observed at %s", before, at)
	}
	r.expect(watch.Backdated, late)

	// One that arrives while the watcher is down is found and reported too.
	r.stop()
	meanwhile := aged(claim("meanwhile", ""), time.Hour)
	r.publish(meanwhile)
	r.start()
	r.expect(watch.Backdated, meanwhile)
	r.expectNoMore()
}

func TestOneObservationCoversManyAndIsKept(t *testing.T) {
	r := newRig(t)
	var events []*nostr.Event
	for i := range 130 {
		events = append(events, aged(claim(strconv.Itoa(i), ""), time.Duration(i)*time.Second))
	}
	r.publish(events...)
	r.opts.Window = time.Hour // only a full observation, or the stop, ends a window
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- watch.Run(ctx, r.opts) }()
	first := r.bound(events[0])
	stop()
	must(0, <-done)

	// A crash may leave half a line.
	name := r.opts.Dir + "/archive.jsonl"
	must(0, os.WriteFile(name, append(must(os.ReadFile(name)), `{"event":{"id":"`...), 0o600))
	r.opts.Window = time.Second
	r.start()
	r.bound(events[129])
	r.expectNoMore()
	kinds := map[int]int{}
	for ev, err := range watch.Events(r.opts.Dir) {
		kinds[must(ev, err).Kind]++
	}
	if kinds[anchor.Kind] != 130 || kinds[observation.Kind] > 31 {
		t.Errorf("the archive holds these kinds: %v", kinds)
	}

	report := must(witness.Check(t.Context(), witness.Query{
		Target: must(witness.ParseTarget(anchor.IDOf(events[0]).String())), Offline: true, Archive: watch.Events(r.opts.Dir),
		Signers: r.opts.Signers, Watchers: []relay.PublicKey{watcher.Public()},
	}))
	if !report.ExistedBy.Equal(first) || report.Meets(witness.Witnessed) != witness.Pass {
		t.Errorf("from the archive alone: %s, %+v", report.ExistedBy, report.Findings)
	}
}

func TestAlerts(t *testing.T) {
	r := newRig(t)
	// A scan meets this line from its far end, and must not take the ends for rivals.
	first := aged(claim("1", "run"), 2*time.Second)
	second := aged(claim("2", "elsewhere", first), 3*time.Second)
	r.publish(first, second, aged(claim("3", "run", second), time.Second))
	r.opts.Rescan = 50 * time.Millisecond
	r.start()

	rival := aged(claim("4", "run"), 0)
	r.publish(rival)
	r.expect(watch.Rival, rival)

	// An outage is no loss.
	r.relay.SetOnline(false)
	r.relay.SetOnline(true)
	after := aged(claim("5", ""), 0)
	r.publish(after)
	r.bound(after)

	deletion := &nostr.Event{Kind: nostr.KindDeletion, CreatedAt: nostr.Now(), Tags: nostr.Tags{{"e", rival.ID}}}
	must(0, signer.Sign(deletion))
	r.publish(deletion)
	seen := map[watch.AlertKind]string{}
	r.await(func() bool {
		if len(r.alerts) > 0 {
			a := <-r.alerts
			if a.Kind != watch.Incomplete && seen[a.Kind] != "" {
				t.Errorf("again: %+v", a)
			}
			seen[a.Kind] = a.EventID
		}
		return seen[watch.Vanished] != "" && seen[watch.Deletion] != ""
	})
	if seen[watch.Vanished] != rival.ID || seen[watch.Deletion] != deletion.ID || seen[watch.Rival] != "" {
		t.Errorf("the alerts are %v", seen)
	}

	// A restart repeats none.
	r.stop()
	r.start()
	r.expectNoMore()
}

func TestAlertsFollowThePolicysRuleOnRivals(t *testing.T) {
	r := newRig(t)
	next, other, ended := must(relay.GenerateKey()), must(relay.GenerateKey()), must(relay.GenerateKey())
	r.opts.Signers = append(r.opts.Signers, next.Public(), other.Public(), ended.Public())
	r.opts.Policy = must(policy.Read(strings.NewReader(fmt.Sprintf(
		"[[signers]]\nkey = %q\noperator = 'Other'\n[[signers]]\nkey = %q\nnot_after = 2020-01-01", other, ended))))
	r.start()

	capitals, books, otherBooks := claim("2", "case"), claim("1", "books"), claim("1", "books")
	capitals.Source = "App"
	books.Passport.ManifestDigest, otherBooks.Passport.ManifestDigest = &digest.Digest{1}, &digest.Digest{2}
	for _, c := range []struct {
		first, second anchor.Claim
		key           *relay.Key
		rivals        bool
	}{
		{claim("1", "another operator"), claim("2", "another operator"), other, false},
		{claim("1", "a thief"), claim("2", "a thief"), ended, false},
		{claim("1", "two keys"), claim("2", "two keys"), next, true},
		{claim("1", "case"), capitals, signer, true},
		{books, otherBooks, signer, true},
	} {
		first, second := aged(c.first, 0), must(c.second.Sign(c.key, time.Now()))
		r.publish(first)
		r.await(func() bool { return r.archived(first) })
		r.publish(second)
		if c.rivals {
			r.expect(watch.Rival, second)
		}
	}
	r.expectNoMore()
}

func TestAKeyOutsideItsPeriodHidesNoRival(t *testing.T) {
	r := newRig(t)
	next, ended := must(relay.GenerateKey()), must(relay.GenerateKey())
	begins, ends := time.Now().Add(5*time.Minute).Truncate(time.Second), time.Now().Add(-time.Minute)
	r.opts.Signers = append(r.opts.Signers, next.Public(), ended.Public())
	r.opts.Policy = must(policy.Read(strings.NewReader(fmt.Sprintf(
		"[[signers]]\nkey = %q\nnot_before = %d\n[[signers]]\nkey = %q\nnot_after = %d", next, begins.Unix(), ended, ends.Unix()))))
	r.start()

	first, second := aged(claim("1", "early"), 0), aged(claim("1", "joined"), 0)
	link := must(claim("2", "", second).Sign(ended, ends.Add(-time.Minute)))
	r.publish(first, second, link)
	r.await(func() bool { return r.archived(first) && r.archived(second) && r.archived(link) })
	// One will count when its key's period begins. The other is joined only through a key that has ended.
	for _, rival := range []*nostr.Event{must(claim("2", "early").Sign(next, begins)), aged(claim("3", "joined", link), 0)} {
		r.publish(rival)
		r.expect(watch.Rival, rival)
	}
	r.expectNoMore()
}

func (r *rig) archived(ev *nostr.Event) bool {
	return bytes.Contains(must(os.ReadFile(r.opts.Dir+"/archive.jsonl")), []byte(ev.ID))
}

// BenchmarkAStartOnOneLongLine stops a watcher at once, so that all it does is to
// read its archive and look for rivals.
func BenchmarkAStartOnOneLongLine(b *testing.B) {
	for _, length := range []int{250, 2_000, 16_000} {
		archive := fmt.Appendf(nil, "{\"watch_version\":1,\"watcher\":%q}\n", watcher)
		var line []*nostr.Event
		for i := range length {
			line = append(line, aged(claim(strconv.Itoa(i), "run", line[max(0, i-1):]...), 0))
			archive = fmt.Appendf(archive, "{\"event\":%s}\n", line[i])
		}
		opts := watch.Options{
			Dir: b.TempDir(), Key: watcher, Signers: []relay.PublicKey{signer.Public()},
			Relays: []relay.URL{must(relay.ParseURL(relaytest.Scripted(b, relaytest.Script{}).URL()))},
		}
		must(0, os.WriteFile(opts.Dir+"/archive.jsonl", archive, 0o600))
		stopped, stop := context.WithCancel(b.Context())
		stop()
		b.Run(strconv.Itoa(length), func(b *testing.B) {
			for b.Loop() {
				must(0, watch.Run(stopped, opts))
			}
		})
	}
}

func TestALinkThatArrivesLateMakesNoRival(t *testing.T) {
	r := newRig(t)
	first := aged(claim("1", "run"), 0)
	second := aged(claim("2", "run", first), 0)
	third := aged(claim("3", "run", second), 0)
	r.start()
	r.publish(first, third)
	r.bound(third)
	r.publish(second)
	r.bound(second)
	r.expectNoMore()

	// One that never arrives only delays the alert.
	r.opts.Rescan = 200 * time.Millisecond
	r.start()
	rival := aged(claim("4", "run", aged(claim("unpublished", ""), 0)), 0)
	r.publish(rival)
	r.expect(watch.Rival, rival)
}

func TestACrowdedSecondHidesNoBackdating(t *testing.T) {
	r, at := newRig(t), time.Now()
	for i := range 1000 {
		ev := must(claim(strconv.Itoa(i), "").Sign(signer, at))
		ev.Tags = slices.DeleteFunc(ev.Tags, func(tag nostr.Tag) bool { return tag[0] == "b" }) // no shard tag
		r.publish(must(ev, signer.Sign(ev)))
	}
	r.start()
	r.expect(watch.Incomplete, &nostr.Event{})
	late := aged(claim("late", ""), 48*time.Hour)
	r.publish(late)
	r.expect(watch.Backdated, late)
}

// watchImitation watches a relay that holds the events, until it has read them.
func watchImitation(t *testing.T, profile string, events []*nostr.Event) {
	t.Helper()
	r, imitation := newRig(t), relaytest.Imitate(t, profile, 60)
	imitation.Store(events...)
	r.opts.Relays = []relay.URL{must(relay.ParseURL(imitation.URL()))}
	// Others at this address have used up its reads, as far as the relay limits them.
	client := relay.NewClient(r.opts.Relays[0], relay.Options{Timeout: time.Minute})
	defer client.Close()
	for range 97 {
		must(client.Query(t.Context(), nostr.Filter{Kinds: []int{1}}))
	}
	r.start()
	r.expectNoMore()
	archive := must(os.ReadFile(r.opts.Dir + "/archive.jsonl"))
	for _, ev := range events {
		if !bytes.Contains(archive, []byte(ev.Sig)) {
			t.Fatalf("the archive lacks %s", ev)
		}
	}
}

func TestACrowdedSecondIsWatchedThroughARateLimit(t *testing.T) {
	var events []*nostr.Event
	at := time.Now()
	for i := range 150 {
		events = append(events, must(claim(strconv.Itoa(i), "").Sign(signer, at)))
	}
	watchImitation(t, "khatru", events)
}

func TestACrowdedSecondOfTimeStampsIsWatched(t *testing.T) {
	var events []*nostr.Event
	at := time.Now()
	for i := range 150 {
		subject := aged(claim(strconv.Itoa(i), ""), 0)
		events = append(events, must(stamp.Token("a token").Sign(signer, subject, at)))
	}
	watchImitation(t, "khatru", events)
}

func TestAFolderIsOneWatchers(t *testing.T) {
	r := newRig(t)
	refused := func(want string, opts watch.Options) {
		if err := watch.Run(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	r.start()
	refused("another watcher is using", r.opts)
	r.stop()
	other := r.opts
	other.Key = must(relay.GenerateKey())
	refused("belongs to the watcher", other)
	other.Key = signer
	refused("never counts as its own", other)

	name := r.opts.Dir + "/archive.jsonl"
	ahead := must(observation.Sign(watcher, []observation.Observed{{Seen: []observation.Seen{{Relay: "a", At: time.Now().Add(time.Hour)}}}}))
	must(0, os.WriteFile(name, fmt.Appendf(must(os.ReadFile(name)), "{\"event\":%s}\n", ahead), 0o600))
	refused("the clock is", r.opts)
	must(0, os.WriteFile(name, []byte("{\"watch_version\":2}\n"), 0o600))
	refused("upgrade to read it", r.opts)
	must(0, os.WriteFile(name, []byte("{\"watch_version\":1}\r{}\r"), 0o600))
	refused("must end in LF", r.opts)
}
