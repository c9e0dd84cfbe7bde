package overview

import "time"

// Subscribers are the durable consumers of the journal.
type Subscribers struct {
	Lags []Lag `json:"lags,omitempty"`
	// Trouble says why the server did not list them, if it did not.
	Trouble string `json:"trouble,omitzero"`
}

// A Lag is how far one subscriber is behind.
type Lag struct {
	Name string `json:"name"`
	// Records counts those that it has not acknowledged, and Since is when the oldest
	// was stored.
	Records uint64    `json:"records"`
	Since   time.Time `json:"since,omitzero"`
}
