package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A benchCase measures one subject, and gives a row for each of its targets.
type benchCase struct {
	name    string
	measure func(bench, context.Context) ([]row, error)
}

var cases = []benchCase{
	{"single", bench.single},
	{"arrays", bench.arrays},
	{"distant", bench.distant},
	{"batched", bench.batched},
	{"compact", bench.compact},
	{"delay", bench.delay},
	{"tenants", bench.tenants},
	{"service", bench.service},
	{"root", bench.root},
	{"passport", bench.passport},
	{"files", bench.files},
	{"tail", bench.tail},
	{"check", bench.check},
	{"audit", bench.audit},
	{"journal", bench.journal},
	{"flat", bench.flat},
	{"idle", bench.idle},
}

func caseNames() string {
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
	}
	return strings.Join(names, ",")
}

func chooseCases(names string) (chosen []benchCase, err error) {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(cases, func(c benchCase) bool { return c.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no case is named %q; choose from %s", name, caseNames())
		}
		chosen = append(chosen, cases[i])
	}
	return chosen, nil
}

// A bench is the settings that cases share, and a folder to work in.
type bench struct {
	bin, dir string
	runs     int
	scale    float64
	keep     bool
}

// runCases goes on after a case fails, and gives its error in place of figures.
func (b bench) runCases(ctx context.Context, chosen []benchCase) (rows []row, err error) {
	var failed []string
	for _, c := range chosen {
		log.Printf("case %s", c.name)
		measured, err := b.runCase(ctx, c)
		if ctx.Err() != nil {
			return rows, context.Cause(ctx)
		}
		if err != nil {
			log.Printf("case %s failed: %v", c.name, err)
			measured, failed = []row{{label: c.name, err: err}}, append(failed, c.name)
		}
		rows = append(rows, measured...)
	}
	if len(failed) > 0 {
		return rows, fmt.Errorf("not measured: %s", strings.Join(failed, ", "))
	}
	return rows, nil
}

func (b bench) runCase(ctx context.Context, c benchCase) ([]row, error) {
	b.dir = filepath.Join(b.dir, c.name)
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return nil, err
	}
	defer b.tidy()
	return c.measure(b, ctx)
}

// repeat calls once for each run, and merges the rows that the runs give.
func (b bench) repeat(once func() ([]row, error)) ([]row, error) {
	runs := make([][]row, b.runs)
	for i := range runs {
		var err error
		if runs[i], err = once(); err != nil {
			return nil, err
		}
		// The table hides the spread, so it is shown here.
		log.Printf("  run %d: %s", i+1, runs[i][0].figures())
	}
	return merge(runs), nil
}

// scaled returns a case's full size n under -scale.
func (b bench) scaled(n int) int { return max(1, int(float64(n)*b.scale)) }

// folder makes a new, empty folder.
func (b bench) folder(name string) (string, error) { return os.MkdirTemp(b.dir, name+"-") }

func (b bench) tidy() {
	if b.keep {
		log.Printf("kept %s", b.dir)
	} else if err := os.RemoveAll(b.dir); err != nil {
		log.Print(err)
	}
}
