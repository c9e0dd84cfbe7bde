package trail_test

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/record"
)

// The sample is a frozen journal that the daemon wrote. Each execution is once for the scope.
//
//	1-5     an anchor, on which "pay" is redeemed and done
//	6-7     "ship" is redeemed on it
//	8-11    its successor, and its retirement
//	12      "ship" is done
//	13-14   "mail" is redeemed on the successor
func TestExecutionsThatDoNotFitAreNamed(t *testing.T) {
	lines := bytes.Split(bytes.TrimSpace(must(os.ReadFile("../record/testdata/v1-executions.jsonl"))), []byte("\n"))
	if got := audit(t, lines); got.Fault != nil || got.Records != 14 {
		t.Fatalf("got %d records, %v", got.Records, got.Fault)
	}
	at := func(line int) record.Stored { return must(record.ParseLine(lines[line-1])) }
	type rec = *record.Record
	for name, c := range map[string]struct {
		line   int
		forge  func(rec)
		reason string
	}{
		"a second anchor of the scope": {13, func(r rec) { r.Use.ExecutionID = "pay" }, "once for its scope, and was redeemed on anchor"},
		"a token that loses its once":  {4, func(r rec) { r.Use.Once = "" }, "its once is not"},
		"a superseded anchor":          {7, func(r rec) { r.Successor = at(8).Successor }, "has a successor"},
		"done with no redemption":      {5, func(r rec) { r.Done.ExecutionID = "ship" }, "redeemed no token"},
		"done on the successor":        {13, func(r rec) { r.Done = at(12).Done }, "redeemed no token"},
		"done twice":                   {12, func(r rec) { r.Done.ExecutionID = "pay" }, "marked done before"},
		"done that cites another":      {12, func(r rec) { r.Evidence[2] = at(4).Cite(record.Authorization) }, "does not cite revision 7"},
		"done that retires":            {11, func(r rec) { r.Done = at(12).Done }, "changes no state"},
	} {
		t.Run(name, func(t *testing.T) {
			forged, r := slices.Clone(lines), at(c.line).Record
			c.forge(&r)
			forged[c.line-1] = must(r.Marshal())
			expectFault(t, forged, c.line, c.reason)
		})
	}
}
