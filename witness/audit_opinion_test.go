package witness_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// These tests are of ways in which a clean opinion could be false, or could say too much.

func notEstablished(r *witness.AuditReport) string { return strings.Join(r.NotEstablished, "\n") }

func TestALogThatWasAnchoredAfterwardsIsNotClean(t *testing.T) {
	t.Parallel()
	log := newTestLog(logOf(9))
	const never = -1
	// heads returns a head that is dated at each hour, and that was first seen at another.
	heads := func(series string, seenAt time.Duration, hours ...time.Duration) (events []*nostr.Event) {
		for i, hour := range hours {
			c := log.claim(uint64(i + 1))
			c.Series = series
			ev := signAt(c, hour*time.Hour)
			events = append(events, ev)
			if seenAt != never {
				events = append(events, saw(watchers[0], ev, seenAt*time.Hour))
			}
		}
		return events
	}
	for want, events := range map[string][]*nostr.Event{
		"log@1=met log@2=met log@3=unsettled; coverage pass; unknown": heads("log", 30, 0, 8, 16),
		"log@1=unsettled log@2=met log@3=met; coverage pass; unknown": heads("log", 23, 0, 8, 16),
		"log@1=unsettled a=met; coverage pass; unknown":               append(heads("log", never, -50), sign(runOf("a", "a"))),
		// What came before the period, such as a time with no watcher, is not held against it.
		"log/2@1=met; coverage pass; pass":         append(heads("log", never, -50), heads("log/2", 10, 8)...),
		"log@1=met log@2=met; coverage pass; pass": heads("log", 10, -50, 8),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			q := firstDay(t, "", honest(t, events...))
			q.Policy.MaxGap = 15 * time.Hour
			audited(t, q, want)
		})
	}
}

func TestASuccessorDoesNotHideAGap(t *testing.T) {
	t.Parallel()
	log := newTestLog(logOf(2))
	first, second := log.claim(1), log.claim(2)
	second.Supersedes = new(must(first.ID()))
	early, late := sign(first), signAt(second, 20*time.Hour)
	q := firstDay(t, "", honest(t, early, late, saw(watchers[0], early, 0), saw(watchers[0], late, 20*time.Hour)))
	q.Policy.MaxGap = 10 * time.Hour
	audited(t, q, "log@2=unsettled; coverage pass; unknown")
}

func TestALogThatBeganInThePeriodIsPointedOut(t *testing.T) {
	t.Parallel()
	ev := signAt(newTestLog(logOf(1)).claim(1), 20*time.Hour)
	q := firstDay(t, "", honest(t, ev, saw(watchers[0], ev, 20*time.Hour)))
	q.Policy.MaxGap = 10 * time.Hour
	mentions(t, notEstablished(audited(t, q, "log@1=met; coverage pass; pass")), `that the series "log" was anchored from the start of the period`)
}

func TestAnAnchorOfPartOfAManifestDoesNotMeetIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "run.log"), []byte(logOf(9)), 0o600))
	for size, want := range map[uint64]string{3: "a=unsettled; coverage pass; unknown", 9: "a=met; coverage pass; pass"} {
		c := newTestLog(logOf(9)).claim(size)
		c.Scope = "a"
		q := firstDay(t, "", honest(t, sign(c)))
		q.Expected = must(witness.ReadExpected(strings.NewReader("scope,manifest\na,run.log"), dir, ""))
		if r := audited(t, q, want); size == 3 {
			mentions(t, r.Rows[0].Detail, "does not cover the last 6 steps")
		}
	}
}

func TestARootThatCoversPartOfEachStepIsPointedOut(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "run.json"), []byte(steps), 0o600))
	c := claim()
	c.Scope = "a"
	q := firstDay(t, "", honest(t, sign(c)))
	q.Expected = must(witness.ReadExpected(strings.NewReader("scope,manifest\na,run.json"), dir, ""))
	mentions(t, notEstablished(audited(t, q, "a=met; coverage pass; pass")), "that the steps of 1 anchor are as they were anchored in all that they hold")
}

