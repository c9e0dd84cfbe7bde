package overview

import "time"

// Bitcoin is how far OpenTimestamps proofs have come, and how the calendars fare.
type Bitcoin struct {
	// Pending counts the proofs that lead to no block yet, and PendingSince is when the
	// oldest was submitted.
	Pending      int        `json:"pending"`
	PendingSince time.Time  `json:"pending_since,omitzero"`
	Calendars    []Calendar `json:"calendars"`
	// NotAllowed is a calendar that a pending proof names, and that the operator has not
	// allowed. It is input from outside.
	NotAllowed string `json:"not_allowed,omitzero"`
}

// A Calendar is the health of one that the operator has allowed.
type Calendar struct {
	URL string `json:"url"`
	// Trouble says why its latest request failed, or is empty.
	Trouble      string    `json:"trouble,omitzero"`
	TroubleSince time.Time `json:"trouble_since,omitzero"`
}
