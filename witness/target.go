package witness

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nbd-wtf/go-nostr"
	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Target says which anchor to check. Get one from [ParseTarget],
// [ScopeTarget] or [ReadTarget].
type Target struct {
	// Bare hex could be any of the first three, so it sets them all.
	root, anchorID, eventID *digest.Digest
	scope                   string
	// event is in hand, and not yet checked.
	event *nostr.Event
	hints []string
}

// ParseTarget reads a root, an anchor id, or an event id as hex, note or nevent.
func ParseTarget(s string) (Target, error) {
	folded := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "nostr:")
	switch {
	case strings.HasPrefix(folded, "nsec1"):
		return Target{}, errors.New("that is a secret key")
	case strings.HasPrefix(folded, "note1"), strings.HasPrefix(folded, "nevent1"):
		return parsePointer(folded)
	}
	d, err := digest.Parse(s)
	if err != nil {
		return Target{}, err
	}
	return Target{root: &d, anchorID: &d, eventID: &d}, nil
}

func parsePointer(s string) (t Target, err error) {
	damaged := fmt.Errorf("%s is damaged; copy it again", text.Quote(s))
	defer func() {
		if recover() != nil { // nip19 trusts the lengths inside an nevent
			t, err = Target{}, damaged
		}
	}()
	_, value, decodeErr := nip19.Decode(s)
	id, _ := value.(string)
	if pointer, ok := value.(nostr.EventPointer); ok {
		id, t.hints = pointer.ID, pointer.Relays
	}
	d, err := digest.Parse(id)
	if decodeErr != nil || err != nil {
		return Target{}, damaged
	}
	t.eventID = &d
	return t, nil
}

// ScopeTarget names the anchor that has exactly this scope.
func ScopeTarget(scope string) Target { return Target{scope: scope} }

const maxTargetFile = 1 << 20

// ReadTarget reads an event or a record of at most 1 MiB. Of a record, only
// the signed event is used: the rest is the operator's word.
func ReadTarget(r io.Reader) (Target, error) {
	data, err := text.Read(r, maxTargetFile)
	if err != nil {
		return Target{}, err
	}
	o, err := strictjson.ReadDocument(data)
	if err != nil {
		return Target{}, err
	}
	if o.Has("record_version") {
		return recordTarget(data)
	}
	ev, err := relay.DecodeEvent(data)
	return Target{event: ev}, err
}

func recordTarget(data []byte) (Target, error) {
	r, err := record.Parse(data)
	if err != nil {
		return Target{}, err
	}
	if r.State == record.Rejected {
		return Target{}, errors.New("the record is a rejection, so nothing was signed")
	}
	// Otherwise a pass for the event would seem to vouch for another claim. An
	// altered event goes on, to fail its own finding.
	signed := anchor.IDOf(r.Event)
	if stated, err := r.Claim.ID(); (err != nil || stated != signed || r.AnchorID != signed) && relay.Verify(r.Event) == nil {
		return Target{}, errors.New("the record's claim and anchor_id are not those of its event")
	}
	t := Target{event: r.Event}
	for _, named := range r.Relays {
		t.hints = append(t.hints, named.URL)
	}
	return t, nil
}

const maxHints = 16

// Hints returns up to 16 relays that the target suggests. Whoever made the
// target chose them, so [Check] does not ask them unless the query names them.
func (t Target) Hints() []relay.URL {
	var urls []relay.URL
	for _, hint := range t.hints {
		if url, err := relay.ParseURL(hint); err == nil && len(urls) < maxHints {
			urls = append(urls, url)
		}
	}
	return urls
}
