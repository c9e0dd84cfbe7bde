package judge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// witnessed answers whether enough relays served this very event.
func (c *check) witnessed() Finding {
	switch {
	case len(c.candidates) == 0:
		return c.nothingFound()
	case c.event == nil:
		return c.noOneEvent()
	case c.subject == nil:
		return c.nothingSigned()
	case len(c.heard.Relays) == 0 && c.bundleStatesAbsence():
		return finding(Fail, "No relay was asked. The bundle says that too few relays served it when the bundle was made.")
	}
	f := c.witnessedEvent(c.event, c.relayReports())
	if len(c.heads) > 1 {
		passed := filter(c.heads, func(h *head) bool { return c.witnessedHead(h).Status == Pass })
		f = f.with(c.describeHeads(len(passed)))
	}
	return f
}

func (c *check) witnessedEvent(e *evidence.Event, reports []RelayReport) Finding {
	switch {
	case c.Offline:
		return c.seenByWatchers(e)
	case len(reports) == 0:
		return finding(Unchecked, "No relay was named.")
	default:
		return c.quorum(reports)
	}
}

// quorum counts the relays' answers, which are in the policy's order.
func (s *search) quorum(reports []RelayReport) Finding {
	var served, possible []policy.Relay
	for i, report := range reports {
		if report.Status == relay.Served {
			served = append(served, s.heard.Relays[i].Relay)
		}
		if report.Status == relay.Served || report.Status == relay.Unknown {
			possible = append(possible, s.heard.Relays[i].Relay)
		}
	}
	count := fmt.Sprintf("It is served by %d of %s", len(served), Count(len(reports), "relay"))
	independent := policy.Voices(served)
	if independent < len(served) {
		count += fmt.Sprintf(", which count as %d because they share operators", independent)
	}
	switch quorum := s.trust.Quorum; {
	case independent >= quorum:
		return finding(Pass, "%s, and the quorum is %d.", count, quorum)
	case policy.Voices(possible) >= quorum:
		return finding(Unknown, "%s. The quorum is %d, and %d gave no answer.", count, quorum, len(possible)-len(served))
	default:
		return finding(Fail, "%s, and the quorum is %d.", count, quorum)
	}
}

// nothingFound answers for a search that brought no event.
func (c *check) nothingFound() Finding {
	if len(c.trust.keys) == 0 {
		return finding(Unknown, "No matching event was found, and no signer was named.")
	}
	f := finding(Unchecked, "No matching event by a named signer was found, and no relay was asked.")
	if reports := c.relayReports(); len(reports) > 0 {
		counted := c.quorum(reports)
		f = finding(counted.Status, "No matching event by a named signer was found. %s", counted.Detail)
	}
	if unlisted := c.batchesThatMayHoldTarget(); len(unlisted) > 0 {
		f.Status = Unknown
		f = f.and("But %s, so check the anchor's record or bundle, or ask for the claims lists.", c.describeUnlisted(unlisted[0]))
	}
	return f
}

func (c *check) batchesThatMayHoldTarget() []*evidence.Event {
	if c.Target.Member != nil {
		return nil
	}
	return c.withoutList(c.find(c.batchQueries(c.trust.keys, c.Source)...))
}

// seenByWatchers answers when no relay is asked, from what trusted watchers saw.
func (c *check) seenByWatchers(e *evidence.Event) Finding {
	watchers := map[string][]string{} // by relay
	for _, m := range c.timeEvidence(e).moments {
		if m.Trusted && m.Source == SaidByWatcher && !slices.Contains(watchers[m.Relay], m.Who) {
			watchers[m.Relay] = append(watchers[m.Relay], m.Who)
		}
	}
	if len(watchers) == 0 {
		return finding(Unchecked, "No relay was asked, and no watcher that you trust has observed it.")
	}
	relays := c.trust.Relays
	if len(relays) == 0 { // the auditor leaves the choice to the watchers
		for address := range watchers {
			if url, err := relay.ParseURL(address); err == nil {
				relays = append(relays, policy.Relay{URL: url})
			}
		}
	}
	seen := policy.Voices(filter(relays, func(r policy.Relay) bool { return len(watchers[r.URL.String()]) >= c.trust.WatcherQuorum }))
	f := finding(Unknown, "No relay was asked, so this rests on trusted watchers. They saw %s serve it then, and the quorum is %d.", Count(seen, "independent relay"), c.trust.Quorum)
	if seen >= c.trust.Quorum {
		f.Status = Pass
	}
	return f
}

