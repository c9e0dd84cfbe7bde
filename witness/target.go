package witness

import (
	"bytes"
	"cmp"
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
// [ScopeTarget], [SeriesTarget] or [ReadTarget].
type Target struct {
	// Bare hex could be any of the first three, so it sets them all.
	root, anchorID, eventID *digest.Digest
	scope, series           string
	// event is in hand, and not yet checked.
	event *nostr.Event
	// bundle is the file that held it, if that was one.
	bundle *Bundle
	// member is set if the event is a batch, and the target only one claim in it.
	member *Member
	// related and acknowledgements are what the file has beside the event.
	related          []*nostr.Event
	acknowledgements []Acknowledgement
	hints            []string
}

// tags returns the tags under which relays may have the target.
func (t Target) tags() (tags nostr.Tags) {
	if t.root != nil {
		tags = append(tags, anchor.RootTag(*t.root))
	}
	if t.anchorID != nil {
		tags = append(tags, anchor.IDTag(anchor.ID(*t.anchorID)))
	}
	return append(tags, anchor.Claim{Scope: t.scope, Series: t.series}.NameTags()...)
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

// SeriesTarget names every head of a series. The longest stands for them in the
// findings that are about one event.
func SeriesTarget(series string) Target { return Target{series: series} }

// EventTarget names an event that is in hand.
func EventTarget(ev *nostr.Event) Target { return Target{event: ev} }

// ReadTarget reads an event, a record, a bundle, or anything else that has its
// event as the member "event", such as a report. Of all but a bundle, only the
// signed event is used: the rest is someone's word.
func ReadTarget(r io.Reader) (t Target, err error) {
	data, err := text.Read(r, maxBundleBytes)
	if err != nil {
		return Target{}, err
	}
	o, err := strictjson.ReadObject(data)
	switch {
	case err != nil:
		return Target{}, cmp.Or(strictjson.Check(data), err)
	case o.Has("bundle_version"):
		return bundleTarget(data)
	case o.Has("record_version"):
		return recordTarget(data)
	case o.Has("event") && o.Has("batch"):
		t.member = &Member{}
		if err := strictjson.Decode(data, t.member); err != nil {
			return Target{}, err
		}
		fallthrough
	case o.Has("event"):
		data = o["event"]
	}
	t.event, err = relay.DecodeEvent(data)
	return t, err
}

// maxTargets bounds a list, which is read whole so that a bad line is found first.
const maxTargets = 1_000_000

// ReadTargets reads one target to a line: JSON as [ReadTarget] takes it, or as
// the line's first word, what [ParseTarget] takes. It passes over blank lines
// and those that start with "#". It also returns each target's line number.
func ReadTargets(r io.Reader) (targets []Target, numbers []int, err error) {
	data, err := text.Read(r, maxBundleBytes)
	if err != nil {
		return nil, nil, err
	}
	number := 0
	for line := range bytes.Lines(data) {
		var t Target
		switch number, line = number+1, bytes.TrimSpace(line); {
		case len(line) == 0 || line[0] == '#' && !bytes.ContainsRune(line, '\r'):
			continue
		case len(targets) == maxTargets:
			err = fmt.Errorf("a list has at most %d targets", maxTargets)
		case bytes.ContainsRune(line, '\r'):
			err = errors.New("it holds a carriage return; end lines with LF or CRLF")
		case line[0] == '{':
			t, err = ReadTarget(bytes.NewReader(line))
		default:
			words := append(strings.Fields(string(line)), "")
			if t, err = ParseTarget(words[0]); err == nil {
				if _, notAnID := ParseTarget(words[1]); notAnID == nil {
					err = errors.New("it holds two targets; put each on its own line")
				}
			}
		}
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", number, err)
		}
		targets, numbers = append(targets, t), append(numbers, number)
	}
	if len(targets) == 0 {
		return nil, nil, errors.New("it lists no target")
	}
	return targets, numbers, nil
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
	t := Target{event: r.Event}
	switch stated, err := r.Claim.ID(); {
	case r.Batch == nil && (err != nil || stated != anchor.IDOf(r.Event) || r.AnchorID != stated) && relay.Verify(r.Event) == nil:
		return Target{}, errors.New("the record's claim and anchor_id are not those of its event")
	case r.Batch != nil && (err != nil || stated != r.AnchorID):
		return Target{}, errors.New("the record's anchor_id is not that of its claim")
	case r.Batch != nil:
		if t.member = (&Member{*r.Claim, *r.Batch}); r.Event == nil {
			t.anchorID = (*digest.Digest)(&r.Batch.AnchorID)
		}
	}
	if r.Timestamp != nil && r.Timestamp.Event != nil {
		t.related = []*nostr.Event{r.Timestamp.Event}
	}
	for _, named := range r.Relays {
		if t.hints = append(t.hints, named.URL); !named.AckedAt.IsZero() {
			t.acknowledgements = append(t.acknowledgements, Acknowledgement{named.URL, named.AckedAt})
		}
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
