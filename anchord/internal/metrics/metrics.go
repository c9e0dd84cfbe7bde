// Package metrics serves the daemon's figures to Prometheus. No label holds
// anything that a producer or a relay chose, so the series are bounded by the
// configuration.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/nostranchor/nostr-anchor/relay"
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

// Handler answers a scrape.
func (m *Metrics) Handler(figures Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m.answers, m.latency, figures,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}
