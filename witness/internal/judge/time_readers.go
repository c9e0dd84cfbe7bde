package judge

import (
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
)

// timeReaders are the kinds of evidence of time. To add one, list its reader here,
// and its kind under the topics of package evidence, so that relays are asked for it.
var timeReaders = []timeReader{observationReader, tokenReader, bitcoinReader}

// A timeReader turns one kind of event into statements about when another existed.
type timeReader struct {
	kind int
	// source marks its statements in the timeline.
	source TimeSource
	// party is what the auditor trusts, as a noun.
	party string
	// statement is what one such event is, as a noun.
	statement string
	// isTrusted reports whether the auditor named any such party.
	isTrusted func(t *Trust) bool
	// quorum is how many parties must agree on a bound.
	quorum func(t *Trust) int
	// read returns at least one statement, which says why if it does not count.
	read func(s *search, timeEvent, subject *evidence.Event) []Moment
	// describe ends the sentence "It existed no later than TIME, ...".
	describe func(t *Trust, bound Moment) string
}

func readerOfKind(kind int) timeReader {
	return timeReaders[slices.IndexFunc(timeReaders, func(r timeReader) bool { return r.kind == kind })]
}

func readerOfSource(source TimeSource) timeReader {
	return timeReaders[slices.IndexFunc(timeReaders, func(r timeReader) bool { return r.source == source })]
}

// seeksTime reports whether any evidence of time could count.
func (t *Trust) seeksTime() bool {
	return slices.ContainsFunc(timeReaders, func(r timeReader) bool { return r.isTrusted(t) })
}

// seeksAnyonesEvidence reports whether evidence that a stranger published could count.
func (t *Trust) seeksAnyonesEvidence() bool {
	return slices.ContainsFunc(timeReaders, func(r timeReader) bool {
		return r.isTrusted(t) && slices.Contains(evidence.Tokens.Kinds(), r.kind)
	})
}

// describeParties lists all that an auditor could trust for the time.
func describeParties() string {
	var parties []string
	for _, r := range timeReaders {
		parties = append(parties, r.party)
	}
	last := len(parties) - 1
	return strings.Join(parties[:last], ", ") + " or " + parties[last]
}
