package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A Source reads the figures. With an error, those that NATS gives are missing.
type Source func(context.Context) (overview.Figures, error)

// descriptions lists every metric that is read at a scrape.
var descriptions []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	d := prometheus.NewDesc("anchord_"+name, help, labels, nil)
	descriptions = append(descriptions, d)
	return d
}

var (
	anchors     = describe("anchors", "Anchors and rejections, by their latest state.", "state")
	unfinished  = describe("oldest_unfinished_seconds", "The age of the oldest unfinished anchor, or 0.")
	completion  = describe("time_to_complete_seconds", "From an anchor's first record to its first complete one.")
	caughtUp    = describe("index_caught_up", "Whether the index has read all that was stored before this run.")
	lostRecords = describe("journal_lost_records", "Records that the journal is known to have lost.")
	scanned     = describe("journal_scanned", "Whether this run has read the whole journal back.")
	journalSize = describe("journal_bytes", "The size of the journal.")
	journalMax  = describe("journal_max_bytes", "Its size limit, or 0 if it has none.")
	dropped     = describe("input_dropped_messages_total", "Messages of inputs that could not be recorded, and will not come again.")
	differing   = describe("replicas_differing", "Other daemons on this journal that differ in a setting.", "setting")
	reachable   = describe("nats_up", "Whether JetStream answered during this scrape.")
	queued      = describe("intake_queued_messages", "Messages that have no record yet.")
	lag         = describe("intake_lag_seconds", "How long the oldest of those has waited, or 0.")
	connected   = describe("relay_connected", "Whether the relay is connected.", "relay")
	backlog     = describe("relay_backlog_events", "Events that the relay has neither served nor refused.", "relay")

	attesterUp      = describe("attester_up", "0 if the last request for evidence of time failed, and otherwise 1.", "kind")
	attesterWaiting = describe("attester_waiting_anchors", "Anchors that await evidence of time.", "kind")
	attesterWait    = describe("attester_oldest_wait_seconds", "The age of the oldest of those, or 0.", "kind")

	calendarUp    = describe("calendar_up", "0 if the last request to the calendar failed, and otherwise 1.", "calendar")
	proofsPending = describe("bitcoin_pending_proofs", "Proofs that a calendar has promised, and that lead to no block yet.")
	proofsWait    = describe("bitcoin_oldest_pending_seconds", "The age of the oldest of those, or 0.")
)

// Describe implements [prometheus.Collector].
func (Source) Describe(out chan<- *prometheus.Desc) {
	for _, d := range descriptions {
		out <- d
	}
}

// A scrape takes the metrics of one collection.
type scrape chan<- prometheus.Metric

func (s scrape) gauge(d *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
}

// Collect implements [prometheus.Collector]. It leaves out what it could not
// read, since a zero would say that nothing waits.
func (s Source) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	f, err := s(ctx)

	out := scrape(metrics)
	out.gauge(lostRecords, float64(f.Journal.LostRecords))
	out.remoteSigner(f.RemoteSigner)
	out.gauge(scanned, truth(f.Journal.Scanned))
	out.gauge(caughtUp, truth(f.Rebuild == nil))
	out.gauge(reachable, truth(err == nil))
	out <- prometheus.MustNewConstMetric(dropped, prometheus.CounterValue, float64(f.InputsDropped))
	for setting, n := range f.ReplicasDiffering {
		out.gauge(differing, float64(n), setting)
	}
	for _, r := range f.Relays {
		out.gauge(connected, truth(r.Connected), r.URL)
	}
	for _, a := range f.Attesters {
		out.gauge(attesterUp, truth(a.Trouble == ""), a.Kind)
		if a.Bitcoin != nil {
			for _, c := range a.Bitcoin.Calendars {
				out.gauge(calendarUp, truth(c.Trouble == ""), c.URL)
			}
		}
	}
	if err == nil {
		out.fromNATS(f)
		out.subscribers(f)
	}
	// A rebuild replays the past, which would look like news.
	if f.Rebuild == nil {
		out.fromIndex(f)
	}
}

func (s scrape) fromNATS(f overview.Figures) {
	s.gauge(journalSize, float64(f.Journal.Bytes))
	s.gauge(journalMax, float64(f.Journal.MaxBytes))
	s.gauge(queued, float64(f.Queued))
	s.gauge(lag, age(f.QueuedSince, f.At))
}

func (s scrape) fromIndex(f overview.Figures) {
	for _, state := range record.States() {
		s.gauge(anchors, float64(f.States[state]), string(state))
	}
	s.gauge(unfinished, age(f.UnfinishedSince, f.At))
	s.acting(f)
	buckets := map[float64]uint64{}
	for i, n := range f.Completions.Within {
		buckets[overview.Bound(i).Seconds()] = n
	}
	s <- prometheus.MustNewConstHistogram(completion, f.Completions.Count, f.Completions.Seconds, buckets)
	for _, r := range f.Relays {
		s.gauge(backlog, float64(r.Backlog), r.URL)
	}
	for _, a := range f.Attesters {
		s.gauge(attesterWaiting, float64(a.Waiting), a.Kind)
		s.gauge(attesterWait, age(a.WaitingSince, f.At), a.Kind)
		if a.Bitcoin != nil {
			s.gauge(proofsPending, float64(a.Bitcoin.Pending))
			s.gauge(proofsWait, age(a.Bitcoin.PendingSince, f.At))
		}
	}
}

func age(since, now time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(now.Sub(since), 0).Seconds()
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
