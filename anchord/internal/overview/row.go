package overview

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A Row is an anchor's latest record in brief.
type Row struct {
	AnchorID anchor.ID                     `json:"anchor_id"`
	Source   anchor.Source                 `json:"source"`
	Root     string                        `json:"root,omitzero"`
	Scope    string                        `json:"scope,omitzero"`
	Series   string                        `json:"series,omitzero"`
	State    record.State                  `json:"state"`
	At       time.Time                     `json:"at"`
	Relays   map[string]record.RelayStatus `json:"relays,omitempty"`
	// Why says, for people, what keeps it from being complete.
	Why string `json:"why,omitzero"`
	// Stuck means that it will not finish by itself. Advice says so, or says to wait, and
	// Command is what to run, if one command does it.
	Stuck   bool   `json:"stuck,omitzero"`
	Advice  string `json:"advice,omitzero"`
	Command string `json:"command,omitzero"`
	// Contested means that it is live, and that its scope or head has rivals.
	Contested bool `json:"contested,omitzero"`
}

// Row sums up a record in the light of the relays' present health.
func (f Figures) Row(r record.Record) Row {
	row := Row{AnchorID: r.AnchorID, Source: r.Source, State: r.State, At: r.At, Why: f.why(r), Relays: map[string]record.RelayStatus{}}
	if r.Claim != nil {
		row.Root, row.Scope, row.Series = r.Claim.Root.String(), r.Claim.Scope, r.Claim.Series
	} else if r.Request != nil {
		row.Root, row.Scope = r.Request.Root, r.Request.Scope
	}
	for _, known := range r.Relays {
		row.Relays[known.URL] = known.Status
	}
	row.Stuck = IsStuck(r) || f.needsRemovedRelay(r)
	row.Advice, row.Command = f.advise(r)
	return row
}

// IsStuck reports whether refusals keep an unfinished anchor from its quorum. The daemon
// does not send an event again to a relay that has refused it.
func IsStuck(r record.Record) bool {
	isUnfinished := r.State.Open() || r.State == record.Failed && r.Successor == nil
	return isUnfinished && r.Error != nil && (r.Error.Code == record.CodeQuorumUnreachable || r.Error.Code == record.CodeAllRefused)
}

func isOnItsWay(r record.Record) bool { return r.State == record.Pending || r.State == record.Partial }

// needsRemovedRelay reports whether the quorum needs a relay that is no longer configured.
func (f Figures) needsRemovedRelay(r record.Record) bool {
	if !isOnItsWay(r) {
		return false
	}
	possible := slices.DeleteFunc(slices.Clone(r.Relays), func(known record.Relay) bool {
		return !r.Policy.Counts(known.Status) && f.relay(known.URL) == nil
	})
	return r.Policy.Attainable(possible) < r.Policy.Quorum
}

// relay returns nil for one that is not configured.
func (f Figures) relay(url string) *Relay {
	if i := slices.IndexFunc(f.Relays, func(r Relay) bool { return r.URL == url }); i >= 0 {
		return &f.Relays[i]
	}
	return nil
}

func (f Figures) advise(r record.Record) (advice, command string) {
	id := Short(r.AnchorID)
	findsItTooOld := func(known record.Relay) bool { return known.Status == record.Refused && relay.TooOld(known.Message) }
	switch {
	case IsStuck(r) && r.Successor != nil:
		return "This will not finish, and it has a successor. To end it, run", "anchord cancel " + id
	case IsStuck(r) && slices.ContainsFunc(r.Relays, findsItTooOld):
		return "This will not finish, since its event only gets older. Submit its root again, with", "--supersedes " + id
	case IsStuck(r):
		return "This will not finish by itself. Once the cause of the refusal is mended, run", "anchord retry " + id
	case f.needsRemovedRelay(r):
		return "This will not finish by itself. To put it under today's relays, run", "anchord retry " + id
	case isOnItsWay(r):
		return "You can wait: the daemon keeps trying.", ""
	}
	return "", ""
}

// Short returns as much of an id as pages show. Commands take it in place of the whole.
func Short(id anchor.ID) string { return id.String()[:12] }

// Rows is [Figures.Row] for many. The daemon has no use for it, but the client exports it.
func (f Figures) Rows(records []record.Record) (rows []Row) {
	for _, r := range records {
		rows = append(rows, f.Row(r))
	}
	return rows
}

// maxReasons keeps a row to a line or two.
const maxReasons = 3

func (f Figures) why(r record.Record) string {
	var reasons []string
	switch {
	case r.State == record.Complete:
		return ""
	case r.Cancellation != nil:
		return strings.TrimSuffix("an operator stopped it: "+r.Cancellation.Reason, ": ")
	case r.State == record.Retired:
		return "its successor has taken over"
	case r.Error != nil:
		reasons = []string{r.Error.Message}
	case r.Policy != nil:
		reasons = []string{fmt.Sprintf("has %d of the %d relays that it needs", r.Policy.Count(r.Relays), r.Policy.Quorum)}
	}
	if r.Policy != nil {
		reasons = append(reasons, sharedOperators(r)...)
	}
	for _, known := range r.Relays {
		if r.Policy.Names(known.URL) && !r.Policy.Counts(known.Status) {
			reasons = append(reasons, Host(known.URL)+" "+f.holdUp(known))
		}
	}
	if more := len(reasons) - 1 - maxReasons; more > 0 {
		reasons = append(reasons[:1+maxReasons], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(reasons, "; ")
}

func (f Figures) holdUp(r record.Relay) string {
	switch health := f.relay(r.URL); {
	case r.Status == record.Refused:
		return "refused it: " + text.Quote(r.Message)
	case health == nil:
		return "is no longer configured (see anchord retry)"
	case !health.Connected:
		return "is not connected"
	case r.Status == record.Acked:
		return "said OK but has not served it"
	case r.Status == record.Lost:
		return "has lost it"
	case r.Message != "":
		return "said " + text.Quote(r.Message)
	}
	return "has not answered yet"
}

// sharedOperators explains a count that is less than the relays that have the event.
func sharedOperators(r record.Record) (reasons []string) {
	hosts := map[string][]string{}
	for _, named := range r.Policy.Relays {
		counts := func(known record.Relay) bool { return known.URL == named.URL && r.Policy.Counts(known.Status) }
		if named.Operator != "" && slices.ContainsFunc(r.Relays, counts) {
			hosts[named.Operator] = append(hosts[named.Operator], Host(named.URL))
		}
	}
	for _, operator := range slices.Sorted(maps.Keys(hosts)) {
		if len(hosts[operator]) > 1 {
			reasons = append(reasons, fmt.Sprintf("%s count as one, since %s runs them", strings.Join(hosts[operator], " and "), text.Quote(operator)))
		}
	}
	return reasons
}
