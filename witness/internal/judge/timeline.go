package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// An eventKey is one event with one signature, which is what evidence of time covers.
type eventKey struct{ id, sig string }

// A timeEvidence is what the evidence that could count says of when one event existed.
type timeEvidence struct {
	// moments are earliest first. A stranger's is among them only if it counts.
	moments []Moment
	// bound is the earliest trusted "existed no later than", or zero.
	bound Moment
	// agreeing has, for each source, the trusted parties that dated the event.
	agreeing map[TimeSource][]string
	// timeEvents are the events that the moments came from.
	timeEvents []*evidence.Event
	// unsettled are anyone's events that might count, if all that they rest on could be read.
	unsettled []*evidence.Event
}

// namedTimeQueries returns the queries for the evidence of time from the keys that
// are meant to give it. Strangers cannot bury that.
func (s *search) namedTimeQueries(e *evidence.Event) (queries []evidence.Query) {
	for _, key := range slices.Concat(s.trust.keysWith(e.PubKey), s.trust.watchers) {
		queries = append(queries, evidence.Query{Topic: evidence.Time, Author: key, Tag: evidence.Tag{"e", e.ID}})
	}
	return queries
}

// timeQueries returns the queries for all the evidence of time that could count.
func (s *search) timeQueries(e *evidence.Event) []evidence.Query {
	if !s.trust.seeksTime() {
		return nil
	}
	queries := s.namedTimeQueries(e)
	if s.trust.seeksAnyonesEvidence() {
		queries = append(queries, evidence.Query{Topic: evidence.Tokens, Tag: evidence.Tag{"e", e.ID}})
	}
	return queries
}

func (s *search) timeEvidence(e *evidence.Event) *timeEvidence {
	if d := s.timeByEvent[eventKey{e.ID, e.Sig}]; d != nil {
		return d
	}
	d := &timeEvidence{agreeing: map[TimeSource][]string{}}
	s.timeByEvent[eventKey{e.ID, e.Sig}] = d
	for _, timeEvent := range s.find(s.timeQueries(e)...) {
		moments := s.readTime(timeEvent, e)
		if s.expects(timeEvent, e) || moments[0].Trusted {
			d.moments = append(d.moments, moments...)
			d.timeEvents = append(d.timeEvents, timeEvent)
		}
		if slices.ContainsFunc(moments, isUnsettled) {
			d.unsettled = append(d.unsettled, timeEvent)
		}
	}
	sortMoments(d.moments)

	for _, m := range filter(d.moments, func(m Moment) bool { return m.Trusted }) {
		if !slices.Contains(d.agreeing[m.Source], m.Who) {
			d.agreeing[m.Source] = append(d.agreeing[m.Source], m.Who)
		}
		// With k parties required, the k-th to date it gives the bound.
		if d.bound.At.IsZero() && len(d.agreeing[m.Source]) >= readerOfSource(m.Source).quorum(s.trust) {
			d.bound = m
		}
	}
	return d
}

func isUnsettled(m Moment) bool { return m.Unsettled }

// whyUnsettled says why some evidence of an event's time could be neither counted nor
// ruled out. It returns a clause, or "" if there is no such evidence.
func (s *search) whyUnsettled(e *evidence.Event) string {
	unsettled := s.timeEvidence(e).unsettled
	if len(unsettled) == 0 {
		return ""
	}
	return filter(s.readTime(unsettled[0], e), isUnsettled)[0].Refused
}

// expects reports whether evidence of time comes from a key that is meant to give it.
func (s *search) expects(timeEvent, subject *evidence.Event) bool {
	return s.trust.Operator(timeEvent.PubKey) == s.trust.Operator(subject.PubKey) || slices.Contains(s.trust.watchers, timeEvent.PubKey)
}

// A statementKey is one piece of evidence of time, and the event that it is read for.
type statementKey struct {
	timeEvent *evidence.Event
	subject   eventKey
}

