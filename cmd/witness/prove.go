package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

func proveCommand() *cobra.Command {
	var passport cli.PassportFlags
	var format cli.ManifestFormat
	var step uint64
	var out string
	cmd := &cobra.Command{
		Use:   "prove FILE --step N --construction NAME",
		Short: "Show that one step is under a root, without the other steps",
		Long: `Write an inclusion proof for one step of a manifest, for witness check --proof.

FILE is a manifest. Without a construction, it is a bundle that holds one, and
the signed passport is used. To prove against an earlier head of a log, give
that head's --leaf-count.`,
		Example: `  witness prove run.json --construction aer1/receipt-id-v0 --step 3 --out step3.json
  witness check --proof step3.json --policy policy.toml`,
		Args: cobra.ExactArgs(1),
	}
	leafCount := cmd.Flags().Uint64("leaf-count", 0, "prove against the tree of the first `N` steps")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		m, p, err := stepsToProve(args[0], &passport, format)
		if err != nil {
			return err
		}
		if n := cmp.Or(*leafCount, p.LeafCount); n > m.Len() {
			return fmt.Errorf("%s has %d steps, not %d", args[0], m.Len(), n)
		} else if n > 0 {
			m = m.Prefix(n)
		}
		proof, err := m.Prove(p, step)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return cli.SaveJSON(out, proof)
	}
	passport.Register(cmd)
	format.Register(cmd)
	cmd.Flags().Uint64Var(&step, "step", 0, "prove step `N`, counted from 1")
	cmd.Flags().StringVarP(&out, "out", "o", "", "new `FILE` for the proof (default standard output)")
	cobra.CheckErr(cmd.MarkFlagRequired("step"))
	return cmd
}

func stepsToProve(name string, flags *cli.PassportFlags, format cli.ManifestFormat) (*manifest.Manifest, anchor.Passport, error) {
	p, err := flags.Passport()
	if flags.Given() {
		m, readErr := format.Read(name)
		return m, p, cmp.Or(err, readErr)
	}
	target, readErr := cli.Read(name, witness.ReadTarget)
	if b := target.Bundle(); readErr == nil && b != nil && b.Manifest != nil {
		claim, err := anchor.ReadEvent(b.Event)
		if b.Member != nil {
			claim = b.Member.Claim
		}
		if root, _ := b.Manifest.Prefix(cmp.Or(claim.Passport.LeafCount, b.Manifest.Len())).Root(claim.Passport); err == nil && root != claim.Root {
			err = cli.Failed(fmt.Errorf("%s: its steps do not give its root, so no proof would hold", name))
		}
		return b.Manifest, claim.Passport, err
	}
	if readErr != nil {
		return nil, p, fmt.Errorf("%w; if it is a manifest, %w", readErr, err)
	}
	return nil, p, fmt.Errorf("%s is not a bundle with a manifest, so %w", name, err)
}
