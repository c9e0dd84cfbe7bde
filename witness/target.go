package witness

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Target says which anchor to check. Get one from [ParseTarget],
// [ScopeTarget], [SeriesTarget] or [ReadTarget].
type Target struct {
	name  judge.Target
	hints []string

	// event is in hand, and not yet checked. The rest is what its file has beside it.
	event            *nostr.Event
	related          []*nostr.Event
	acknowledgements []Acknowledgement
	pendingProof     *ots.Proof
	bundle           *Bundle
	asked            evidence.Asked
}

// file checks the signature of each event that the target holds.
func (t Target) file() judge.File {
	f := judge.File{Acknowledgements: t.acknowledgements, Asked: t.asked, PendingProof: t.pendingProof}
	if t.bundle != nil {
		f.Statements = &t.bundle.Statements
		f.Members = t.bundle.Members
	}
	if t.event != nil {
		f.Event = evidence.Read(t.event)
		f.Forged = relay.Verify(t.event)
		if f.Forged == nil {
			f.Signed = append(f.Signed, f.Event)
		}
	}
	for _, ev := range t.related {
		if relay.Verify(ev) == nil {
			f.Signed = append(f.Signed, evidence.Read(ev))
		}
	}
	f.Signed = evidence.Sorted(f.Signed)
	return f
}

// ParseTarget reads a root, an anchor id, or an event id as hex, note or nevent. A
// root may also be in base64. Of a link to an event, it reads the id and fetches nothing.
// It refuses a shortened one.
func ParseTarget(s string) (Target, error) {
	if _, notHex := digest.ParsePrefix(s); notHex == nil {
		d, err := digest.ParseWhole(s)
		if err != nil {
			return Target{}, err
		}
		return parseID(d.String())
	}
	if !isLink.MatchString(s) {
		return parseID(s)
	}
	ids := slices.Compact(idInLink.FindAllString(strings.ToLower(s), 2))
	if len(ids) != 1 {
		return Target{}, errors.New("a link is never fetched, so it must hold one event id, as hex, note or nevent")
	}
	return parseID(ids[0])
}

var (
	// A client may leave the scheme off a link that it shows.
	isLink   = regexp.MustCompile(`(?i)^\s*(https?://|web\+nostr:|nostr://|[a-z\d-]+(\.[a-z\d-]+)+/\S*(note|nevent)1[a-z\d]+\s*$)`)
	idInLink = regexp.MustCompile(`\b((note|nevent)1[a-z\d]+|[\da-f]{64})\b`)
)

func parseID(s string) (Target, error) {
	folded := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), "nostr:")
	switch {
	case strings.HasPrefix(folded, "nsec1"):
		return Target{}, errors.New("that is a secret key")
	case strings.HasPrefix(folded, "npub1"), strings.HasPrefix(folded, "nprofile1"):
		return Target{}, errors.New("that names a signer, not an event; witness list shows a signer's anchors")
	case strings.HasPrefix(folded, "naddr1"):
		return Target{}, errors.New("an naddr names a replaceable event, and no anchor is one; give its nevent")
	case strings.HasPrefix(folded, "note1"), strings.HasPrefix(folded, "nevent1"):
		return parsePointer(folded)
	}
	d, err := digest.Parse(s)
	if err != nil {
		return Target{}, err
	}
	return Target{name: judge.Target{Root: &d, AnchorID: &d, EventID: &d}}, nil
}

func parsePointer(s string) (Target, error) {
	pointer, decodeErr := relay.ParsePointer(s)
	d, err := digest.Parse(pointer.ID)
	if decodeErr != nil || err != nil {
		return Target{}, fmt.Errorf("%s is damaged; copy it again", text.Quote(s))
	}
	return Target{name: judge.Target{EventID: &d}, hints: pointer.Relays}, nil
}

// ScopeTarget names the anchor that has exactly this scope.
func ScopeTarget(scope string) Target { return Target{}.WithScope(scope) }

// SeriesTarget names every head of a series. The longest stands for them in the
// findings that are about one event.
func SeriesTarget(series string) Target { return Target{}.WithSeries(series) }

// WithScope holds the target to a scope: [Signer] fails if its anchor has another.
func (t Target) WithScope(scope string) Target {
	t.name.Scope = scope
	return t
}

// WithSeries holds the target to a series as [Target.WithScope] does to a scope,
// and asks about every head of that series.
func (t Target) WithSeries(series string) Target {
	t.name.Series = series
	return t
}

// EventTarget names an event that is in hand.
func EventTarget(ev *nostr.Event) Target { return Target{event: ev} }

// String says what the target names, as in `the scope "run/17"`.
func (t Target) String() string {
	var parts []string
	switch name := t.name; {
	case name.Member != nil:
		parts = append(parts, "the root "+name.Member.Claim.Root.String()+" in a batch")
	case t.bundle != nil:
		parts = append(parts, "the anchor in a bundle")
	case t.event != nil:
		parts = append(parts, "the event in a file")
	case name.Root != nil:
		parts = append(parts, "the root or id "+name.Root.String())
	case name.EventID != nil:
		parts = append(parts, "the event "+name.EventID.String())
	}
	if t.name.Scope != "" {
		parts = append(parts, "the scope "+strconv.Quote(t.name.Scope))
	}
	if t.name.Series != "" {
		parts = append(parts, "the series "+strconv.Quote(t.name.Series))
	}
	return strings.Join(parts, ", with ")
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
