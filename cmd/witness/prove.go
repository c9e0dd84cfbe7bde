package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

type proveFlags struct {
	passport        cli.PassportFlags
	format          cli.ManifestFlags
	step, leafCount uint64
	dir, path, out  string
}

func proveCommand() *cobra.Command {
	var flags proveFlags
	cmd := &cobra.Command{
		Use:   "prove FILE|DIR --step N --construction NAME",
		Short: "Show that one step or file is under a root, without the others",
		Long: `Write an inclusion proof for one step of a manifest, one line of a log or one
file of a folder, for witness check --proof.

FILE is a manifest, or under log/lines-v1, a log of any size. Without a
construction, it is a bundle that holds a manifest, and the signed passport is
used. To prove against an earlier head of a log, give that head's --leaf-count.
For a folder or its list, name the file with --path.`,
		Example: `  witness prove run.json --construction aer1/receipt-id-v0 --step 3 --out step3.json
  witness prove release/ --path bin/app --out app.json
  witness prove audit.log --construction log/lines-v1 --step 17 --leaf-count 2000
  witness check --proof step3.json --policy policy.toml`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := inputName(args, flags.dir)
			if err != nil {
				return err
			}
			proof, err := flags.prove(cmd.Context(), name)
			if err != nil {
				return err
			}
			return cli.SaveJSON(flags.out, proof)
		},
	}
	flags.passport.Register(cmd)
	flags.format.Register(cmd)
	f := cmd.Flags()
	f.Uint64Var(&flags.step, "step", 0, "prove step or line `N`, counted from 1")
	f.StringVar(&flags.path, "path", "", "prove the file at this `PATH` from the folder")
	f.StringVar(&flags.dir, "dir", "", "the folder, `DIR`, in place of the argument")
	f.Uint64Var(&flags.leafCount, "leaf-count", 0, "prove against the tree of the first `N` steps")
	f.StringVarP(&flags.out, "out", "o", "", "new `FILE` for the proof (default standard output)")
	cmd.MarkFlagsOneRequired("step", "path")
	cmd.MarkFlagsMutuallyExclusive("step", "path")
	return cmd
}

func (f *proveFlags) prove(ctx context.Context, name string) (*manifest.Proof, error) {
	isFolder := cli.IsFolder(name)
	if !isFolder && !f.passport.Given() {
		m, p, err := f.bundledSteps(name)
		if err != nil {
			return nil, err
		}
		return f.proveStep(name, m, p)
	}
	if isFolder {
		m, p, err := folderSteps(ctx, name, "", &f.passport)
		if err != nil {
			return nil, err
		}
		return f.proveStep(name, m, p)
	}
	p, err := f.passport.Passport()
	if err != nil {
		return nil, err
	}
	if f.format.StreamsLog(p) && f.path == "" {
		leafCount := cmp.Or(f.leafCount, p.LeafCount)
		return cli.Read(name, func(r io.Reader) (*manifest.Proof, error) { return manifest.ProveLine(r, f.step, leafCount) })
	}
	m, err := f.format.ReadReviewed(name, p, manifest.WrongRoot)
	if err != nil {
		return nil, err
	}
	return f.proveStep(name, m, p)
}

func (f *proveFlags) proveStep(name string, m *manifest.Manifest, p anchor.Passport) (*manifest.Proof, error) {
	step, err := f.chosenStep(m, p)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	n := cmp.Or(f.leafCount, p.LeafCount)
	if n > m.Len() {
		return nil, fmt.Errorf("%s has %d steps, not %d", name, m.Len(), n)
	}
	if n > 0 {
		m = m.Prefix(n)
	}
	proof, err := m.Prove(p, step)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return proof, nil
}

func (f *proveFlags) chosenStep(m *manifest.Manifest, p anchor.Passport) (uint64, error) {
	if f.path == "" {
		return f.step, nil
	}
	if p.Name() != anchor.FolderFiles {
		return 0, errors.New("--path is for a folder or its list, under files/sha256-v1; give --step")
	}
	list, err := m.Files()
	if err != nil {
		return 0, err
	}
	index, found := list.Index(path.Clean(filepath.ToSlash(f.path)))
	if !found {
		return 0, fmt.Errorf("it has no regular file %q; give a path from the folder, such as %q", f.path, list[0].Path)
	}
	return uint64(index + 1), nil
}

func (f *proveFlags) bundledSteps(name string) (*manifest.Manifest, anchor.Passport, error) {
	p, noPassport := f.passport.Passport()
	target, err := cli.Read(name, witness.ReadTarget)
	if err != nil {
		return nil, p, fmt.Errorf("%w; if it is a manifest, %w", err, noPassport)
	}
	b := target.Bundle()
	if b == nil || b.Manifest == nil {
		return nil, p, fmt.Errorf("%s is not a bundle with a manifest, so %w", name, noPassport)
	}
	claim, err := anchor.ReadEvent(b.Event)
	if err != nil {
		return nil, p, err
	}
	if b.Member != nil {
		claim = b.Member.Claim
	}
	root, _ := b.Manifest.Prefix(cmp.Or(claim.Passport.LeafCount, b.Manifest.Len())).Root(claim.Passport)
	if root != claim.Root {
		return nil, p, cli.Failed(fmt.Errorf("%s: its steps do not give its root, so no proof would hold", name))
	}
	return b.Manifest, claim.Passport, nil
}
