package trail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/gather"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// The questions that are asked of a journal.
const (
	Records     witness.Question = "records"     // does each follow from those before it, and from its evidence?
	Signers     witness.Question = "signers"     // was every event signed by a key that the auditor trusts for it?
	Checkpoints witness.Question = "checkpoints" // does every checkpoint on the relays fit these records?
	Anchors     witness.Question = "anchors"     // does the journal have every anchor that the relays hold?
	Deletions   witness.Question = "deletions"   // do the relays show no deletion request?
)

// Questions lists the questions in the order in which they are reported.
func Questions() []witness.Question {
	return []witness.Question{Records, Signers, Checkpoints, Anchors, Deletions}
}

// A Report is an audit, together with what the auditor's signers and relays add.
type Report struct {
	*Trail
	Series []Series `json:"series"`
	// Rivals has pairs of the journal's anchors. They fail no finding, since a true
	// journal records them too.
	Rivals [][2]anchor.ID `json:"rivals,omitempty"`
	// Lacking has the ids of the events that relays hold and the journal lacks.
	Lacking  []string                             `json:"lacking,omitempty"`
	Findings map[witness.Question]witness.Finding `json:"findings"`
}

func finding(status witness.Status, format string, args ...any) witness.Finding {
	return witness.Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// An examination holds a journal to a policy and to what relays showed.
type examination struct {
	*Report
	trust *judge.Trust
	now   time.Time
	// checkpoints and others are nil if no relay was asked. The second leaves out
	// the events of which the journal says all that is needed.
	checkpoints, others *judge.Listing
	// listed finds an event of others by its id.
	listed map[string]judge.Entry
}

// Report answers each question, with the signers, relays and quorum of q. It
// checks every series of checkpoints, unless only names one. What relays do is
// never an error; that means that the query is bad.
func (t *Trail) Report(ctx context.Context, q witness.Query, only string) (*Report, error) {
	r := &Report{Trail: t, Findings: map[witness.Question]witness.Finding{}}
	if t.Fault != nil {
		for _, question := range Questions() {
			r.Findings[question] = finding(witness.Unchecked, "Nothing is read past a record that does not fit.")
		}
		r.Findings[Records] = finding(witness.Fail, "The first record that does not fit is on %s.", t.Fault)
		return r, nil
	}
	_, relays := q.Named()
	q.Offline = len(relays) == 0
	p, err := q.Trust()
	if err != nil {
		return nil, err
	}
	x := &examination{Report: r, trust: judge.NewTrust(p), now: time.Now()}
	if len(relays) > 0 || only != "" {
		if err := x.askRelays(ctx, q.Timeout); err != nil {
			return nil, err
		}
	}
	r.Findings[Records] = finding(witness.Pass, "All %d records fit. Of their citations, %d could be recomputed. The rest, %d, cite requests, which a journal does not hold.",
		t.Records, t.Recomputed, t.Stated)
	r.Findings[Signers] = x.signers()
	r.Findings[Checkpoints] = x.checkpointsFit(only)
	r.Findings[Anchors] = x.anchorsAreThere(only)
	r.Findings[Deletions] = x.deletions()
	r.Rivals = x.rivals()
	return r, nil
}

func (x *examination) askRelays(ctx context.Context, timeout time.Duration) error {
	if len(x.trust.Relays) == 0 || len(x.trust.Signers) == 0 {
		return errors.New("name at least one relay to ask, and one signer")
	}
	g, err := gather.New(gather.Options{Relays: x.trust.Relays, Timeout: cmp.Or(timeout, witness.DefaultTimeout), Held: x.held()})
	if err != nil {
		return err
	}
	defer g.Close()
	// Checkpoints are asked for apart, so that a busy second of other anchors cannot hide one.
	checkpoints, all := judge.Selection{Source: record.JournalSource}, judge.Selection{}
	heard, err := g.Gather(ctx, func(soFar evidence.Evidence) []evidence.Query {
		return slices.Concat(judge.ListNeeds(checkpoints, soFar, x.trust, x.now), judge.ListNeeds(all, soFar, x.trust, x.now))
	})
	if err != nil {
		return err
	}
	x.checkpoints = judge.List(checkpoints, heard, x.trust, x.now)
	x.others = judge.List(all, heard, x.trust, x.now)
	x.listed = map[string]judge.Entry{}
	for _, e := range x.others.Anchors {
		x.listed[e.ID] = e
	}
	return nil
}

// ours keeps the events of the operators whose keys signed the journal. If none
// that the auditor named did, the journal must answer for them all.
func (x *examination) ours(entries []judge.Entry) []judge.Entry {
	if !slices.ContainsFunc(x.Signers, x.trust.HasKey) {
		return entries
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e judge.Entry) bool {
		return !slices.ContainsFunc(x.Signers, func(key string) bool { return x.trust.Operator(key) == x.trust.Operator(e.PubKey) })
	})
}

// unread says in a clause which relay was not read to the end, or returns "".
func unread(l *judge.Listing) string {
	if urls := slices.Sorted(maps.Keys(l.Unread)); len(urls) > 0 {
		return fmt.Sprintf("%s could not be searched to the end (%v)", urls[0], l.Unread[urls[0]])
	}
	return ""
}

// mayLack says in a clause why a listing may lack one of our anchors, or returns "".
func (x *examination) mayLack(l *judge.Listing) string {
	if requests := x.ours(l.Deletions); len(requests) > 0 {
		return "relays were asked to delete events, in event " + requests[0].ID
	}
	return unread(l)
}

// deletions fails on any request of the operator's, since the daemon never makes one.
func (x *examination) deletions() witness.Finding {
	if x.checkpoints == nil {
		return finding(witness.Unchecked, "No relay was asked for deletion requests.")
	}
	var problems []witness.Finding
	for _, request := range x.ours(x.checkpoints.Deletions) {
		f := finding(witness.Fail, "The signer asked relays to delete events, in event %s. The daemon never does that.", request.ID)
		if request.Signer != witness.Pass {
			f = finding(witness.Unknown, "A key that you no longer trust asked relays to delete events, in event %s. Relays obey it all the same.", request.ID)
		}
		problems = append(problems, f)
	}
	if worst, found := judge.Worst(problems); found {
		return worst
	}
	if gap := unread(x.checkpoints); gap != "" {
		return finding(witness.Unknown, "No deletion request was found, but %s.", gap)
	}
	return finding(witness.Pass, "These relays show no deletion request by the journal's signers.")
}