// readTime returns at least one statement, which says why if it does not count.
func (s *search) readTime(timeEvent, subject *evidence.Event) []Moment {
	key := statementKey{timeEvent, eventKey{subject.ID, subject.Sig}}
	if moments := s.statements[key]; moments != nil {
		return moments
	}
	reader := readerOfKind(timeEvent.Kind)
	moments := reader.read(s, timeEvent, subject)
	for i := range moments {
		moments[i].Source = reader.source
		moments[i].EventID = timeEvent.ID
		moments[i] = withWritableTime(moments[i])
	}
	if s.statements != nil {
		s.statements[key] = moments
	}
	return moments
}

// withWritableTime drops a time that RFC 3339 cannot write, since anyone can state any time.
func withWritableTime(m Moment) Moment {
	m.At = m.At.UTC()
	if m.At.Unix() <= 0 || m.At.Year() > 9999 {
		m.At = time.Time{}
		m.Trusted = false
	}
	return m
}

// sortMoments puts the earliest first, and what cannot be read last.
func sortMoments(moments []Moment) {
	slices.SortStableFunc(moments, func(a, b Moment) int {
		return cmp.Or(trueFirst(!a.At.IsZero(), !b.At.IsZero()), a.At.Compare(b.At))
	})
}

// findEvidenceOfTime looks up what dates the event, its copies and the heads.
func (c *check) findEvidenceOfTime() {
	events := append([]*evidence.Event{c.event}, c.copies...)
	for _, h := range c.heads {
		events = append(events, h.copies...)
	}
	for _, e := range events {
		c.find(c.timeQueries(e)...)
	}
	c.findListedTimeEvents()
}

// maxListedStrangers bounds how many strangers' statements the timeline lists.
const maxListedStrangers = 20

// findListedTimeEvents returns the evidence of time that is only listed.
func (c *check) findListedTimeEvents() []*evidence.Event {
	anyones := evidence.Query{Topic: evidence.Time, Tag: evidence.Tag{"e", c.event.ID}}
	events := c.inFile.Find(anyones)
	if c.ListUntrustedTime {
		events = c.find(append(c.namedTimeQueries(c.event), anyones)...)
	}
	return evidence.Sorted(events)
}

// timeline returns each statement about the event, earliest first.
func (c *check) timeline(relays []RelayReport) []Moment {
	moments := c.dependentStatements(relays)
	counted := c.timeEvidence(c.event)
	moments = append(moments, counted.moments...)

	strangers := 0
	for _, timeEvent := range c.findListedTimeEvents() {
		if _, listed := slices.BinarySearchFunc(counted.timeEvents, timeEvent, evidence.Compare); listed {
			continue
		}
		if !c.expects(timeEvent, c.event) {
			strangers++
			if strangers > maxListedStrangers {
				continue
			}
		}
		for _, m := range c.readTime(timeEvent, c.event) {
			if m.Trusted { // a relay served it only to the search that is open to strangers
				m.Trusted = false
				m.Refused = "a relay left it out when asked for it"
			}
			moments = append(moments, m)
		}
	}
	if bound := c.earliestBound(c.event, c.copies); bound != counted.bound {
		bound.Says += ", in another signing of the same claim"
		moments = append(moments, bound)
	}
	sortMoments(moments)
	return moments
}

// dependentStatements returns what the signer, the operator, a bundle's author
// and we ourselves say. None of it gives a bound.
func (c *check) dependentStatements(relays []RelayReport) (moments []Moment) {
	add := func(m Moment) { moments = append(moments, withWritableTime(m)) }
	add(Moment{At: c.event.Date(), Source: SaidBySigner, Who: c.event.PubKey, Says: "claims this as created_at"})
	served := func(source TimeSource, reports []RelayReport) {
		for _, r := range filter(reports, func(r RelayReport) bool { return r.Status == relay.Served }) {
			add(Moment{At: r.SeenAt, Source: source, Relay: r.URL, Says: "saw the relay serve it"})
		}
	}
	served(SeenByUs, relays)
	if c.File.Event != nil && c.File.Event.ID != c.event.ID { // the file speaks of another head
		return moments
	}
	for _, ack := range c.File.Acknowledgements {
		add(Moment{At: ack.At, Source: SaidByOperator, Relay: ack.URL, Says: "recorded the relay's OK"})
	}
	if c.File.Statements != nil {
		served(SaidByExporter, c.File.Statements.Relays)
	}
	return moments
}