func TestOneAnchorDoesNotAnswerTwoItems(t *testing.T) {
	t.Parallel()
	url := honest(t, sign(runOf("a", "a")), sign(elsewhere("shop", "a")))
	q := firstDay(t, "scope,source\na,\na,app", url)
	q.Source = "app"
	mentions(t, audited(t, q, "a=unsettled a=unsettled; coverage pass; unknown").Rows[0].Detail, "Lines 2 and 3 of the list")

	q = firstDay(t, "scope,source\na,\na,shop", url)
	q.Source = "app"
	audited(t, q, "a=met a=met; coverage pass; pass")
}

func TestAnAuditRequiresTheSignerWhateverThePolicySays(t *testing.T) {
	t.Parallel()
	q := firstDay(t, "scope\na", honest(t, sign(runOf("a", "a"))))
	q.Policy.Signers = []policy.Signer{{Key: signer.Public(), NotAfter: epoch.Add(time.Hour)}}
	q.Policy.Require = []string{"witnessed"}
	audited(t, q, "a=unsettled; coverage pass; unknown")
}

func TestASuccessorDoesNotHideAnUnlistedRun(t *testing.T) {
	t.Parallel()
	unlisted := runOf("secret", "secret")
	successor := signAt(runOf("a", "a", unlisted), time.Hour)
	r := audited(t, firstDay(t, "scope\na", honest(t, sign(unlisted), successor)), "a=unexpected; coverage pass; unknown")
	mentions(t, r.Rows[0].Detail, `the scope "secret", which is not on the list`)

	// One of an earlier period was for that period's list.
	r = audited(t, firstDay(t, "scope\na", honest(t, signAt(unlisted, -day), successor)), "a=met; coverage pass; pass")
	mentions(t, notEstablished(r), `that the data of 1 anchor is what was first anchored: each supersedes another anchor ("a")`)
}

func TestADateToComeDoesNotExcuseARelayThatLeavesAnAnchorOut(t *testing.T) {
	t.Parallel()
	ev := must(runOf("a", "a").Sign(signer, time.Now().Add(day)))
	audited(t, firstDay(t, "scope\na", honest(t, ev), onlyByID(t, ev)), "a=met; coverage unknown; unknown")
}

func TestWhatAnAuditPassedOverIsPointedOut(t *testing.T) {
	t.Parallel()
	url := honest(t, sign(runOf("a", "a")), signAt(runOf("backdated", "b"), -day))
	r := audited(t, firstDay(t, "b,1\n\nscope,Root hash\na,1", url), "a=met; coverage pass; pass")
	mentions(t, notEstablished(r), "only the signer's date puts 1 anchor outside")
	mentions(t, notEstablished(r), "that the list has no item above its header on line 3")
	mentions(t, r.Coverage.Detail, fmt.Sprint(signer.Public()))
	mentions(t, fmt.Sprint(r.UnreadColumns), "[Root hash]")
}

func TestARowIsTrueAlone(t *testing.T) {
	t.Parallel()
	batch, _ := listed(runOf("b", "b"))
	q := firstDay(t, "scope\na", honest(t, sign(runOf("a", "a")), batch))
	q.Source = "app"
	r := audited(t, q, "a=met; coverage unknown; unknown")
	mentions(t, r.Rows[0].Detail, "a rival may have been missed")
	mentions(t, r.Coverage.Detail, "--claims")

	list := fmt.Sprintf("scope,due,source\na,%s\nb,2999-01-01\nc,,biling", epoch.Add(-day).Format(time.DateOnly))
	r = audited(t, firstDay(t, list, honest(t, sign(runOf("a", "a")))), "a=unsettled b=missing c=missing; coverage pass; fail")
	mentions(t, r.Rows[0].Detail, "The signer's own date for it is after its due time.")
	mentions(t, r.Rows[1].Detail, "It was not yet due")
	mentions(t, r.Rows[2].Detail, `No anchor at all has the source "biling"`)
}
