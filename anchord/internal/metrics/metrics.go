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
	completion prometheus.Histogram
	answers    *prometheus.CounterVec
	latency    *prometheus.HistogramVec
}

// New returns metrics that have counted nothing.
func New() *Metrics {
	return &Metrics{
		completion: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "anchord_time_to_complete_seconds", Help: "From an anchor's first record to its first complete one.",
			Buckets: prometheus.ExponentialBuckets(0.01, 4, 12),
		}),
		answers: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "anchord_relay_answers_total", Help: "What came of each event that was sent.",
		}, []string{"relay", "class"}),
		latency: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "anchord_relay_latency_seconds", Help: "From sending an event to the relay's answer.",
		}, []string{"relay"}),
	}
}

// Completed notes how long an anchor took.
func (m *Metrics) Completed(took time.Duration) { m.completion.Observe(max(took, 0).Seconds()) }

// A Relay counts one relay's answers.
type Relay struct {
	metrics *Metrics
	url     string
	answers map[relay.Class]prometheus.Counter
	latency prometheus.Observer
}

// Relay starts each of a relay's series at zero, so that a first refusal shows
// as an increase.
func (m *Metrics) Relay(url string) *Relay {
	r := &Relay{metrics: m, url: url, answers: map[relay.Class]prometheus.Counter{}, latency: m.latency.WithLabelValues(url)}
	for _, class := range []relay.Class{relay.Accepted, relay.Duplicate, relay.RateLimited, relay.Transient, relay.Refused, relay.Unanswered} {
		r.answers[class] = m.answers.WithLabelValues(url, string(class))
	}
	return r
}

// Answered counts an answer, or the lack of one.
func (r *Relay) Answered(class relay.Class, took time.Duration) {
	r.answers[class].Inc()
	if class != relay.Unanswered {
		r.latency.Observe(took.Seconds())
	}
}

// Forget ends the series of a relay that is no longer configured.
func (r *Relay) Forget() {
	r.metrics.answers.DeletePartialMatch(prometheus.Labels{"relay": r.url})
	r.metrics.latency.DeleteLabelValues(r.url)
}

// A Source reads the figures. With an error, those of the queue are missing.
type Source func(context.Context) (overview.Figures, error)

// Handler answers a scrape.
func (m *Metrics) Handler(figures Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.completion, m.answers, m.latency, figures,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

var (
	anchors    = prometheus.NewDesc("anchord_anchors", "Anchors and rejections, by their latest state.", []string{"state"}, nil)
	unfinished = prometheus.NewDesc("anchord_oldest_unfinished_seconds", "How long the oldest unfinished anchor has waited, or 0.", nil, nil)
	reachable  = prometheus.NewDesc("anchord_nats_up", "Whether JetStream answered during this scrape.", nil, nil)
	queued     = prometheus.NewDesc("anchord_intake_queued_messages", "Messages that have no record yet.", nil, nil)
	lag        = prometheus.NewDesc("anchord_intake_lag_seconds", "How long the oldest of those has waited, or 0.", nil, nil)
	connected  = prometheus.NewDesc("anchord_relay_connected", "Whether the relay is connected.", []string{"relay"}, nil)
	backlog    = prometheus.NewDesc("anchord_relay_backlog_events", "Events that the relay has neither served nor refused.", []string{"relay"}, nil)
)

// Describe implements [prometheus.Collector].
func (Source) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{anchors, unfinished, reachable, queued, lag, connected, backlog} {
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
