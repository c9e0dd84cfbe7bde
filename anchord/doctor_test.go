package anchord_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
	"github.com/nostranchor/nostr-anchor/relay/relaytest"
)

// examine requires a finding for each pattern, over "subject status detail | fix".
func (r *rig) examine(opts anchord.Options, publish bool, patterns ...string) {
	r.Helper()
	var report string
	for _, f := range must(anchord.Doctor(r.Context(), opts, publish)) {
		if report += fmt.Sprintf("%s %s %s | %s\n", f.Subject, f.Status, f.Detail, f.Fix); (f.Status == "pass") != (f.Fix == "") {
			r.Errorf("only a problem has a fix, and each has one: %+v", f)
		}
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(report) {
			r.Errorf("no %q in:\n%s", pattern, report)
		}
	}
}

func TestDoctorExaminesRelays(t *testing.T) {
	t.Parallel()
	strict := relaytest.Scripted(t, relaytest.Script{
		Info:    `{"limitation": {"min_pow_difficulty": 20, "payment_required": true, "auth_required": true, "max_message_length": 900}}`,
		OnEvent: func(c *relaytest.Conn, ev *nostr.Event) { c.Send("OK", ev.ID, false, "restricted: pay") },
	})
	hollow := relaytest.Scripted(t, relaytest.Script{OnEvent: func(c *relaytest.Conn, ev *nostr.Event) { c.Send("OK", ev.ID, true, "") }})
	r := newRig(t, "key_file = 'key'\n"+relays(strict, hollow))
	r.examine(r.options(), false, "key fail .*no such file")
	_, _, err := keyfile.ReadOrCreate(r.dir + "/key")
	must(0, err)

	r.examine(r.options(), false, "key pass", "clock pass", strict.URL()+" fail .*proof of work", strict.URL()+" warn .*payment",
		strict.URL()+" warn .*authentication", strict.URL()+" warn .*900 bytes", hollow.URL()+" unknown it states no limits")
	if len(strict.Received())+len(hollow.Received()) > 0 {
		t.Error("it published without being asked")
	}
	r.examine(r.options(), true, strict.URL()+" fail it refused.*pay", hollow.URL()+" fail it said OK")
}

func TestDoctorReadsAsAnAuditorAndAsTheDaemon(t *testing.T) {
	t.Parallel()
	var admitted sync.Map
	private := relaytest.Scripted(t, relaytest.Script{
		OnConnect: func(c *relaytest.Conn) { c.Send("AUTH", "challenge") },
		OnAuth:    func(c *relaytest.Conn, ev *nostr.Event) { admitted.Store(c, nil); c.Send("OK", ev.ID, true, "") },
		OnReq: func(c *relaytest.Conn, sub string, filter nostr.Filter) {
			if _, ok := admitted.Load(c); ok {
				c.Serve(sub, filter)
			} else {
				c.Send("CLOSED", sub, "auth-required: members only")
			}
		},
	})
	r := newRig(t, sharedKey(t)+relays(private))
	r.examine(r.options(), false, private.URL()+" warn it answers reads only after authentication")
}

type fixedURL string

func (u fixedURL) URL() string { return string(u) }

// ahead returns a relay whose clock is an hour fast.
func ahead(t *testing.T) urler {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse("http" + strings.TrimPrefix(relaytest.Scripted(t, relaytest.Script{}).URL(), "ws"))))
	proxy.ModifyResponse = func(resp *http.Response) error {
		resp.Header.Set("Date", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		return nil
	}
	s := httptest.NewServer(proxy)
	t.Cleanup(s.Close)
	return fixedURL(s.URL)
}

func TestDoctorTellsOurClockFromARelays(t *testing.T) {
	t.Parallel()
	right := relaytest.Scripted(t, relaytest.Script{})
	r := newRig(t, relays(right, ahead(t), ahead(t)))
	r.examine(r.options(), false, "clock fail ours is .* behind")
	r.configure(relays(right, relaytest.Scripted(t, relaytest.Script{}), ahead(t)))
	r.examine(r.options(), false, "clock warn that of .* ahead of ours", "clock pass .* 2 of the 3")
}

func TestDoctorExaminesNATS(t *testing.T) {
	t.Parallel()
	reader := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{"anchord.journal.>"}}}
	users := []*server.User{{Username: "all", Password: "p"}, {Username: "reader", Password: "p", Permissions: reader}}
	with := external(t, func(o *server.Options) { o.Users = users }).Addr().String()
	without := external(t, func(o *server.Options) { o.JetStream = false }).Addr().String()
	for config, patterns := range map[string][]string{
		fmt.Sprintf("nats.url = 'all:p@%s'", with):                          {"nats pass version", "nats pass this user may", "nats pass JetStream"},
		fmt.Sprintf("nats.url = 'reader:p@%s'", with):                       {`nats fail this user may not publish to anchord.journal.\*.\* \|`},
		fmt.Sprintf("nats.url = 'all:q@%s'", with):                          {"nats fail .*Authorization"},
		fmt.Sprintf("nats.url = '%s'", without):                             {"nats fail .*no JetStream"},
		"nats.url = 'all:p@" + with + "'" + ledgerInput + "stream = 'NONE'": {"nats fail .*no stream NONE"},
	} {
		r := newRig(t, config)
		r.examine(r.options(), false, patterns...)
	}
	r := newRig(t, fmt.Sprintf("nats.listen = %q", without))
	r.examine(anchord.Options{ConfigFile: r.options().ConfigFile}, false, "nats fail .*no anchord answers")
}

func TestDoctorHoldsIntakeAgainstARate(t *testing.T) {
	t.Parallel()
	r := start(t, relays(relaytest.Scripted(t, relaytest.Script{}))+"rate = '2/h'")
	r.examine(r.options(), false, "rates unknown")
	running := r.options()
	running.NATSURL = r.info.NATSURL
	r.submit(requestsFor(0, 2))
	r.examine(running, false, "rates pass .* 2 events")
	r.submit(requestFor(2))
	r.examine(running, false, "rates warn .* 3 events.* allows 2 .* no batch.window is long enough")

	r.configure(relays(relaytest.Scripted(t, relaytest.Script{})) + "rate = '30/h'")
	r.submit(requestsFor(3, 31))
	r.examine(running, false, `rates warn .* 31 events.* batch.window to "3m1s"`)
}

func TestDoctorNoticesARateThatWasNotConfigured(t *testing.T) {
	t.Parallel()
	busy := relaytest.Scripted(t, relaytest.Script{OnEvent: func(c *relaytest.Conn, ev *nostr.Event) { c.Send("OK", ev.ID, false, "rate-limited: slow") }})
	r := start(t, relays(busy))
	r.submit(requestFor(1))
	r.shows("/", "rate-limited: slow", `id="unfinished-grid"`)
	running := r.options()
	running.NATSURL = r.info.NATSURL
	r.examine(running, false, "rates warn .* has made the daemon slow down")
}
