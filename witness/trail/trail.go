// Package trail audits a journal that "anchord export" wrote: each anchor's
// chain of records, and every piece of evidence that they cite. It shares no
// rules with the daemon that wrote them. docs/trail.md is its manual.
//
// That a journal fits shows only that the operator's account agrees with
// itself. Its checkpoints on relays show that it has not changed since.
package trail

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/nbd-wtf/go-nostr"
	"github.com/transparency-dev/merkle/compact"
	"github.com/transparency-dev/merkle/rfc6962"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Trail is what an audit found, up to the first record that does not fit.
type Trail struct {
	Records int `json:"records"`
	// States counts the anchors and rejections by their last state. A compact member
	// with no stored record has its batch's.
	States map[record.State]int `json:"states"`
	// Signers are the keys that signed the events, in order of appearance.
	Signers []string `json:"signers"`
	// Recomputed counts the pieces of evidence that were checked. Stated counts
	// those whose bytes a journal does not hold, such as requests.
	Recomputed int `json:"evidence_recomputed"`
	Stated     int `json:"evidence_stated"`
	// Fault is nil if every record fits.
	Fault *Fault `json:"fault,omitzero"`

	// anchors has each id that has a stored record, and leaves each compact member.
	anchors map[anchor.ID]*chain
	leaves  map[anchor.ID]leaf
	// pieces has the compact batches' lists as they are stored, which is compressed.
	pieces    map[anchor.ID][]byte
	openLists *simplelru.LRU[anchor.ID, *record.Members]
	// redeemedOnce says on which anchor each execution that is once for its scope was redeemed.
	redeemedOnce map[scopeExecution]anchor.ID
	// series are those of the checkpoints, in the order in which they began.
	series []beginning
	// signed has each anchor, in the journal's order, and latest is the latest
	// time that a record states.
	signed []*signedAnchor
	latest time.Time
	// edge is the right edge of the tree over the records' digests, and roots has
	// the root that it gave after each.
	edge  *compact.Range
	roots []digest.Digest
}

// A beginning is a series' first checkpoint.
type beginning struct {
	name string
	size uint64
	at   time.Time
}

// A Fault is a record that does not fit.
type Fault struct {
	Line int `json:"line"`
	// AnchorID and Revision are zero if the line is no record at all.
	AnchorID anchor.ID `json:"anchor_id,omitzero"`
	Revision int       `json:"revision,omitzero"`
	Reason   string    `json:"reason"`
}

func (f *Fault) String() string {
	if f.Revision == 0 {
		return fmt.Sprintf("line %d: %s", f.Line, f.Reason)
	}
	return fmt.Sprintf("line %d, revision %d of %s: %s", f.Line, f.Revision, f.AnchorID, f.Reason)
}

// A chain is what later records need of one anchor's earlier ones.
type chain struct {
	// last has no claim, event or evidence; fixed is the digest of what never changes.
	last  record.Record
	fixed digest.Digest
	links []link
	// event and claim are kept for a batch, whose members need them.
	event *nostr.Event
	claim *anchor.Claim
	// members counts the anchors that have been shown to be in it.
	members uint64
	compact *compactBatch
	// token is the id of the event that carries its time-stamp.
	token string
	proof proofMark
	// executions holds those that have spent a token.
	executions map[string]execution
}

// A link is what may be asked of a record that another cites.
type link struct {
	digest    digest.Digest
	state     record.State
	drained   bool
	displaced bool
	successor *anchor.ID
	use       *record.Use
	// standing is set for a batch.
	standing digest.Digest
}

// Audit reads a journal up to its end, or the first record that does not fit.
// An error means that it could not be read as a journal.
func Audit(r io.Reader) (*Trail, error) {
	openLists, err := simplelru.NewLRU[anchor.ID, *record.Members](maxOpenLists, nil)
	if err != nil {
		return nil, err
	}
	t := &Trail{
		States: map[record.State]int{}, anchors: map[anchor.ID]*chain{},
		leaves: map[anchor.ID]leaf{}, pieces: map[anchor.ID][]byte{}, openLists: openLists,
		redeemedOnce: map[scopeExecution]anchor.ID{},
		edge:         (&compact.RangeFactory{Hash: rfc6962.DefaultHasher.HashChildren}).NewEmptyRange(0),
	}
	for line, err := range Lines(r) {
		if err != nil {
			return nil, err
		}
		parsed, err := record.ParseLine(line.Bytes)
		switch {
		case errors.Is(err, record.ErrNewer):
			return nil, fmt.Errorf("line %d: %w", line.Number, err)
		case err != nil && t.Records == 0:
			return nil, fmt.Errorf("line %d: %w; give what anchord export wrote, unchanged, with one record to a line", line.Number, err)
		case err == nil:
			err = t.add(parsed)
		}
		if err != nil {
			t.Fault = &Fault{Line: line.Number, AnchorID: parsed.AnchorID, Revision: parsed.Revision, Reason: text.Clip(err.Error(), 1024)}
			return t, nil
		}
	}
	if t.Records == 0 {
		return nil, errors.New("it holds no record")
	}
	return t, nil
}