// findCopies looks up every signing of the event's claim. A relay that answers
// without the event is then asked for it by id, which no cap can cut.
func (c *check) findCopies() {
	if c.event.Claim != nil {
		signings := c.find(c.ownCopyQueries()...)
		c.copies = filter(signings, func(e *evidence.Event) bool { return e.Claim != nil && c.counts(e) })
	}
	if c.someRelayAnsweredWithoutEvent() {
		c.find(evidence.Query{ID: c.event.ID})
	}
}

// ownCopyQueries also find a member's claim in other batches, and in events of its own.
func (c *check) ownCopyQueries() []evidence.Query {
	queries := c.copyQueries(c.event)
	if c.subject != nil && c.subject.Member != nil {
		queries = append(queries, c.copyQueries(c.subject)...)
	}
	return queries
}

// copyQueries keep to the periods of the operator's keys, if the event itself does.
func (s *search) copyQueries(e *evidence.Event) []evidence.Query {
	switch {
	case e.Claim == nil:
		return nil
	case s.counts(e):
		return s.anchorsInPeriod(e.PubKey, anchor.IDTag(*e.AnchorID))
	default:
		return anchorsBy(s.trust.keysWith(e.PubKey), anchor.IDTag(*e.AnchorID))
	}
}

func (c *check) someRelayAnsweredWithoutEvent() bool {
	queries := c.copyQueries(c.event)
	for i, r := range c.heard.Relays {
		unanswered := func(q evidence.Query) bool { return !r.HasAnswered(q) }
		if !c.serves(i, c.event) && !slices.ContainsFunc(queries, unanswered) {
			return true
		}
	}
	return false
}

// relayReports says what each relay showed about the event, or else about the
// first candidate that it has.
func (c *check) relayReports() []RelayReport {
	switch {
	case c.File.Forged != nil: // its id may be that of a good event
		return c.presence(nil, nil)
	case c.event != nil:
		return c.presence(c.candidates, []evidence.Query{{ID: c.event.ID}})
	default:
		return c.presence(c.candidates, c.targetQueries)
	}
}

// presence says whether each relay served one of the events. If it did not, its
// answers to the queries say whether that is an absence.
func (s *search) presence(events []*evidence.Event, queries []evidence.Query) []RelayReport {
	reports := make([]RelayReport, len(s.heard.Relays))
	for i, r := range s.heard.Relays {
		served := slices.IndexFunc(events, func(e *evidence.Event) bool { return s.serves(i, e) })
		if served < 0 {
			reports[i] = s.absence(i, queries)
		} else {
			id := events[served].ID
			reports[i] = RelayReport{Status: relay.Served, EventID: id, SeenAt: s.served[serving{i, id}].UTC()}
		}
		reports[i].URL = r.URL.String()
		reports[i].Operator = r.Operator
	}
	return reports
}

func (s *search) absence(place int, queries []evidence.Query) RelayReport {
	if len(queries) == 0 {
		return RelayReport{Status: relay.Unknown, Detail: "It was not asked."}
	}
	report := RelayReport{Status: relay.Absent}
	for _, q := range queries {
		switch gap := s.gap(place, q); {
		case errors.Is(gap, relay.ErrBadEvent):
			report = RelayReport{Status: relay.Invalid, Detail: fmt.Sprintf("It did not serve the event, and %v.", gap)}
		case gap != nil:
			return RelayReport{Status: relay.Unknown, Detail: fmt.Sprintf("It gave no full answer: %v.", gap)}
		}
	}
	return report
}
