package view

import "testing"

func TestNoCellIsAFormula(t *testing.T) {
	for scope, want := range map[string]string{
		"=1+1":        "'=1+1",
		" +cmd|' /C'": "' +cmd|' /C'",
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
