package view

import (
	"strings"
	"testing"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
)

func TestABoundIsNotRoundedDown(t *testing.T) {
	due := time.Date(2026, 1, 31, 18, 0, 0, 0, time.UTC)
	var r witness.AuditReport
	r.Rows = []witness.AuditRow{{Outcome: witness.RowLate, Due: due, ExistedBy: due.Add(280 * time.Millisecond)}}
	var csv strings.Builder
	if err := AuditCSV(&csv, &r); err != nil {
		t.Fatal(err)
	}
	for _, written := range []string{csv.String(), strings.Join(RowFacts(r.Rows[0]), ", ")} {
		if !strings.Contains(written, "2026-01-31T18:00:00.28Z") {
			t.Errorf("got %q", written)
		}
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for scope, want := range map[string]string{
		"=1+1":        "'=1+1",
		" +cmd|' /C'": "' +cmd|' /C'", //nolint:gocritic // a spreadsheet passes over the space
		"@SUM(A1)":    "'@SUM(A1)",
		"-2":          "'-2",
		`a;"=1;=2`:    `a;'"=1;'=2`,
		"\t=1":        `\u0009=1`,
		"run-1=2":     "run-1=2",
	} {
		if got := textCell(scope); got != want {
			t.Errorf("%q is written as %q", scope, got)
		}
	}
}
