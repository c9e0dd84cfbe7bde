package anchord_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// withAccountLimits starts a server whose clients share one account, which has
// these JetStream limits.
func withAccountLimits(t *testing.T, limits string) *server.Server {
	t.Helper()
	file := tempFile(t, fmt.Appendf(nil, "accounts {A {users: [{user: a}], jetstream {%s}}}\nno_auth_user: a", limits))
	return external(t, func(o *server.Options) { must(0, o.ProcessConfigFile(file)) })
}

func jetStreamOf(t *testing.T, s *server.Server) jetstream.JetStream {
	t.Helper()
	nc := must(nats.Connect(s.ClientURL()))
	t.Cleanup(nc.Close)
	return must(jetstream.New(nc))
}

func (r *rig) editStream(name string, edit func(*jetstream.StreamConfig)) {
	cfg := r.stream(name).CachedInfo().Config
	edit(&cfg)
	must(must(jetstream.New(r.nc)).UpdateStream(r.Context(), cfg))
}

func (r *rig) awaitLog(text string) {
	r.Helper()
	eventually(r.T, "it logs "+text, func() bool { return strings.Contains(r.log.String(), text) })
}

func (r *rig) awaitEmptyQueue() {
	r.Helper()
	eventually(r.T, "the queue is empty", func() bool { return r.stream("ANCHORD_ROOTS").CachedInfo().State.Msgs == 0 })
}

func TestAServerWithTightLimits(t *testing.T) {
	t.Parallel()
	s := external(t, func(o *server.Options) {
		o.JetStreamLimits = server.JSLimitOpts{MaxRequestBatch: 2, MaxAckPending: 2, MaxBatchSize: 5, Duplicates: time.Second}
	})
	r := start(t, using(s)+relays(honest(t)))
	must(r.Enqueue(t.Context(), "app", []byte(requestsFor(0, 20))))
	for n := range 20 {
		r.await(idOf(n), "complete served")
	}
	if exported := r.history(); len(exported) != 20 {
		t.Errorf("the export has %d anchors", len(exported))
	}
}

func TestRunAndDoctorNameAnAccountsLimit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ limits, setting, want string }{
		{"max_bytes_required: true", "", "set nats.max_bytes"},
		{"disk_max_stream_bytes: 1MB", "nats.max_bytes = '2MiB'", "allows no stream of that size"},
		{"max_file: 5MB", "nats.max_bytes = '2MiB'", "each stream reserves its whole limit"},
		{"max_streams: 2", "", "raise its max_streams"},
	} {
		r := newRig(t, using(withAccountLimits(t, c.limits))+c.setting+relays(honest(t)))
		r.examine(r.options(), false, "nats fail .*"+c.want)
		r.run(c.want)
	}
}

func TestAHostedAccount(t *testing.T) {
	t.Parallel()
	s := withAccountLimits(t, "max_bytes_required: true, max_file: 8MB, max_streams: 4, max_consumers: 4, max_ack_pending: 10")
	r := start(t, using(s)+"nats.max_bytes = '1MiB'"+relays(honest(t))+ledgerInput)
	message, id := sealed(1)
	must(0, r.nc.Publish("ledger.eu.sealed", message))
	must(r.Enqueue(t.Context(), "app", []byte("7")))
	r.await(id, "complete served")
	r.await(record.RejectionID("app", []byte("7")), "rejected invalid_request")
	r.examine(r.options(), false, "nats pass JetStream")
}

