package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/page"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness"
)

// auditOutput says how an audit's report is shown and kept.
type auditOutput struct {
	outputFlags
	csv, papers string
}

func (o *auditOutput) register(cmd *cobra.Command) {
	o.outputFlags.register(cmd)
	cmd.Flags().StringVar(&o.csv, "csv", "", "also write the rows to `FILE`, for a spreadsheet")
	cmd.Flags().StringVar(&o.papers, "out", "", "save the work papers in the new zip `FILE`")
}

// checkNames refuses a file that cannot be written, before a long audit and not after it.
// A report can be made again, so it may replace another, but nothing else.
func (o *auditOutput) checkNames() error {
	given := map[string]bool{}
	for _, name := range []string{o.html, o.csv, o.papers} {
		switch {
		case name == "-":
			return errors.New("--html, --csv and --out each need the name of a file; only --json prints to standard output")
		case name == "":
			continue
		case given[filepath.Clean(name)]:
			return fmt.Errorf("%s is named twice; --html, --csv and --out each need a file of their own", name)
		}
		given[filepath.Clean(name)] = true
		if err := cli.Vacant(name); err != nil && !o.mayReplace(name) {
			return err
		}
	}
	return nil
}

func (o *auditOutput) mayReplace(name string) bool {
	if name == o.csv {
		isReport, err := cli.Read(name, view.IsAuditCSV)
		return isReport && err == nil
	}
	return name == o.html && isReplaceable(name)
}

func (o *auditOutput) write(r *witness.AuditReport, program *cobra.Command) error {
	if err := o.print(r); err != nil {
		return err
	}
	name := program.Name() + " " + program.Version
	html := func(w io.Writer) error { return page.Audit(w, r, name) }
	csv := func(w io.Writer) error { return view.AuditCSV(w, r) }
	hash := sha256.New()
	papers := func(w io.Writer) error {
		return r.WritePapers(io.MultiWriter(w, hash), name, map[string]func(io.Writer) error{"report.html": html, "report.csv": csv})
	}
	o.hasNewPage = true
	// These are no faults of what was audited, so they must not end with 1.
	if err := cmp.Or(o.save(o.html, html), o.save(o.csv, csv), o.save(o.papers, papers)); err != nil {
		return err
	}
	if o.papers != "" {
		cli.Stderr.Line("saved the work papers in %s; they are not signed, so note their SHA-256 in your own records: %x", o.papers, hash.Sum(nil))
	}
	return nil
}

func (o *auditOutput) print(r *witness.AuditReport) error {
	if !o.json {
		view.Audit(r)
		return nil
	}
	if r.Repeated != nil {
		cli.Stderr.Line("%s", view.WhoseWord(r))
	}
	return cli.JSON(r)
}

func (o *auditOutput) save(name string, write func(io.Writer) error) error {
	if name == "" {
		return nil
	}
	if o.mayReplace(name) {
		if err := os.Remove(name); err != nil {
			return err
		}
	}
	return cli.Create(name, write)
}
