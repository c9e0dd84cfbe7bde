package anchord_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func (r *rig) request(method, host, path string) (status int, body string) {
	req := must(http.NewRequestWithContext(r.Context(), method, r.info.HTTPURL+path, nil))
	req.Host = cmp.Or(host, req.Host)
	resp, err := http.DefaultClient.Do(req)
	must(0, err)
	defer func() { _ = resp.Body.Close() }()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

// shows waits until a page has each of the texts.
func (r *rig) shows(path string, texts ...string) (page string) {
	r.Helper()
	for _, text := range texts {
		eventually(r.T, path+" shows "+text, func() bool {
			_, page = r.request(http.MethodGet, "", path)
			return strings.Contains(page, text)
		})
	}
	return page
}

func TestMetricsAndTheOverviewFollowTheJournal(t *testing.T) {
	t.Parallel()
	good, dead := relaytest.Scripted(t, relaytest.Script{}), relaytest.Scripted(t, relaytest.Script{})
	rude := relaytest.Scripted(t, relaytest.Script{OnEvent: func(c *relaytest.Conn, ev *nostr.Event) { c.Send("OK", ev.ID, false, "blocked: <b>no</b>") }})
	dead.SetOnline(false)
	private := strings.Replace(dead.URL(), "//", "//me:sesame@", 1) + "?token=sesame"
	r := start(t, strings.Replace(relays(good, dead, rude), dead.URL(), private, 1))
	r.submit(requestsFor(0, 3))
	r.submit(`{"root": "junk"}`)
	for n := range 3 {
		r.await(idOf(n), "partial served,waiting,refused")
	}
	must(r.Cancel(t.Context(), idOf(2), ""))

	state := func(name string, n int) string { return fmt.Sprintf("anchord_anchors{state=%q} %d\n", name, n) }
	of := func(metric string, relay urler, n int) string {
		return fmt.Sprintf("anchord_relay_%srelay=%q} %d\n", metric, relay.URL(), n)
	}
	shown := r.shows("/metrics", state("pending", 0), state("partial", 2), state("cancelled", 1), state("rejected", 1),
		of("connected{", good, 1), of("connected{", dead, 0), of("backlog_events{", dead, 2), of("backlog_events{", good, 0),
		of(`answers_total{class="refused",`, rude, 3), fmt.Sprintf("latency_seconds_count{relay=%q,request=\"publish\"} 3\n", good.URL()), "anchord_intake_queued_messages 0\n")
	if strings.Contains(shown, "anchord_oldest_unfinished_seconds 0\n") {
		t.Error("the unfinished anchors have no age")
	}
	o := must(r.Overview(t.Context()))
	if len(o.Unfinished) != 2 || len(o.Recent) != 4 || o.Recent[0].State != record.Rejected || o.EventsLastHour != 3 {
		t.Fatalf("got %+v", o)
	}
	want := fmt.Sprintf(`has 1 of the 2 relays that it needs; %s is not connected; %s refused it: "blocked: <b>no</b>"`, dead.URL()[5:], rude.URL()[5:])
	if o.Unfinished[0].Why != want {
		t.Errorf("got %s, want %s", o.Unfinished[0].Why, want)
	}
	shown += r.shows("/", "&lt;b&gt;no") + r.shows("/anchor?id="+idOf(0).String(), "&lt;b&gt;no") + fmt.Sprint(o) + r.log.String()
	for _, secret := range []string{"sesame", strings.TrimSpace(string(must(os.ReadFile(r.dataFile("key")))))} {
		if strings.Contains(shown, secret) {
			t.Error("a secret is shown")
		}
	}

	dead.SetOnline(true)
	after := []string{state("partial", 0), state("complete", 2), state("cancelled", 1), state("rejected", 1), "anchord_oldest_unfinished_seconds 0\n",
		"anchord_time_to_complete_seconds_count 2\n"}
	r.shows("/metrics", after...)

	// A rebuilt index gives the same figures.
	r.stop()
	must(0, os.Remove(r.dataFile("index.db")))
	r.start()
	r.shows("/metrics", after...)
}

func TestThePagesOnlyReadAndOnlyUnderOurOwnNames(t *testing.T) {
	t.Parallel()
	r := start(t, "http.hosts = ['Anchors.example']\n"+relays(relaytest.Scripted(t, relaytest.Script{})))
	for _, c := range []struct {
		method, host, path string
		want               int
	}{
		{"GET", "", "/healthz", 200},
		{"GET", "localhost:8462", "/", 200},
		{"GET", "[::1]", "/readyz", 200},
		{"GET", "anchors.example:443", "/metrics", 200},
		{"GET", "other.example", "/", 421},
		{"GET", "localhost.other.example", "/metrics", 421},
		{"GET", "192.0.2.1", "/", 421},
		{"POST", "", "/", 405},
		{"GET", "", "/anchor?id=junk", 400},
		{"GET", "", "/anchor?id=" + idOf(1).String(), 404},
		{"GET", "", "/?q=%ff%00", 200},
		{"GET", "", "/anchor?id=7c4817ca", 404},
		{"GET", "", "/bundle?id=" + idOf(1).String(), 404},
		{"GET", "", "/anchors?state=done", 400},
		{"GET", "", "/anchors?since=2026-02-01&until=2026-01-01", 400},
		{"GET", "", "/anchors?after=junk", 400},
		{"GET", "", "/waiting?list=stuck&after=junk", 400},
		{"GET", "", "/waiting?list=junk", 404},
	} {
		if got, body := r.request(c.method, c.host, c.path); got != c.want {
			t.Errorf("%v: got %d: %s", c, got, body)
		}
	}
}

func TestALongHistoryIsPaged(t *testing.T) {
	t.Parallel()
	r := start(t, relays(relaytest.Scripted(t, relaytest.Script{})))
	r.submit(requestFor(1))
	latest := r.await(idOf(1), "complete served")
	for latest.Revision < 51 {
		var err error
		_, latest, err = r.Use(t.Context(), idOf(1), "execution", 0)
		must(0, err)
	}
	_, link, _ := strings.Cut(r.shows("/anchor?id="+idOf(1).String(), `"row">50<`), "&amp;from=")
	from, _, _ := strings.Cut(link, `"`)
	if page := r.shows("/anchor?id="+idOf(1).String()+"&from="+from, `"row">51<`); strings.Contains(page, `"row">50<`) {
		t.Error("the second page repeats the first")
	}
}

func TestABatchStandsForItsMembers(t *testing.T) {
	t.Parallel()
	late := relaytest.Scripted(t, relaytest.Script{})
	late.SetOnline(false)
	r := start(t, "batch.window = '10ms'\n"+relays(relaytest.Scripted(t, relaytest.Script{}), late))
	r.submit(requestsFor(0, 30))
	r.shows("/metrics", `{state="partial"} 31`+"\n", `{state="pending"} 0`+"\n")
	if o := must(r.Overview(t.Context())); len(o.Unfinished) != 1 || o.Unfinished[0].Source != record.BatchSource || o.EventsLastHour != 1 {
		t.Errorf("got %+v", o)
	}
	late.SetOnline(true)
	r.shows("/metrics", `{state="complete"} 31`+"\n", `{state="partial"} 0`+"\n", "anchord_time_to_complete_seconds_count 31\n")
	r.shows("/anchor?id="+idOf(3).String(), "at index 3 of 30", "witness check anchor-"+short(idOf(3))+".bundle.json")
}

func TestIntakeLagIsTheAgeOfWhatWaits(t *testing.T) {
	t.Parallel()
	r := start(t, "batch.window = '10m'\n"+relays(relaytest.Scripted(t, relaytest.Script{})))
	r.produce(0, 1)
	r.produce(1, 2)
	if page := r.shows("/metrics", "anchord_intake_queued_messages 2\n"); strings.Contains(page, "anchord_intake_lag_seconds 0\n") {
		t.Error("what waits has no age")
	}
}

func TestTheCountsFollowEveryKindOfTransition(t *testing.T) {
	t.Parallel()
	var refusing atomic.Bool
	fickle := refusingWhile(t, &refusing)
	r := start(t, relays(fickle))
	expect := func(want string, unfinished int) {
		t.Helper()
		eventually(t, "the counts are "+want, func() bool {
			o := must(r.Overview(t.Context()))
			maps.DeleteFunc(o.States, func(_ record.State, n uint64) bool { return n == 0 })
			return fmt.Sprint(o.States) == want && len(o.Unfinished) == unfinished
		})
	}
	refusing.Store(true)
	r.submit(requestFor(1))
	expect("map[failed:1]", 1)
	refusing.Store(false)
	must(r.Retry(t.Context(), idOf(1)))
	expect("map[complete:1]", 0)

	refusing.Store(true)
	fickle.Forget()
	if _, _, err := r.Use(t.Context(), idOf(1), "finds the loss", 0); err == nil {
		t.Fatal("a lost anchor gave a token")
	}
	r.await(idOf(1), "partial quorum_unreachable refused")
	expect("map[partial:1]", 1)
	refusing.Store(false)
	must(r.Retry(t.Context(), idOf(1)))
	r.submit(fmt.Sprintf(`{"root": "%s", "supersedes": "%s", "passport": {"construction": "rfc6962"}}`, rootOf(2), idOf(1)))
	expect("map[complete:2]", 0)
	must(r.Retire(t.Context(), idOf(1)))
	expect("map[complete:1 retired:1]", 0)
	r.shows("/metrics", "anchord_time_to_complete_seconds_count 2\n")
}

func TestAClientThatStallsIsCutOff(t *testing.T) {
	t.Parallel()
	r := start(t, relays(honest(t)))
	stalled := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(r.info.HTTPURL, "http://")))
	defer func() { _ = stalled.Close() }()
	must(io.WriteString(stalled, "POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{"))
	must(0, stalled.SetReadDeadline(time.Now().Add(patience)))
	if _, err := io.ReadAll(stalled); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the connection was held")
	}
}

func TestAnIndexThatCannotReadIsUnhealthyAndCountsNothing(t *testing.T) {
	t.Parallel()
	s := external(t, nil)
	rest := sharedKey(t) + relays(honest(t))
	first := start(t, using(s)+rest)
	first.submit(`{"root": "bad"}`)
	first.stop()

	// This daemon has to build its index, and never gets a message for it.
	deaf := &saboteur{match: regexp.MustCompile(`MSG\.NEXT\.ANCHORD_JOURNAL`), silencing: true}
	deaf.listen(t, s.Addr().String())
	r := newRig(t, "nats.url = '"+deaf.url+"'\n"+rest)
	r.dialURL = s.ClientURL()
	r.stuckAfter = 100 * time.Millisecond
	r.start()
	r.shows("/healthz", "not healthy: the index has had work")
	if metrics := r.shows("/metrics", "anchord_index_caught_up 0"); strings.Contains(metrics, "anchord_anchors{") {
		t.Error("it gives counts that will rise as the index is built")
	}
}
