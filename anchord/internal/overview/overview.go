// Package overview describes a daemon at a glance. The status page, the metrics
// and `anchord status` all show this one account.
package overview

import (
	"fmt"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/integrity"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Rows is the most anchors that each list holds.
const Rows = 20

// An Overview is the figures, and the anchors most worth a look.
type Overview struct {
	Figures
	// Unfinished lists the oldest that need attention, and Recent the newest.
	Unfinished []Row `json:"unfinished"`
	Recent     []Row `json:"recent"`
	// Behind means that the counts and lists lack the newest records, as while
	// the index is rebuilt.
	Behind bool `json:"behind,omitzero"`
	// UnfinishedCount counts all unfinished anchors, and StuckCount those of them that
	// refusals keep from their quorum. StuckSince is the oldest such one's last change.
	UnfinishedCount int       `json:"unfinished_count"`
	StuckCount      int       `json:"stuck_count"`
	StuckSince      time.Time `json:"stuck_since,omitzero"`
	// Problems has the most urgent first.
	Problems []Problem `json:"problems,omitempty"`
}

// Verdict says in one line whether all is well. The urgency is empty if it is.
func (o Overview) Verdict() (Urgency, string) { return Verdict(o.Problems) }

// Figures are a daemon's counts. None needs a scan of the journal.
type Figures struct {
	At      time.Time               `json:"at"`
	Signer  string                  `json:"signer"`
	Quorum  int                     `json:"quorum"`
	Require record.Requirement      `json:"require"`
	States  map[record.State]uint64 `json:"states"`
	// RemoteSigner is set if the key is held by one.
	RemoteSigner *RemoteSigner `json:"remote_signer,omitzero"`
	// UnfinishedSince is when the oldest unfinished anchor was made.
	UnfinishedSince time.Time `json:"unfinished_since,omitzero"`
	// Queued counts the messages that have no record yet, and QueuedSince is
	// when the oldest arrived.
	Queued      uint64    `json:"queued"`
	QueuedSince time.Time `json:"queued_since,omitzero"`
	// EventsLastHour is what each relay was asked to take.
	EventsLastHour uint64  `json:"events_last_hour"`
	Relays         []Relay `json:"relays"`
	// Attesters are those that are configured.
	Attesters   []Attester  `json:"attesters,omitempty"`
	Journal     Journal     `json:"journal"`
	Acting      Acting      `json:"acting"`
	Subscribers Subscribers `json:"subscribers"`
	// InputsDropped counts the inputs' messages that this run could not record.
	InputsDropped uint64 `json:"-"`
	// ReplicasDiffering counts, for each setting, the other daemons that differ in it.
	ReplicasDiffering map[string]int `json:"-"`
	Reload            Reload         `json:"-"`
	// Rebuild is set while the index has yet to read what was stored before this run,
	// so that what is counted from it is too little.
	Rebuild *Rebuild `json:"rebuild,omitzero"`
	// Completions is how long anchors took to become complete.
	Completions Histogram `json:"-"`
}

// A Rebuild is how far the index has read.
type Rebuild struct {
	Read uint64 `json:"read"`
	Of   uint64 `json:"of"`
}

func (r *Rebuild) String() string {
	return fmt.Sprintf("%d of %d records (%d%%)", r.Read, r.Of, 100*r.Read/max(r.Of, 1))
}

// A Journal says how full the journal is, and whether it has every record.
type Journal struct {
	// Bytes is its size, and MaxBytes the limit of that, if it has one.
	Bytes    uint64 `json:"bytes"`
	MaxBytes uint64 `json:"max_bytes,omitzero"`
	// Scanned means that this run has read all of it back.
	Scanned bool `json:"scanned"`
	// ScannedAt is when the latest whole read-back began.
	ScannedAt time.Time `json:"scanned_at,omitzero"`
	// LostRecords counts those that are known to be lost, and Loss names them.
	LostRecords uint64 `json:"lost_records"`
	Loss        string `json:"loss,omitzero"`
	// LossFoundAt is when this run first knew of a loss.
	LossFoundAt time.Time `json:"loss_found_at,omitzero"`
	// Stream is its name in JetStream.
	Stream string `json:"-"`
}

// Advice says what a loss means, and what to do.
func (Journal) Advice() string {
	return "Nothing is signed, sent or looked up, and queued requests wait. To go on, " + integrity.Advice + "."
}

// An Attester is the health of one source of evidence of time.
type Attester struct {
	Kind string `json:"kind"`
	URL  string `json:"url"`
	// Waiting counts the anchors that await its evidence, and WaitingSince is when
	// the oldest was made.
	Waiting      int       `json:"waiting"`
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	// Trouble is its latest failure since it last gave evidence. It may hold the
	// server's own words.
	Trouble string `json:"trouble,omitzero"`
	// Bitcoin is set for the kind "ots". That has no one URL, and its anchors wait
	// only until a calendar has been given them.
	Bitcoin *Bitcoin `json:"bitcoin,omitzero"`
}

// A Relay is the health of a configured relay, as this daemon sees it.
type Relay struct {
	URL       string `json:"url"`
	Local     bool   `json:"local,omitzero"`
	Connected bool   `json:"connected"`
	// Throttled means that it has asked for a slower pace than is configured.
	Throttled bool `json:"throttled,omitzero"`
	// Backlog is how many events it is owed.
	Backlog int `json:"backlog"`
	// Trouble is its latest setback since it last served an event. It may hold
	// the relay's own words.
	Trouble string `json:"trouble,omitzero"`
	// TroubleSince is when its condition turned bad, or when this run began.
	TroubleSince time.Time `json:"trouble_since,omitzero"`
	Condition    Condition `json:"condition,omitzero"`
	// Operator is who runs it, if that is configured. Relays with one operator count once.
	Operator string `json:"operator,omitzero"`
}

// A Condition is what a relay does for anchors. It completes "the relay is …".
type Condition string

// The conditions. All but the first come of the last event that the relay was sent.
const (
	Down       Condition = "down"        // it is not connected
	Idle       Condition = "idle"        // it is connected, and this run has no answer from it yet
	Serving    Condition = "serving"     // it returned the event when asked
	Refusing   Condition = "refusing"    // it refused the event for good
	Silent     Condition = "silent"      // it did not answer
	NotServing Condition = "not serving" // it put the event off, or took it and did not return it
	Throttling Condition = "throttling"  // it asked for a slower pace
)

// Host shortens a relay's URL for a column or a sentence.
func Host(url string) string {
	_, rest, _ := strings.Cut(url, "://")
	return rest
}

// Age says how long before the figures something happened, in its largest unit.
func (f Figures) Age(t time.Time) string {
	switch d := max(f.At.Sub(t), 0); {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	default:
		return fmt.Sprintf("%d days", d/(24*time.Hour))
	}
}

// Meaning goes wherever states are shown, so that none is read as more.
func (Figures) Meaning() string {
	return "Complete means that enough relays had the signed claim. It does not show that the leaves are true."
}
