package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

type rootFlags struct {
	passport           cli.PassportFlags
	format             cli.ManifestFlags
	all, explain, json bool
	dir, list          string
}

func rootCommand() *cobra.Command {
	var flags rootFlags
	cmd := &cobra.Command{
		Use:   "root FILE|DIR --construction NAME",
		Short: "Compute the root of a manifest, a log or a folder",
		Long: `Compute the root of a manifest, or the head of a chain, and print it alone. FILE
may be "-". Under log/lines-v1 it is a log of any size. A folder needs no
construction, since it is taken under files/sha256-v1.

If the steps give a root but break the construction's other rules or the
passport's count or digest, or if the file states another root as its own, the
root is still printed and the exit code is 1. A broken chain has no head, and also
gives 1. A file that is plainly no list of leaves is refused, unless
--manifest-format says how to read it.`,
		Example: `  witness root workflow.json --construction aer1/receipt-id-v0
  witness root workflow.json --all
  witness root leaves.txt --construction rfc6962 --explain
  witness root entries.json --steps /entries --construction rfc6962 --leaf-rule leaf_input --encoding base64
  witness root airdrop.csv --construction openzeppelin/standard --leaf-types address,uint256
  witness root release/ --list release.sums
  witness root audit.log --construction log/lines-v1`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := inputName(args, flags.dir)
			switch {
			case err != nil:
				return err
			case cli.IsFolder(name):
				return flags.printFolder(cmd.Context(), name)
			case flags.list != "":
				return errors.New("--list needs a folder")
			case flags.all:
				return flags.printAll(name)
			}
			return flags.printOne(name)
		},
	}
	flags.passport.Register(cmd)
	flags.format.Register(cmd)
	f := cmd.Flags()
	f.BoolVar(&flags.all, "all", false, "list the root under each built-in construction that fits the steps")
	f.BoolVar(&flags.explain, "explain", false, "show the leaf bytes, the leaf hashes and each level")
	f.StringVar(&flags.dir, "dir", "", "the folder, `DIR`, in place of the argument")
	f.StringVar(&flags.list, "list", "", "also write the folder's list to a new `FILE`, as sha256sum would")
	f.BoolVar(&flags.json, "json", false, "print JSON")
	return cmd
}

// A computation is one root, as --json writes it.
type computation struct {
	Construction anchor.Construction `json:"construction,omitzero"`
	manifest.Workings
	Fault    string   `json:"fault,omitzero"`
	Warnings []string `json:"warnings,omitempty"`

	objections []manifest.Objection
}

// wrongRoot returns an error if the file states another root as its own.
func (c computation) wrongRoot() error {
	if i := slices.IndexFunc(c.objections, hasSeverity(manifest.WrongRoot)); i >= 0 {
		return errors.New(c.objections[i].Reason)
	}
	return nil
}

// inputName returns the argument, or the folder that --dir names in its place.
func inputName(args []string, dir string) (string, error) {
	switch {
	case len(args) == 1 && dir == "":
		return args[0], nil
	case len(args) == 1 || dir == "":
		return "", errors.New("give one manifest, log or folder")
	case !cli.IsFolder(dir):
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	return dir, nil
}

// folderSteps hashes a folder, and writes its list unless listFile is "".
func folderSteps(ctx context.Context, dir, listFile string, flags *cli.PassportFlags) (*manifest.Manifest, anchor.Passport, error) {
	p, err := flags.Implied(anchor.FolderFiles)
	if err != nil {
		return nil, p, fmt.Errorf("%s is a folder: %w", dir, err)
	}
	list, err := cli.HashFolder(ctx, dir, listFile)
	return manifest.OfFolder(list), p, err
}

func (f *rootFlags) printFolder(ctx context.Context, dir string) error {
	m, p, err := folderSteps(ctx, dir, f.list, &f.passport)
	if err != nil {
		return err
	}
	var c computation
	fault, err := f.compute(m, p, &c)
	if err != nil {
		return err
	}
	return f.print(dir, p, c, fault)
}

// read keeps the steps only if the workings are asked for.
func (f *rootFlags) read(r io.Reader, p anchor.Passport, c *computation) (fault, err error) {
	switch {
	case f.explain:
		m, err := f.format.Read(r, p)
		if err != nil {
			return nil, err
		}
		c.objections = m.Review(p)
		return f.compute(m, p, c)
	case f.format.StreamsLog(p) && p.LeafCount == 0:
		log, err := cli.ScanLog(r)
		c.Root = log.Root
		return nil, err
	default:
		var result manifest.Result
		result, c.objections, err = f.format.ReadRoot(r, p)
		c.Root = result.Root
		return result.Fault, err
	}
}

func (f *rootFlags) printOne(name string) error {
	p, err := f.passport.Passport()
	if err != nil {
		return err
	}
	var c computation
	fault, err := cli.Read(name, func(r io.Reader) (fault, err error) { return f.read(r, p, &c) })
	// A root that the file contradicts is still printed, as a fault.
	fault = cmp.Or(c.wrongRoot(), fault)
	others := slices.DeleteFunc(slices.Clone(c.objections), hasSeverity(manifest.WrongRoot))
	if refusal := cli.Heed(name, others, manifest.NotLeaves); refusal != nil {
		return refusal
	}
	if step, ok := errors.AsType[*manifest.StepError](err); ok && step.Broken {
		return cli.Failed(err)
	} else if err != nil {
		return err
	}
	for _, warning := range others {
		c.Warnings = append(c.Warnings, warning.Reason)
	}
	return f.print(name, p, c, fault)
}

func (f *rootFlags) print(name string, p anchor.Passport, c computation, fault error) (err error) {
	c.Construction = p.Name()
	if fault != nil {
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
	fitting, err := fittingBuiltIns(name, f.format)
	if err != nil {
		return err
	}
	if len(fitting) == 0 {
		return fmt.Errorf("%s: no built-in construction fits these steps; name one to see why", name)
	}
	for _, fit := range fitting {
		p := fit.passport
		c := computation{Construction: p.Construction, objections: fit.objections}
		fault, err := f.compute(fit.steps, p, &c)
		if fault == nil && c.wrongRoot() != nil {
			fault = errors.New("the file states another root")
		}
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
