package witness_test

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func TestAbsenceRestsOnFiltersThatNameAuthorAndKind(t *testing.T) {
	turnsScrapersAway := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		if len(f.IDs) == 0 && (len(f.Authors) == 0 || len(f.Kinds) == 0) {
			f.Limit = 0
		}
		c.Serve(sub, f)
	}}
	r := check(t, byRoot(holding(t, turnsScrapersAway, sign(claim()), sign(variant("x")))))
	says(t, r, witness.Witnessed, witness.Pass, "")
	says(t, r, witness.History, witness.Fail, "another root")
}

func TestARelayThatLeavesTheAnchorOutOfItsScopeIsNotBelieved(t *testing.T) {
	knowsNoScopes := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		if f.Tags["s"] != nil {
			f.Limit = 0
		}
		c.Serve(sub, f)
	}}
	says(t, check(t, byRoot(holding(t, knowsNoScopes, sign(claim()), sign(variant("x"))))), witness.History, witness.Unknown, "left it out")
}

func TestARivalThatIsServedOnlyByItsIDStillCounts(t *testing.T) {
	rival := sign(variant("x"))
	hidesScopes := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
		if f.Tags["s"] != nil {
			c.Send("EOSE", sub)
		} else {
			c.Serve(sub, f)
		}
	}}
	request := signed(signer, nostr.KindDeletion, epoch, nostr.Tag{"e", rival.ID})
	says(t, check(t, byRoot(holding(t, hidesScopes, sign(claim()), rival, request))), witness.History, witness.Fail, "There is a rival")
}

func TestAStrangersHugeEventsChangeNothing(t *testing.T) {
	ours := sign(claim())
	events := []*nostr.Event{ours, sign(variant("x"))}
	for _, kind := range []int{1, anchor.Kind, 4263, 4264} {
		huge := &nostr.Event{Kind: kind, CreatedAt: ours.CreatedAt + 1, Tags: append(slices.Clone(ours.Tags), nostr.Tag{"e", ours.ID}), Content: strings.Repeat("x", 2<<20)}
		events = append(events, must(huge, stranger.Sign(huge)))
	}
	r := check(t, byRoot(honest(t, events...)))
	says(t, r, witness.Witnessed, witness.Pass, "")
	says(t, r, witness.History, witness.Fail, "another root")
}

// runs returns the anchors of so many scopes, and a target for each.
func runs(n int) (events []*nostr.Event, targets []witness.Target) {
	for i := range n {
		c := variant(strconv.Itoa(i))
		c.Scope = fmt.Sprint("run/", i)
		ev := must(c.Sign(signer, epoch.Add(time.Duration(i)*time.Second)))
		events = append(events, ev)
		targets = append(targets, witness.EventTarget(ev))
	}
	return events, targets
}

func histories(t *testing.T, q witness.Query, targets []witness.Target) (statuses []witness.Status) {
	t.Helper()
	q.Timeout = 2 * time.Minute
	for r, err := range witness.CheckAll(t.Context(), q, targets) {
		statuses = append(statuses, must(r, err).Findings[witness.History].Status)
	}
	return statuses
}

func TestOneRefusalIsNotRemembered(t *testing.T) {
	events, targets := runs(250)
	// A rate limit is waited out. Any other refusal costs only the group that met it.
	for refusal, wantUnknown := range map[string][]int{"rate-limited: slow down": {0}, "error: busy": {10, 240}} {
		var refused atomic.Bool
		refusesOnce := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) {
			if f.Tags["t"] != nil && !refused.Swap(true) {
				c.Send("CLOSED", sub, refusal)
			} else {
				c.Serve(sub, f)
			}
		}}
		statuses := histories(t, byRoot(holding(t, refusesOnce, events...)), targets)
		notPassed := slices.DeleteFunc(statuses, func(s witness.Status) bool { return s == witness.Pass })
		if !slices.Contains(wantUnknown, len(notPassed)) || !refused.Load() {
			t.Errorf("after %q, history did not pass for %d", refusal, len(notPassed))
		}
	}
}

