package overview

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Problem is something that is wrong now: what, since when, and what to do.
type Problem struct {
	// Key stays the same for as long as the problem lasts.
	Key     string  `json:"key"`
	Urgency Urgency `json:"urgency"`
	What    string  `json:"what"`
	// Detail is the cause. It may hold the words of a relay, a server or a producer.
	Detail string `json:"detail,omitzero"`
	// Since is zero if that is not known. A server's trouble is dated within this run.
	Since time.Time `json:"since,omitzero"`
	// Advice is whole sentences, or leads up to Command, which is text to copy.
	Advice  string `json:"advice"`
	Command string `json:"command,omitzero"`
	// List has what the problem holds up, and Relay is the URL that [OwedToRelay] needs.
	List  List   `json:"-"`
	Relay string `json:"-"`
}

// An Urgency says who must do something about a problem.
type Urgency string

// The urgencies, from the highest.
const (
	Act  Urgency = "act"  // it will not end without the operator, or has lasted too long
	Wait Urgency = "wait" // the daemon is dealing with it
	Note Urgency = "note" // it may be as somebody meant it
)

// FindProblems returns the most urgent first. window is how long a request may be
// held for its batch.
func FindProblems(o Overview, window time.Duration) []Problem {
	// The advice of any other problem assumes that the daemon works, and now it does nothing.
	if o.Journal.Loss != "" {
		return []Problem{o.Journal.lossProblem()}
	}
	problems := slices.Concat(o.journalProblems(window), o.signerProblems(), o.reloadProblems(),
		o.quorumProblems(), o.relayProblems(), o.attesterProblems(), o.subscriberProblems(),
		o.anchorProblems(), o.backfillProblems(), o.actingProblems())
	order := []Urgency{Act, Wait, Note}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Compare(slices.Index(order, a.Urgency), slices.Index(order, b.Urgency))
	})
	return problems
}

// Verdict says in one line whether all is well. The urgency is empty if it is.
func Verdict(problems []Problem) (Urgency, string) {
	count := map[Urgency]int{}
	for _, p := range problems {
		count[p.Urgency]++
	}
	switch {
	case count[Act] > 0:
		return Act, counted(count[Act], "problem needs", "problems need") + " you"
	case slices.ContainsFunc(problems, func(p Problem) bool { return p.Key == quorumKey }):
		return Wait, "New anchors cannot complete"
	case count[Wait] > 0:
		return Wait, "Waiting out " + counted(count[Wait], "problem", "problems")
	}
	return "", "All is well"
}

// overdue is how long a problem may be left to the daemon.
const overdue = 15 * time.Minute

// waitUntilOverdue is the urgency of a problem that usually ends by itself.
func (f Figures) waitUntilOverdue(since time.Time) Urgency {
	if f.hasLasted(since, overdue) {
		return Act
	}
	return Wait
}

func (f Figures) hasLasted(since time.Time, d time.Duration) bool {
	return !since.IsZero() && f.At.Sub(since) > d
}

func counted[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
