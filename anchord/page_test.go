package anchord_test

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

var (
	listedID = regexp.MustCompile(`id="(?:found|scope|execution)-([0-9a-f]{64})`)
	nextPage = regexp.MustCompile(`rel="next" href="([^"]+)"`)
)

// paged follows a list's links to its end, and returns the anchor of each row.
func (r *rig) paged(path string) (ids []string) {
	r.Helper()
	for {
		status, page := r.request(http.MethodGet, "", path)
		if status != http.StatusOK {
			r.Fatalf("%s: got %d: %s", path, status, page)
		}
		for _, row := range listedID.FindAllStringSubmatch(page, -1) {
			ids = append(ids, row[1])
		}
		next := nextPage.FindStringSubmatch(page)
		if next == nil {
			return ids
		}
		path = "/" + html.UnescapeString(next[1])
	}
}

func short(id anchor.ID) string { return id.String()[:12] }

// refusingWhile returns a relay that refuses every event for as long as the flag is set.
func refusingWhile(t *testing.T, refusing *atomic.Bool) *relaytest.Relay {
	t.Helper()
	return relaytest.Scripted(t, relaytest.Script{OnEvent: func(c *relaytest.Conn, ev *nostr.Event) {
		if refusing.Load() {
			c.Send("OK", ev.ID, false, "blocked: no")
		} else {
			c.Accept(ev)
		}
	}})
}

func TestThePageTellsWaitingFromStuck(t *testing.T) {
	t.Parallel()
	var refusing atomic.Bool
	fickle, other := refusingWhile(t, &refusing), honest(t)
	r := start(t, "quorum = 'all'\n"+relays(other, fickle))
	r.shows("/", "<title>All is well", `data-condition="idle"`)

	fickle.SetOnline(false)
	r.submit(requestFor(1))
	r.await(idOf(1), "partial served,waiting")
	r.shows("/", "<title>New anchors cannot complete", "is down", "You can wait", ", since <time>")

	refusing.Store(true)
	fickle.SetOnline(true)
	r.await(idOf(1), "partial quorum_unreachable served,refused")
	r.shows("/", "<title>2 problems need you", `data-condition="refusing"`)

	// The relay is mended, and the anchor still needs its retry.
	refusing.Store(false)
	r.submit(requestFor(2))
	r.await(idOf(2), "complete served,served")
	r.shows("/", "<title>1 problem needs you", "1 anchor will not finish without you", "anchord retry "+short(idOf(1)))
	r.shows("/anchor?id="+short(idOf(1)), "<title>1 problem needs you", "will not finish by itself")
	if got := r.paged("/waiting?list=stuck"); !slices.Equal(got, []string{idOf(1).String()}) {
		t.Errorf("the stuck anchors are %v", got)
	}
	must(r.Retry(t.Context(), idOf(1)))
	r.shows("/", "<title>All is well")

	fickle.SetOnline(false)
	r.submit(requestFor(3))
	r.await(idOf(3), "partial served,waiting")
	r.restart(relays(other))
	r.shows("/", "<title>1 problem needs you", "no longer configured", "anchord retry "+short(idOf(3)))
}

func TestARelayThatHangsIsNotShownAsWell(t *testing.T) {
	t.Parallel()
	r := start(t, relays(relaytest.Scripted(t, relaytest.Script{OnEvent: func(*relaytest.Conn, *nostr.Event) {}})))
	r.submit(requestFor(1))
	r.shows("/", `data-condition="silent"`, "<title>New anchors cannot complete")
}

func TestEveryListOfThePageGoesOnToItsEnd(t *testing.T) {
	t.Parallel()
	const anchors = 60
	dead := relaytest.Scripted(t, relaytest.Script{})
	dead.SetOnline(false)
	r := start(t, relays(dead))
	r.submit(requestsFor(0, anchors))
	r.submit(strings.ReplaceAll(requestsFor(0, anchors), `"rfc6962"`, `"rfc6962", "encoding": "hex"`))
	r.submit(`{"root": "junk"}`)
	r.shows("/", fmt.Sprintf("Scopes with rivals (%d)", anchors), fmt.Sprintf("Show all %d", 2*anchors), `href="anchors?state=rejected"`)
	for path, want := range map[string]int{
		"/anchors":                                   2*anchors + 1,
		"/anchors?state=pending":                     2 * anchors,
		"/anchors?state=rejected&source=app":         1,
		"/anchors?q=RUN&since=2001-01-01":            2 * anchors,
		"/anchors?q=run/5&state=pending":             2 * 11,
		"/anchors?until=2001-01-01":                  0,
		"/waiting?list=unfinished":                   2 * anchors,
		"/waiting?list=owed&relay=" + dead.URL():     2 * anchors,
		"/waiting?list=owed&relay=ws://none.example": 0,
		"/waiting?list=rivals":                       anchors,
		"/waiting?list=blocks":                       0,
	} {
		got := r.paged(path)
		if distinct := slices.Compact(slices.Sorted(slices.Values(got))); len(got) != want || len(distinct) != want {
			t.Errorf("%s has %d rows, of which %d differ; want %d", path, len(got), len(distinct), want)
		}
	}
}

func TestTheFormKeepsAFilterHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.shows("/anchors?state=Complete&since=2026-01-01T12:00:00Z&until=2099-01-01",
		"<option selected>complete", `type="text" name="since" value="2026-01-01T12:00:00Z"`, `type="date" name="until" value="2099-01-01"`)
}

func TestRetryingAllPublishesNoRival(t *testing.T) {
	t.Parallel()
	var refusing atomic.Bool
	refusing.Store(true)
	fickle := refusingWhile(t, &refusing)
	r := start(t, relays(fickle))
	r.submit(requestsFor(1, 3))
	r.await(idOf(1), "failed all_refused refused")
	r.await(idOf(2), "failed all_refused refused")
	refusing.Store(false)
	right := r.submit(strings.Replace(requestFor(1), rootOf(1).String(), rootOf(9).String(), 1))[0].AnchorID
	r.await(right, "complete served")
	r.shows("/", "leaves it unsent", "--supersedes "+short(idOf(1)))

	if changed := must(r.RetryAll(t.Context())); changed != 1 {
		t.Errorf("%d anchors were retried", changed)
	}
	r.await(idOf(2), "complete served")

	added := honest(t)
	r.restart(relays(fickle, added))
	if changed := must(r.Backfill(t.Context(), must(relay.ParseURL(added.URL())))); changed != 2 {
		t.Errorf("%d anchors were back-filled", changed)
	}
	r.await(idOf(1), "failed all_refused refused")
}

func TestTheSearchTakesWhatPeopleCopy(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	for name, batch := range map[string]string{"single": "", "compact": compact} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const anchors = 130 // their labels fill more than one block
			r := start(t, batch+relays(honest(t)))
			r.submit(requestsFor(0, anchors))
			r.await(idOf(anchors-1), "complete served")
			wanted := r.await(idOf(77), "complete served")
			id, root, carrier := idOf(77).String(), rootOf(77).String(), idOf(77).String()
			if wanted.Batch != nil {
				carrier = wanted.Batch.AnchorID.String()
			}
			for typed, want := range map[string]string{
				id: id, id[:12]: id, id[:7]: id, root[:8] + "…": id, `"` + root + `"`: id, "0x" + strings.ToUpper(root): id,
				"run/77": id, "RUN/77 É": id, "run/77 e\u0301": id, "“n/77”": id, "app run/77 é": id,
				wanted.Event.ID: carrier, wanted.Event.ID[:12]: carrier, must(nip19.EncodeEvent(wanted.Event.ID, nil, "")): carrier,
				"run/777": "", id[:40] + strings.Repeat("0", 24): "", root[:20] + "000000": "",
			} {
				if got := strings.Join(r.paged("/?q="+url.QueryEscape(typed)), " "); got != want {
					t.Errorf("%q finds %q, want %q", typed, got, want)
				}
			}
			if all, found := r.paged("/anchors?source=app"), r.paged("/anchors?q=App"); len(all) < anchors || !slices.Equal(all, found) {
				t.Errorf("the source has %d anchors, and a search for it finds %d", len(all), len(found))
			}
			for source, want := range map[anchor.Source]int{"app": 1, "other": 0} {
				found, _, err := r.Find(t.Context(), client.Search{Prefix: digest.Prefix(id[:12]), Source: source})
				if err != nil || len(found) != want {
					t.Errorf("the source %s finds %d (%v)", source, len(found), err)
				}
			}
		})
	}
}

func TestRivalsNameEachOther(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	r.submit(requestFor(1))
	rival := r.submit(strings.Replace(requestFor(1), rootOf(1).String(), rootOf(2).String(), 1))[0].AnchorID
	r.shows("/anchor?id="+idOf(1).String(), `id="rival-`+rival.String())
	r.shows("/anchor?id="+rival.String(), `id="rival-`+idOf(1).String())
	r.shows("/", "<title>1 problem needs you", "1 scope has rival anchors", ">contested<")
}

func TestTheDownloadsApplyTheAnchorsOwnQuorum(t *testing.T) {
	t.Parallel()
	third := relaytest.Scripted(t, relaytest.Script{})
	third.SetOnline(false)
	const twin = "operator = 'Twin \"Ltd\"'\n"
	r := start(t, "quorum = 2\n"+compact+relays(honest(t))+twin+relays(honest(t))+twin+relays(third))
	r.submit(requestsFor(0, 3))
	id := idOf(1).String()
	r.shows("/anchor?id="+id, "has 1 of the 2 relays", "count as one")

	witnessed := func() witness.Status {
		target := must(witness.ReadTarget(strings.NewReader(r.shows("/bundle?id="+id, rootOf(1).String()))))
		trust := must(policy.Read(strings.NewReader(r.shows("/policy?id="+id, "quorum = 2"))))
		return must(witness.Check(t.Context(), witness.Query{Target: target, Policy: trust})).Meets(witness.Witnessed)
	}
	if witnessed() == witness.Pass {
		t.Error("one operator's two relays make the quorum")
	}
	third.SetOnline(true)
	eventually(t, "the anchor is witnessed", func() bool { return witnessed() == witness.Pass })
}
