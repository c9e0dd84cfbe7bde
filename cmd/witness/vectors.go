package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/vectors"
)

func vectorsCommand() *cobra.Command {
	var passport cli.PassportFlags
	var format cli.ManifestFlags
	var write string
	cmd := &cobra.Command{
		Use:   "vectors FILE...",
		Short: "Check frozen test vectors, or write them",
		Long: `Recompute each vector in the files, and name the first stage that differs.

With --write, the files are manifests. Each gives one vector under the passport
that you name, or without one, a vector under each built-in that it meets.`,
		Example: `  witness vectors docs/vectors.json
  witness vectors --write ours.json run1.json run2.json --construction aer1/receipt-id-v0`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if write == "" && passport.Given() {
				return errors.New("a vector has its own passport; to make vectors, add --write FILE")
			} else if write == "" {
				return checkVectors(args)
			}
			file := vectors.New()
			for _, name := range args {
				if err := addVectors(file, name, format, &passport); err != nil {
					return err
				}
			}
			return cli.SaveJSON(write, file)
		},
	}
	passport.Register(cmd)
	format.Register(cmd)
	cmd.Flags().StringVar(&write, "write", "", "new `FILE` for the vectors of the manifests, or - for standard output")
	return cmd
}

func addVectors(file *vectors.File, name string, format cli.ManifestFlags, flags *cli.PassportFlags) error {
	if !flags.Given() {
		return addBuiltInVectors(file, name, format)
	}
	p, err := flags.Passport()
	if err != nil {
		return err
	}
	m, err := format.ReadReviewed(name, p, manifest.WrongRoot)
	if err != nil {
		return err
	}
	if err := file.Add(m, p); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func addBuiltInVectors(file *vectors.File, name string, format cli.ManifestFlags) error {
	fits, err := fittingBuiltIns(name, format)
	if err != nil {
		return err
	}
	before := len(file.Vectors)
	for _, fit := range fits {
		if !slices.ContainsFunc(fit.objections, hasSeverity(manifest.WrongRoot)) {
			_ = file.Add(fit.steps, fit.passport) // one that the steps do not meet is left out
		}
	}
	if len(file.Vectors) == before {
		return fmt.Errorf("%s: its steps meet no built-in construction; name one to see why", name)
	}
	return nil
}

func checkVectors(names []string) error {
	differ, total := 0, 0
	for _, name := range names {
		file, err := cli.Read(name, vectors.Read)
		if err != nil {
			return err
		}
		for i, v := range file.Vectors {
			label := fmt.Sprintf("%s: vector %d, %s", name, i+1, cmp.Or(v.Construction, "with its own passport"))
			total++
			if err := file.Check(v); err != nil {
				differ++
				cli.Stdout.Line("fail  %s: %v", label, err)
			} else {
				cli.Stdout.Line("pass  %s", label)
			}
		}
	}
	if differ > 0 {
		return cli.Failed(fmt.Errorf("%d of %d vectors differ", differ, total))
	}
	return nil
}
