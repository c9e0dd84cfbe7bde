package audit

import (
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
)

// Package witness exports the types of this file, so each exported field is for ever.

// An Outcome is the one word for a row.
type Outcome string

// The outcomes. Package witness says what each means.
const (
	Rival      Outcome = "rival"
	Deleted    Outcome = "deleted"
	Missing    Outcome = "missing"
	Failed     Outcome = "failed"
	Late       Outcome = "late"
	Unsettled  Outcome = "unsettled"
	Unexpected Outcome = "unexpected"
	Met        Outcome = "met"
)

// Outcomes lists them in order. A row has the first that applies.
func Outcomes() []Outcome {
	return []Outcome{Rival, Deleted, Missing, Failed, Late, Unsettled, Unexpected, Met}
}

func (o Outcome) rank() int { return slices.Index(Outcomes(), o) }

// Fails reports whether the outcome shows a fault, and not only a doubt.
func (o Outcome) Fails() bool { return o.rank() < Unsettled.rank() }

// A Row is one line of successors, or an expected item that has none.
type Row struct {
	Scope string `json:"scope"`
	// AnchorID is that of the line's last anchor, or nil.
	AnchorID *anchor.ID `json:"anchor_id"`
	Outcome  Outcome    `json:"outcome"`
	// Detail is one or more whole sentences.
	Detail string `json:"detail"`

	Source    anchor.Source  `json:"source,omitzero"`
	Series    string         `json:"series,omitzero"`
	LeafCount uint64         `json:"leaf_count,omitzero"`
	Root      *digest.Digest `json:"root,omitzero"`
	EventID   string         `json:"event_id,omitzero"`
	// CreatedAt is the signer's claim, and ExistedBy the bound that trusted evidence gives.
	CreatedAt time.Time `json:"created_at,omitzero"`
	ExistedBy time.Time `json:"existed_by,omitzero"`

	// Line is the item's line in the auditor's list, and Due is the item's.
	Line int       `json:"line,omitzero"`
	Due  time.Time `json:"due,omitzero"`
	// Gaps are the times before and after this head in which its series had none, for
	// longer than the policy allows.
	Gaps []Span `json:"gaps,omitempty"`
}

// A Span is the time between two instants.
type Span struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
}

// A Report is what an audit showed. Its JSON form is specified in docs/audit.md.
type Report struct {
	// AuditedAt is when the relays began to be read, by the clock of whoever read them.
	AuditedAt time.Time     `json:"audited_at"`
	Source    anchor.Source `json:"source,omitzero"`
	Since     time.Time     `json:"since,omitzero"`
	Until     time.Time     `json:"until,omitzero"`
	// Coverage says whether all that the relays hold of the signers was read.
	Coverage judge.Finding   `json:"coverage"`
	Counts   map[Outcome]int `json:"counts"`
	// Expected counts the items of the auditor's list. It is nil if there was no list.
	Expected *int `json:"expected"`
	// UnreadColumns names the first few columns of the list that have no meaning here.
	UnreadColumns []string `json:"unread_columns,omitempty"`
	// Outside counts the lines that lie outside the period, and so have no row. Untrusted
	// counts the anchors whose key the policy does not trust for their date or source.
	Outside   int `json:"outside"`
	Untrusted int `json:"untrusted"`
	// NotEstablished lists what a reader must not conclude. Each starts with "that".
	NotEstablished []string `json:"not_established"`
	// Rows are in the order of the list. Those that are not on it follow, oldest first.
	Rows []Row `json:"rows"`
}
