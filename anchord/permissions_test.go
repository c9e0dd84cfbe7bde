package anchord_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const auditInput = `
[[inputs]]
subject  = "audit.*"
stream   = "AUDIT"
source   = "audit"
passport = "rfc6962"
root     = "/head/hash"
`

// withUser starts a server with the users "admin", who may do anything, and
// "daemon". It returns the daemon's keys and the administrator's URL.
func withUser(t *testing.T, domain string, publish, subscribe []string) (keys, adminURL string) {
	t.Helper()
	daemon := &server.Permissions{Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: subscribe}}
	s := external(t, func(o *server.Options) {
		o.Users = []*server.User{{Username: "admin", Password: "p"}, {Username: "daemon", Password: "p", Permissions: daemon}}
		o.JetStreamDomain = domain
		o.FeatureFlags = map[string]bool{server.FeatureFlagJsAckFormatV2: domain != ""}
	})
	adminURL = "admin:p@" + s.Addr().String()
	nc := must(nats.Connect(adminURL))
	defer nc.Close()
	must(must(jetstream.New(nc)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "AUDIT", Subjects: []string{"audit.>"}}))
	return "nats.url = 'daemon:p@" + s.Addr().String() + "'\nnats.domain = '" + domain + "'\n", adminURL
}

var lacksPermission = regexp.MustCompile(`^this user may not (\w+) to (.*)`)

// grants returns what doctor asks of a user who may only ask it, by verb.
func grants(t *testing.T, domain, rest string, statuses string) map[string][]string {
	t.Helper()
	asked := map[string][]string{"publish": {"$SYS.REQ.USER.INFO"}, "subscribe": {"_INBOX.>"}}
	keys, _ := withUser(t, domain, asked["publish"], asked["subscribe"])
	for _, f := range must(anchord.Doctor(t.Context(), newRig(t, keys+rest).options(), false)) {
		found := lacksPermission.FindStringSubmatch(f.Detail)
		if found != nil && strings.Contains(statuses, string(f.Status)) {
			asked[found[1]] = append(asked[found[1]], strings.Split(found[2], ", ")...)
		}
	}
	return asked
}

func TestTheDaemonRunsWithThePermissionsThatDoctorLists(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ domain, statuses string }{
		"all":                          {"", "fail warn"},
		"only the required":            {"", "fail"},
		"in a domain, with newer acks": {"hub", "fail warn"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rest := relays(honest(t)) + ledgerInput + auditInput
			granted := grants(t, c.domain, rest, c.statuses)
			keys, adminURL := withUser(t, c.domain, granted["publish"], granted["subscribe"])
			r := newRig(t, keys+rest)
			r.dialURL = adminURL
			r.start()

			message, id := sealed(1)
			must(0, r.nc.Publish("ledger.eu.sealed", message))
			must(0, r.nc.Publish("audit.eu", []byte("{}")))
			must(r.Enqueue(t.Context(), "app", []byte(requestsFor(0, 10))))
			r.await(id, "complete served")
			r.await(record.RejectionID("audit", []byte("{}")), "rejected invalid_request")
			r.await(idOf(1), "complete served")
			must(r.redeem("pay", r.token("pay")))
			r.shows("/metrics", "anchord_intake_queued_messages 0\n")
			r.shows("/anchor?id="+idOf(1).String(), rootOf(1).String())

			for _, f := range must(anchord.Doctor(t.Context(), r.options(), false)) {
				if f.Status == "fail" {
					t.Errorf("doctor fails a user that works: %+v", f)
				}
			}
			if strings.Contains(c.statuses, "warn") && strings.Contains(r.log.String(), "Permissions Violation") {
				t.Error("the daemon tried what doctor does not list")
			}
		})
	}
}
