// Package papers writes and reads an audit's work papers: one zip, from which the audit
// can be repeated with no network. docs/audit.md specifies the format.
//
// The signed events in it speak for themselves. Which relay served them, and that they
// were all there was, is the word of whoever made the papers.
package papers

import (
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
)

const version = 1

// The names of the files.
const (
	indexFile    = "papers.json"
	sumsFile     = "SHA256SUMS"
	readmeFile   = "README.txt"
	policyFile   = "policy.toml"
	rootsFile    = "tsa-roots.pem"
	headersFile  = "bitcoin-headers.txt"
	listFile     = "list.txt"
	eventsFile   = "events.jsonl"
	searchesFile = "searches.jsonl"
	claimsFile   = "claims.jsonl"
	// ReportFile has the report of the first audit, as JSON.
	ReportFile = "report.json"
)

// The limits, as they are unpacked.
const (
	maxBytes      = 4 << 30
	maxFiles      = 1_000_000
	maxIndexBytes = 256 << 20
	maxEventBytes = 2 << 20
)

// An Index says what was asked, and what the first auditor found that is no signed event.
type Index struct {
	Version int `json:"papers_version"`
	// Program is the name and version of what made the papers.
	Program   string        `json:"program"`
	AuditedAt time.Time     `json:"audited_at"`
	Source    anchor.Source `json:"source,omitzero"`
	Since     time.Time     `json:"since,omitzero"`
	Until     time.Time     `json:"until,omitzero"`
	// DateOrder is how the list's dates were read.
	DateOrder expect.DateOrder `json:"date_order,omitzero"`
	// Sums has the SHA-256 of each file and manifest that the list names, by its path there.
	Sums map[string]digest.Digest `json:"sums,omitempty"`

	// Relays is empty if the audit asked none.
	Relays       []statedRelay `json:"relays"`
	ArchiveGap   string        `json:"archive_gap,omitzero"`
	RefusedLists []refusedList `json:"refused_lists,omitempty"`
}

type statedRelay struct {
	URL      string `json:"url"`
	Operator string `json:"operator,omitzero"`
	// Abandoned says why it was asked nothing more, if that was so.
	Abandoned string `json:"abandoned,omitzero"`
}

type refusedList struct {
	Batch  anchor.ID `json:"batch,omitzero"`
	Reason string    `json:"reason"`
}

// A search is one line of the searches: what one relay answered to one query.
type search struct {
	Relay    string         `json:"relay"`
	Query    evidence.Query `json:"query"`
	EventIDs []string       `json:"event_ids,omitempty"`
	// Gap is empty if the answer was complete. BadEvent is set if the relay finished
	// its answer, and the gap is a forged or malformed event in it.
	Gap      string `json:"gap,omitzero"`
	BadEvent bool   `json:"bad_event,omitzero"`
}

// manifestFile names a manifest by its content, so that no path of the list is ever used.
func manifestFile(sum digest.Digest) string { return "manifests/" + sum.String() }