func (t *Trail) add(r record.Stored) error {
	if r.IsPiece() {
		return t.addPiece(r)
	}
	c, err := t.chainBefore(r)
	if err != nil {
		return err
	}
	if err := t.attach(&r); err != nil {
		return err
	}
	s := step{Trail: t, chain: c, Stored: r}
	for _, rule := range []func() error{
		s.inChain, s.isSigned, s.keepsWhatIsFixed, s.mayFollow, s.citesWhatExists,
		s.stateIsShown, s.lineageHolds, s.useHolds, s.onceHolds, s.doneHolds, s.timestampHolds, s.bitcoinProofHolds, s.listHolds,
	} {
		if err := rule(); err != nil {
			return err
		}
	}
	leaves, err := t.readMembers(r)
	if err != nil {
		return err
	}

	switch at, isCompact := t.leaves[r.AnchorID]; {
	case t.anchors[r.AnchorID] != nil:
		t.countState(c.last.State, -1)
	case isCompact: // until now, it was counted with its batch
		t.countState(at.batch.latest().State, -1)
		at.batch.derived--
	}
	t.countState(r.State, 1)
	if r.Source == record.JournalSource && r.Claim != nil && t.seriesIndex(r.Claim.Series) < 0 {
		t.series = append(t.series, beginning{r.Claim.Series, r.Claim.Passport.LeafCount, r.At})
	}
	if len(c.links) == 0 && r.Claim != nil {
		t.signed = append(t.signed, newSignedAnchor(r.Record))
		if r.Batch != nil {
			t.anchors[r.Batch.AnchorID].members++
		}
	}
	if r.List != nil {
		t.keepCompact(c, r, leaves)
	}
	t.anchors[r.AnchorID] = c
	c.keep(r)
	t.keepScopeRedemption(r.Record)
	return t.countRecord(r)
}

func (t *Trail) countState(state record.State, change int) {
	t.States[state] += change
	if t.States[state] == 0 {
		delete(t.States, state)
	}
}

// countRecord makes a record that fits the next leaf of the checkpoints' tree.
func (t *Trail) countRecord(r record.Stored) error {
	if r.At.After(t.latest) {
		t.latest = r.At
	}
	t.Records++
	return t.grow(digest.Sum(r.Bytes))
}

func (c *chain) keep(r record.Stored) {
	c.links = append(c.links, link{
		digest: digest.Sum(r.Bytes), state: r.State, drained: drainOf(r.Record) != nil,
		displaced: r.Error != nil && r.Error.Code == record.CodeDisplaced, successor: r.Successor, use: r.Use,
	})
	if r.Source == record.BatchSource {
		c.event = r.Event
		c.claim = r.Claim
		c.links[len(c.links)-1].standing = standingOf(r.Record)
	}
	c.keepExecution(r.Record)
	c.fixed = fixedIn(r.Record)
	c.token = tokenIn(r.Record)
	c.proof = proofIn(r.Record)
	c.last = r.Record
	// A journal may have millions of anchors, so the large members are let go.
	c.last.Claim, c.last.Event, c.last.Evidence, c.last.Timestamp = nil, nil, nil, nil
	c.last.OTS = nil
}

func (t *Trail) grow(leaf digest.Digest) error {
	if err := t.edge.Append(rfc6962.DefaultHasher.HashLeaf(leaf[:]), nil); err != nil {
		return err
	}
	root, err := t.edge.GetRootHash(nil)
	if err == nil {
		t.roots = append(t.roots, digest.Digest(root))
	}
	return err
}

// hasRoot reports whether the journal's first records give the root.
func (t *Trail) hasRoot(size uint64, root digest.Digest) bool {
	return size >= 1 && size <= uint64(len(t.roots)) && t.roots[size-1] == root
}
