package judge

import (
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// A family is some anchors of one operator and source, and all that bear on them:
// those with the same scope or head, and their predecessors and successors.
type family struct {
	// claims has the best event of each claim, and byID finds it.
	claims []*evidence.Event
	byID   map[anchor.ID]*evidence.Event
	lines  *rival.Set[*evidence.Event]
	// otherSources are the operator's anchors that the queries found under other sources.
	otherSources []*evidence.Event
	// unreadable has the ids of the operator's events that could be any of these.
	unreadable map[string]bool

	// queries are what the search for them rests on.
	queries []evidence.Query
	tooLong bool
}

// maxLinks bounds how many links are followed one by one. A line that keeps one
// scope is found at once, however long it is.
const maxLinks = 64

// findFamily looks up the subjects' family, and any batch that could hide a part of it.
func (c *check) findFamily() {
	if c.subject.Claim == nil {
		return
	}
	c.find(c.ownBatchQueries()...)
	c.family = c.familyOf(c.subjects(), c.seriesQueries)
}

// subjects returns the subject, and then the other heads.
func (c *check) subjects() []*evidence.Event {
	subjects := []*evidence.Event{c.subject}
	for _, h := range c.heads {
		if h.Event != c.subject {
			subjects = append(subjects, h.Event)
		}
	}
	return subjects
}

// familyOf looks up the family of some anchors. If they are all the heads of a
// series, seriesQueries are those that found them.
func (s *search) familyOf(members []*evidence.Event, seriesQueries []evidence.Query) *family {
	f := &family{byID: map[anchor.ID]*evidence.Event{}, unreadable: map[string]bool{}}
	next := slices.Clone(seriesQueries)
	for _, e := range members {
		f.add(e)
		if e.Claim.Scope != "" {
			next = append(next, s.anchorsInPeriod(e.PubKey, anchor.ScopeTag(e.Claim.Scope))...)
		}
		if e.Claim.Series != "" && seriesQueries == nil {
			next = append(next, s.sameLength(e)...)
		}
	}

	// Each round asks its queries, and then follows the links of the claims that are new.
	asked := map[evidence.Query]bool{}
	unfollowed := members
	for round := 0; len(next) > 0 || len(unfollowed) > 0; round++ {
		if round > maxLinks {
			f.tooLong = true
			break
		}
		var fresh []evidence.Query
		for _, q := range next {
			if !asked[q] {
				asked[q] = true
				fresh = append(fresh, q)
			}
		}
		f.queries = append(f.queries, fresh...)
		admitted := s.admit(f, s.find(fresh...))
		next = nil
		for _, e := range slices.Concat(unfollowed, admitted) {
			next = append(next, s.links(f, e)...)
		}
		unfollowed = nil
	}
	f.lines = s.linesOf(f.claims)
	return f
}

// sameLength returns the queries for the heads of a series that are as long as this one.
func (s *search) sameLength(head *evidence.Event) []evidence.Query {
	queries := s.anchorsInPeriod(head.PubKey, anchor.SeriesTag(head.Claim.Series))
	for i := range queries {
		queries[i].LeafCount = head.Claim.Passport.LeafCount
	}
	return queries
}

// links returns the queries for a claim's successors, and for its predecessor if
// that has not been found.
func (s *search) links(f *family, e *evidence.Event) []evidence.Query {
	queries := s.anchorsInPeriod(e.PubKey, anchor.SupersedesTag(*e.AnchorID))
	if id := e.Claim.Supersedes; id != nil && (f.byID[*id] == nil || f.byID[*id].Claim.Source != e.Claim.Source) {
		queries = append(queries, s.anchorsInPeriod(e.PubKey, anchor.IDTag(*id))...)
	}
	return queries
}

// admit puts each event in its place in the family, and returns those with a new claim.
func (s *search) admit(f *family, events []*evidence.Event) []*evidence.Event {
	known := len(f.claims)
	for _, e := range s.bestFirst(filter(events, s.counts)) {
		switch {
		case e.Claim == nil:
			f.unreadable[e.ID] = true
		case sameSource(e, f.claims[0]):
			f.add(e)
		default:
			f.otherSources = append(f.otherSources, e)
		}
	}
	return f.claims[known:]
}

func (f *family) add(e *evidence.Event) {
	if f.byID[*e.AnchorID] == nil {
		f.byID[*e.AnchorID] = e
		f.claims = append(f.claims, e)
	}
}

// sameSource takes no account of letter case, since a reader would take none.
func sameSource(a, b *evidence.Event) bool {
	return strings.EqualFold(string(a.Claim.Source), string(b.Claim.Source))
}

func (s *search) linesOf(anchors []*evidence.Event) *rival.Set[*evidence.Event] {
	return rival.NewSet(anchors, func(e *evidence.Event) *rival.Claim {
		return rival.Of(s.trust.Operator(e.PubKey), *e.AnchorID, e.Claim)
	})
}

// relatives lists the events that bear on the subject's history.
func (c *check) relatives() (related []Relative) {
	// One event may sign several members.
	type signing struct {
		eventID string
		claim   claimKey
	}
	listed := map[signing]bool{}
	relate := func(relation Relation, events ...*evidence.Event) {
		for _, e := range events {
			if key := (signing{e.ID, claimOf(e)}); !listed[key] {
				listed[key] = true
				related = append(related, Relative{Relation: relation, Candidate: CandidateOf(e), Unsettled: !c.trusted(e)})
			}
		}
	}
	for _, d := range c.deletions() {
		relate(Deletion, d.request)
	}
	if c.family == nil {
		return related
	}
	lines := c.family.lines
	for at, found := lines.Predecessor(c.subject); found; at, found = lines.Predecessor(at) {
		relate(Predecessor, at)
	}
	if missing := lines.Origin(c.subject).Claim.Supersedes; missing != nil {
		related = append(related, Relative{Relation: Predecessor, Candidate: Candidate{AnchorID: missing}})
	}
	relate(Successor, lines.Successors(c.subject)...)
	listed[signing{c.subject.ID, claimOf(c.subject)}] = true
	for _, e := range c.subjects() {
		relate(Rival, lines.Rivals(e)...)
	}
	relate(OtherSource, c.underOtherSources()...)
	return related
}

// underOtherSources returns the operator's anchors of other sources that have the
// subject's scope or series. They are no rivals: each source has its own names.
func (c *check) underOtherSources() []*evidence.Event {
	ours := c.subject.Claim
	listed := map[anchor.Source]bool{}
	return filter(evidence.Sorted(slices.Clone(c.family.otherSources)), func(e *evidence.Event) bool {
		sameScope := ours.Scope != "" && e.Claim.Scope == ours.Scope
		// A series may have thousands of heads, so one stands for each source's.
		firstOfSeries := ours.Series != "" && e.Claim.Series == ours.Series && !listed[e.Claim.Source]
		listed[e.Claim.Source] = true
		return sameScope || firstOfSeries
	})
}
