package metrics

import "github.com/nostranchor/nostr-anchor/anchord/internal/overview"

var (
	subscribersListed = describe("subscribers_listed", "Whether the server listed the journal's durable consumers.")
	lagRecords        = describe("subscriber_lag_records", "Records that a durable subscriber has not acknowledged.", "subscriber")
	lagSeconds        = describe("subscriber_lag_seconds", "The age of the oldest of those, or 0.", "subscriber")
)

func (s scrape) subscribers(f overview.Figures) {
	s.gauge(subscribersListed, truth(f.Subscribers.Trouble == ""))
	for _, lag := range f.Subscribers.Lags {
		s.gauge(lagRecords, float64(lag.Records), lag.Name)
		s.gauge(lagSeconds, age(lag.Since, f.At), lag.Name)
	}
}