func TestAFullJournalLosesNothing(t *testing.T) {
	t.Parallel()
	const roots = 60
	r := start(t, "nats.max_bytes = '64KiB'"+relays(honest(t)))
	must(r.Enqueue(t.Context(), "app", []byte(requestsFor(0, roots))))
	// A successor that overtook its predecessor would be rejected.
	must(r.Enqueue(t.Context(), "app", []byte(successorOf(idOf(roots-1), roots))))
	r.awaitLog("requests wait until there is room")

	_, err := r.SubmitJSON(t.Context(), "app", []byte(requestsFor(100, 110)))
	if err == nil || !strings.Contains(err.Error(), "the journal is full") || !strings.Contains(err.Error(), "raise nats.max_bytes") {
		t.Errorf("a call got %v", err)
	}
	running := r.options()
	running.NATSURL = r.info.NATSURL
	r.examine(running, false, "nats warn the stream ANCHORD_JOURNAL holds .* of its 64 KiB")
	cfg := must(config.Load(running.ConfigFile, running.Getenv))
	used, limit, err := must(journal.Open(t.Context(), r.nc, cfg.NATS)).Usage(t.Context())
	if err != nil || limit != 64<<10 || used < limit*9/10 || used > limit {
		t.Errorf("it uses %d of %d: %v", used, limit, err)
	}

	// It starts while it is full, and is not unhealthy for that.
	r.stop()
	r.start()
	if status, body := r.request(http.MethodGet, "", "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz gave %d %s", status, body)
	}
	if queued := r.stream("ANCHORD_ROOTS").CachedInfo().State.Msgs; queued != 2 {
		t.Errorf("%d requests are queued", queued)
	}
	eventually(t, "it has tried again", func() bool { return strings.Count(r.log.String(), "requests wait until there is room") > 1 })

	r.editStream(r.journal, func(s *jetstream.StreamConfig) { s.MaxBytes = 8 << 20 })
	r.awaitEmptyQueue()
	for n := range roots {
		r.await(idOf(n), "complete served")
	}
	r.await(r.submit(successorOf(idOf(roots-1), roots))[0].AnchorID, "complete served")
	state := r.stream(r.journal).CachedInfo().State
	if state.Msgs != state.LastSeq || strings.Contains(r.log.String(), "request rejected") {
		t.Errorf("a record was deleted, or a request rejected: %+v", state)
	}
}

func TestAFullAccountKeepsItsRequestsQueued(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	s := withAccountLimits(t, "max_file: 64KB")
	r := start(t, using(s)+relays(honest(t)))
	r.examine(r.options(), false, "nats warn the account holds .* of its 64 KiB.*set nats.max_bytes")
	must(r.Enqueue(t.Context(), "app", []byte(requestsFor(0, 60))))
	r.awaitLog("requests wait until there is room")
	if strings.Contains(r.log.String(), "request not recorded") {
		t.Error("a request was given back, and so lost its place in the order")
	}

	room := server.JetStreamAccountLimits{MaxMemory: -1, MaxStore: 8 << 20, MaxStreams: -1, MaxConsumers: -1}
	must(0, must(s.LookupAccount("A")).UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": room}))
	r.awaitEmptyQueue()
	if recorded := r.history(); len(recorded) != 60 {
		t.Errorf("%d anchors have a record", len(recorded))
	}
}

func TestASizeLimitNeverDeletesARecord(t *testing.T) {
	t.Parallel()
	base := using(external(t, nil))
	listed := relays(honest(t))
	r := start(t, base+listed)
	r.submitMany(0, 60)
	r.editStream(r.journal, func(s *jetstream.StreamConfig) { s.Discard = jetstream.DiscardOld }) // as released
	r.stop()
	r.configure(base + "nats.max_bytes = '64KiB'" + listed)
	r.run("could delete some; raise nats.max_bytes")

	for _, step := range []struct {
		setting string
		want    int64
	}{{"2MiB", 2 << 20}, {"4MiB", 4 << 20}, {"64KiB", 4 << 20}, {"0", 4 << 20}} {
		r.restart(base + fmt.Sprintf("nats.max_bytes = %q", step.setting) + listed)
		for _, name := range []string{r.journal, "ANCHORD_ROOTS", "ANCHORD_DEAD_LETTER"} {
			if got := r.stream(name).CachedInfo().Config.MaxBytes; got != step.want {
				t.Errorf("with %s, %s has the limit %d", step.setting, name, got)
			}
		}
		if info := r.stream(r.journal).CachedInfo(); info.Config.Discard != jetstream.DiscardNew || info.State.FirstSeq != 1 {
			t.Errorf("with %s, the journal is %+v", step.setting, info)
		}
	}
}
