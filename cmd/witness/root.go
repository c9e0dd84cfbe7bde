package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

type rootFlags struct {
	passport           cli.PassportFlags
	format             cli.ManifestFormat
	all, explain, json bool
}

func rootCommand() *cobra.Command {
	var flags rootFlags
	cmd := &cobra.Command{
		Use:   "root FILE --construction NAME",
		Short: "Compute the root of a manifest",
		Long: `Compute the root of a manifest, or the head of a chain, and print it alone. FILE
may be "-".

If the steps give a root but break the construction's other rules, or the
passport's count or digest, the root is still printed and the exit code is 1. A
broken chain has no head, and also gives 1.`,
		Example: `  witness root workflow.json --construction aer1/receipt-id-v0
  witness root workflow.json --all
  witness root leaves.txt --construction rfc6962 --explain`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if flags.all {
				return flags.printAll(args[0])
			}
			return flags.printOne(args[0])
		},
	}
	flags.passport.Register(cmd)
	flags.format.Register(cmd)
	f := cmd.Flags()
	f.BoolVar(&flags.all, "all", false, "list the root under each built-in construction that fits the steps")
	f.BoolVar(&flags.explain, "explain", false, "show the leaf bytes, the leaf hashes and each level")
	f.BoolVar(&flags.json, "json", false, "print JSON")
	return cmd
}

// A computation is one root, as --json writes it.
type computation struct {
	Construction anchor.Construction `json:"construction,omitzero"`
	manifest.Workings
	Fault string `json:"fault,omitzero"`
}

func (f *rootFlags) printOne(name string) error {
	p, err := f.passport.Passport()
	if err != nil {
		return err
	}
	var c computation
	fault, err := cli.Read(name, func(r io.Reader) (fault, err error) {
		if !f.explain {
			result, err := manifest.ReadRoot(r, manifest.Format(f.format), p)
			c.Root = result.Root
			return result.Fault, err
		}
		m, err := manifest.ReadAs(r, manifest.Format(f.format))
		if err != nil {
			return nil, err
		}
		return f.compute(m, p, &c)
	})
	if step, ok := errors.AsType[*manifest.StepError](err); ok && step.Broken {
		return cli.Failed(err)
	} else if err != nil {
		return err
	}
	if c.Construction = p.Construction; fault != nil {
		c.Fault, fault = fault.Error(), cli.Failed(fmt.Errorf("%s: %w", name, fault))
	}
	switch {
	case f.json:
		err = cli.JSON(c)
	case f.explain:
		view.Workings(p, c.Workings)
	default:
		cli.Stdout.Line("%s", c.Root)
	}
	return cmp.Or(err, fault)
}

func (f *rootFlags) compute(m *manifest.Manifest, p anchor.Passport, c *computation) (fault, err error) {
	result, err := m.Result(p)
	if c.Root = result.Root; err == nil && f.explain {
		c.Workings, err = m.Explain(p)
	}
	return result.Fault, err
}

func (f *rootFlags) printAll(name string) error {
	if f.passport.Given() {
		return errors.New("--all tries each built-in construction, so name none")
	}
	m, err := f.format.Read(name)
	if err != nil {
		return err
	}
	fitting := fittingBuiltIns(m)
	if len(fitting) == 0 {
		return fmt.Errorf("%s: no built-in construction fits these steps; name one to see why", name)
	}
	for _, p := range fitting {
		c := computation{Construction: p.Construction}
		fault, err := f.compute(m, p, &c)
		if fault != nil {
			c.Fault = fault.Error()
		}
		switch {
		case err != nil:
		case f.json:
			err = cli.JSONLine(c)
		case f.explain:
			view.Workings(p, c.Workings)
			cli.Stdout.Line("")
		case fault != nil:
			cli.Stdout.Line("%s  %s (but %s)", c.Root, c.Construction, c.Fault)
		default:
			cli.Stdout.Line("%s  %s", c.Root, c.Construction)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fittingBuiltIns returns the constructions under which the steps give a root.
// Finished leaves fit no leaf rule but "raw" unless they have its form.
func fittingBuiltIns(m *manifest.Manifest) (fitting []anchor.Passport) {
	for _, name := range anchor.BuiltIns() {
		p, _ := anchor.BuiltIn(name)
		result, err := m.Result(p)
		if err == nil && (result.Fault == nil || m.ShowsLeafRule(p) && p.LeafCount == 0) {
			fitting = append(fitting, p)
		}
	}
	return fitting
}
