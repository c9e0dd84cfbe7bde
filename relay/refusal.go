package relay

import (
	"errors"
	"fmt"
	"regexp"
)

// A refusalError is a relay's refusal to answer a request.
type refusalError struct {
	text string
	// byNotice is set if the text came in a NOTICE, which may be about another request.
	byNotice bool
	// answered is set if an EOSE followed that notice. khatru reports a failed
	// query so.
	answered bool
}

func (e *refusalError) Error() string {
	switch {
	case e.answered:
		return fmt.Sprintf("the relay complained while answering, so its answer may be short; its last notice was %q", e.text)
	case e.byNotice:
		return fmt.Sprintf("the relay gave no answer but the notice %q", e.text)
	default:
		return fmt.Sprintf("the relay refused the read: %q", e.text)
	}
}

// A reason is what a refusal's text asks of us.
type reason int

const (
	otherReason reason = iota
	tooFast
	tooManySubscriptions
	limitTooHigh
	filterTooLarge
)

var (
	rateWords         = regexp.MustCompile(`(?i)\brate.?limit|slow down|too fast|too many requests`)
	subscriptionWords = regexp.MustCompile(`(?i)(too many|max\w*|number of) (open |active |concurrent )*(subscription|REQs)|subscription limit`)
	limitWords        = regexp.MustCompile(`(?i)max_?limit|\blimit"? (is )?(too|must|exceeds)`)
	sizeWords         = regexp.MustCompile(`(?i)too (many|large|big|long|complex)|at most|exceeds`)
)

func reasonFor(text string) reason {
	switch {
	case rateWords.MatchString(text):
		return tooFast
	case subscriptionWords.MatchString(text):
		return tooManySubscriptions
	case limitWords.MatchString(text):
		return limitTooHigh
	case sizeWords.MatchString(text):
		return filterTooLarge
	default:
		return otherReason
	}
}

func refusedAs(err error, why reason) bool {
	refusal, ok := errors.AsType[*refusalError](err)
	return ok && reasonFor(refusal.text) == why
}