func TestAReportDoesNotDependOnItsNeighbours(t *testing.T) {
	events, targets := runs(2)
	// One neighbour is a bundle with a rival that no relay has.
	rival := variant("x")
	rival.Scope = "run/0"
	q := byRoot(honest(t, events[0], sign(rival)))
	q.Target = targets[0]
	targets = append(targets, fromFile(bundleFile(check(t, q), false)).Target)
	// Another has more anchors in one second than the relay gives.
	for i := range 12 {
		crowd := must(anchor.ReadEvent(events[1]))
		crowd.Passport.RecordSchema = strconv.Itoa(i)
		events = append(events, must(crowd.Sign(signer, epoch.Add(time.Hour))))
	}
	tenAtATime := relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, f nostr.Filter) { f.Limit = min(f.Limit, 10); c.Serve(sub, f) }}
	if got := fmt.Sprint(histories(t, byRoot(holding(t, tenAtATime, events...)), targets)); got != "[pass unknown fail]" {
		t.Errorf("history is %s", got)
	}
}

func archiveOf(events ...*nostr.Event) iter.Seq2[*nostr.Event, error] {
	return func(yield func(*nostr.Event, error) bool) {
		for _, ev := range events {
			if !yield(ev, nil) {
				return
			}
		}
	}
}

func TestAnArchiveThatLacksAnEventSaysSo(t *testing.T) {
	before, after := head("as it was\n", 1), head(logOf(2), 2)
	observations := []*nostr.Event{saw(watchers[0], before, time.Hour), saw(watchers[0], after, time.Hour)}
	q := byRoot()
	q.Target, q.Manifest, q.Offline = witness.SeriesTarget("log"), read(logOf(2)), true
	q.Archive = archiveOf(append(observations, before, after)...)
	says(t, check(t, q), witness.Root, witness.Fail, "the one at 1 step")

	q.Archive = archiveOf(append(observations, after)...)
	r := check(t, q)
	says(t, r, witness.Root, witness.Unknown, "names event "+before.ID)
	says(t, r, witness.History, witness.Unknown, "archive is not whole")
	if len(r.Gaps) != 1 || r.Gaps[0].In != "archive" {
		t.Errorf("the gaps are %+v", r.Gaps)
	}

	// With its observation gone too, nothing shows the gap, and still nothing passes.
	q.Archive = archiveOf(observations[1], after)
	says(t, check(t, q), witness.Root, witness.Unknown, "no relay was searched")

	untagged := *before
	untagged.Tags = nil
	q.Archive = archiveOf(append(observations, &untagged, after)...)
	if _, err := witness.Check(t.Context(), q); err == nil || !strings.Contains(err.Error(), "is damaged") {
		t.Errorf("with an event's tags taken off: %v", err)
	}
}

func TestMeetsMeansWhatTheQuestionRequired(t *testing.T) {
	refuses := holding(t, relaytest.Script{OnReq: func(c *relaytest.Conn, sub string, _ nostr.Filter) { c.Send("CLOSED", sub, "blocked: no") }})
	q := byRoot(refuses)
	q.Target = witness.EventTarget(sign(claim()))
	if r := check(t, q); r.Meets() != witness.Unknown || r.Meets(witness.Signer) != witness.Pass {
		t.Errorf("with no relay answering: %s", r.Meets())
	}
	q.Relays, q.Before = []relay.URL{honest(t, sign(claim()))}, time.Now()
	if r := check(t, q); r.Meets() != witness.Unknown || r.Meets(witness.Witnessed) != witness.Pass {
		t.Errorf("with no evidence of time: %s", r.Meets())
	}
}

// endless repeats a text for ever, and fails the reader that takes too much of it.
type endless struct {
	text  string
	taken int
}

var errTookTooMuch = errors.New("over 100 MB were read")

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = e.text[(e.taken+i)%len(e.text)]
	}
	e.taken += len(p)
	if e.taken > 100<<20 {
		return 0, errTookTooMuch
	}
	return len(p), nil
}

func TestAFileWithoutEndIsRefused(t *testing.T) {
	target := func(r io.Reader) error { _, err := witness.ReadTarget(r); return err }
	list := func(r io.Reader) error { _, _, err := witness.ReadTargets(r); return err }
	for _, c := range []struct {
		read       func(io.Reader) error
		text, want string
	}{
		{target, "\x00", "must be a JSON object"},
		{list, "\x00", "longer than the limit"},
		{list, "y\n", "a list has at most"},
	} {
		if err := c.read(&endless{text: c.text}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}
