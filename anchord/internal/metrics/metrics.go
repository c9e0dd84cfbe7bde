// Package metrics serves the daemon's figures to Prometheus. No label holds
// anything that a producer or a relay chose, so the series are bounded by the
// configuration.
package metrics

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Metrics holds what is counted as it happens. The rest is read at each scrape.
type Metrics struct {
	answers *prometheus.CounterVec
	latency *prometheus.HistogramVec
}

// New returns metrics that have counted nothing.
func New() *Metrics {
	return &Metrics{
		answers: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "anchord_relay_answers_total", Help: "What came of each event that was sent.",
		}, []string{"relay", "class"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "anchord_relay_latency_seconds", Help: "From sending an event, or asking for it, to the relay's answer.",
		}, []string{"relay", "request"}),
	}
}

// A Relay counts one relay's answers.
type Relay struct {
	metrics *Metrics
	url     string
	answers map[relay.Class]prometheus.Counter
	// Publish and Read take the seconds that an answer took.
	Publish, Read prometheus.Observer
}

// Relay starts each of a relay's series at zero, so that a first refusal shows
// as an increase.
func (m *Metrics) Relay(url string) *Relay {
	r := &Relay{metrics: m, url: url, answers: map[relay.Class]prometheus.Counter{}}
	r.Publish, r.Read = m.latency.WithLabelValues(url, "publish"), m.latency.WithLabelValues(url, "read")
	for _, class := range []relay.Class{relay.Accepted, relay.Duplicate, relay.RateLimited, relay.Transient, relay.Refused, relay.Unanswered} {
		r.answers[class] = m.answers.WithLabelValues(url, string(class))
	}
	return r
}

// Answered counts an answer, or the lack of one.
func (r *Relay) Answered(class relay.Class) { r.answers[class].Inc() }

// Forget ends the series of a relay that is no longer configured.
func (r *Relay) Forget() {
	r.metrics.answers.DeletePartialMatch(prometheus.Labels{"relay": r.url})
	r.metrics.latency.DeletePartialMatch(prometheus.Labels{"relay": r.url})
}

// A Source reads the figures. With an error, those of the queue are missing.
type Source func(context.Context) (overview.Figures, error)

// Handler answers a scrape.
func (m *Metrics) Handler(figures Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.answers, m.latency, figures,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

var (
	anchors    = prometheus.NewDesc("anchord_anchors", "Anchors and rejections, by their latest state.", []string{"state"}, nil)
	unfinished = prometheus.NewDesc("anchord_oldest_unfinished_seconds", "The age of the oldest unfinished anchor, or 0.", nil, nil)
	completion = prometheus.NewDesc("anchord_time_to_complete_seconds", "From an anchor's first record to its first complete one.", nil, nil)
	reachable  = prometheus.NewDesc("anchord_nats_up", "Whether JetStream answered during this scrape.", nil, nil)
	queued     = prometheus.NewDesc("anchord_intake_queued_messages", "Messages that have no record yet.", nil, nil)
	lag        = prometheus.NewDesc("anchord_intake_lag_seconds", "How long the oldest of those has waited, or 0.", nil, nil)
	connected  = prometheus.NewDesc("anchord_relay_connected", "Whether the relay is connected.", []string{"relay"}, nil)
	backlog    = prometheus.NewDesc("anchord_relay_backlog_events", "Events that the relay has neither served nor refused.", []string{"relay"}, nil)
)

// Describe implements [prometheus.Collector].
func (Source) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{anchors, unfinished, completion, reachable, queued, lag, connected, backlog} {
		out <- d
	}
}

// Collect implements [prometheus.Collector]. It leaves out what it could not
// read, since a zero would say that nothing waits.
func (s Source) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	f, err := s(ctx)
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	for _, state := range record.States() {
		gauge(anchors, float64(f.States[state]), string(state))
	}
	gauge(unfinished, age(f.UnfinishedSince, f.At))
	buckets := map[float64]uint64{}
	for i, n := range f.Completions.Within {
		buckets[overview.Bound(i).Seconds()] = n
	}
	out <- prometheus.MustNewConstHistogram(completion, f.Completions.Count, f.Completions.Seconds, buckets)
	if gauge(reachable, truth(err == nil)); err == nil {
		gauge(queued, float64(f.Queued))
		gauge(lag, age(f.QueuedSince, f.At))
	}
	for _, r := range f.Relays {
		gauge(connected, truth(r.Connected), r.URL)
		gauge(backlog, float64(r.Backlog), r.URL)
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
