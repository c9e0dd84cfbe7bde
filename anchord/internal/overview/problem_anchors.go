package overview

import (
	"slices"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// These are the problems of anchors, and of the services that act on them.

const (
	// slowAnchor is longer than any anchor takes while its relays are well.
	slowAnchor = 30 * time.Second
	// executionOverdue is how long an act may take.
	executionOverdue = 5 * time.Minute
	// strandedShownFor ends the note on a scope, which may be left so on purpose and for good.
	strandedShownFor = 24 * time.Hour
)

func (o Overview) anchorProblems() (problems []Problem) {
	// The index knows which anchors were refused, and not which relays are configured.
	lacksRelay := slices.IndexFunc(o.Unfinished, func(r Row) bool { return r.Stuck })
	switch {
	case o.StuckCount > 0:
		problems = append(problems, Problem{
			Key: "stuck", Urgency: Act, Since: o.StuckSince, List: StuckAnchors,
			What:   counted(o.StuckCount, "anchor", "anchors") + " will not finish without you",
			Advice: "Too many relays have refused. Each anchor's row says why, and what to run for it. For most, mend the cause and then run", Command: "anchord retry --all",
		})
	case lacksRelay >= 0:
		problems = append(problems, Problem{
			Key: "stuck", Urgency: Act, Since: o.Unfinished[lacksRelay].At, List: UnfinishedAnchors,
			What:   "Anchors wait for a relay that is no longer configured",
			Advice: "To put them under today's relays, run", Command: "anchord retry --all",
		})
	case o.hasLasted(o.UnfinishedSince, slowAnchor):
		problems = append(problems, Problem{
			Key: "unfinished", Urgency: o.waitUntilOverdue(o.UnfinishedSince), Since: o.UnfinishedSince, List: UnfinishedAnchors,
			What:   counted(o.UnfinishedCount, "anchor is", "anchors are") + " not finished yet",
			Advice: "The daemon keeps trying. Each anchor's row says which relay it waits for.",
		})
	}
	isRecentRejection := func(r Row) bool { return r.State == record.Rejected && !o.hasLasted(r.At, overdue) }
	if i := slices.IndexFunc(o.Recent, isRecentRejection); i >= 0 {
		r := o.Recent[i]
		problems = append(problems, Problem{
			Key: "rejected", Urgency: Note, What: "A request from " + string(r.Source) + " was rejected", Detail: r.Why, Since: r.At,
			Advice: "Nothing was signed for it. Its producer must mend the request, and send it again.",
		})
	}
	return problems
}

// backfillProblems finds a recent anchor that would fail with an auditor who asks today's relays.
func (o Overview) backfillProblems() []Problem {
	for _, row := range o.Recent {
		if row.State != record.Complete || len(row.Relays) == 0 {
			continue
		}
		lacking := slices.DeleteFunc(slices.Clone(o.Relays), func(r Relay) bool {
			status := row.Relays[r.URL]
			return status != "" && status != record.Refused
		})
		if len(lacking) > 0 && len(o.Relays)-len(lacking) < o.Quorum {
			return []Problem{{
				Key: "backfill", Urgency: Note, What: "Some complete anchors are on too few of today's relays",
				Advice:  "Auditors who ask these relays will find them short of the quorum. To copy them there, run this for each new relay:",
				Command: "anchord retry --backfill " + shellWord(lacking[0].URL),
			}}
		}
	}
	return nil
}

func (f Figures) actingProblems() (problems []Problem) {
	if rivals := f.Acting.Contested; rivals.Count > 0 {
		problems = append(problems, Problem{
			Key: "rivals", Urgency: Act, List: ContestedScopes, Since: slices.MinFunc(rivals.Some, bySince).Since,
			What:    counted(rivals.Count, "scope has", "scopes have") + " rival anchors",
			Advice:  "Rivals anchor different lists under one name. Auditors' checks fail for both, and no service acts on either. Cancel the wrong one if it is pending or partial, and otherwise submit the right root again, under the same source and scope, with",
			Command: "--supersedes WRONG_ID",
		})
	}
	if stranded := f.Acting.Stranded; stranded.Count > 0 {
		if since := slices.MaxFunc(stranded.Some, bySince).Since; !f.hasLasted(since, strandedShownFor) {
			problems = append(problems, Problem{
				Key: "stranded", Urgency: Note, List: StrandedScopes, Since: since,
				What:   counted(stranded.Count, "scope has", "scopes have") + " nothing to act on",
				Advice: "The last anchor of each was cancelled or superseded. If a service should still act, submit a new one.",
			})
		}
	}
	// Programs that do not act once for a scope need not say that they are done.
	if open := f.Acting.ForScope; f.hasLasted(open.Since(), executionOverdue) {
		problems = append(problems, Problem{
			Key: "executions", Urgency: Act, List: OpenExecutions, Since: open.Since(),
			What:    "A service began an act, and has not finished it",
			Detail:  "the oldest is the execution " + open.Oldest[0].ID,
			Advice:  "Start the service, and it resumes the act. If you know that the act has happened, run",
			Command: "anchord done " + Short(open.Oldest[0].AnchorID) + " --execution=" + shellWord(open.Oldest[0].ID),
		})
	}
	return problems
}

func bySince(a, b Scope) int { return a.Since.Compare(b.Since) }
