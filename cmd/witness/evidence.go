package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// evidenceFlags name what the auditor holds.
type evidenceFlags struct {
	manifest, proof, receipts, content string
	file, dir                          string
	format                             cli.ManifestFlags
}

func (e *evidenceFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&e.manifest, "manifest", "", "`FILE` of steps, or a log, from which to recompute the root; with --dir, the folder's list")
	e.format.Register(cmd)
	f.StringVar(&e.proof, "proof", "", "`FILE` from witness prove, which stands for one step")
	f.StringVar(&e.file, "file", "", "hold the SHA-256 of the file at `PATH` to the anchor, or to --proof")
	f.StringVar(&e.dir, "dir", "", "hold the regular files in and below `DIR` to the anchor")
	f.StringVar(&e.receipts, "receipts", "", "`DIR` of AER-1 receipts and tombstones")
	f.StringVar(&e.content, "content", "", "`DIR` of what a ledger's steps refer to, and tombstones")
}

func (e *evidenceFlags) apply(ctx context.Context, q *witness.Query) (err error) {
	switch {
	case e.file != "" && (e.dir != "" || e.manifest != ""):
		return errors.New("--file goes alone or with --proof, and not with --dir or --manifest")
	case e.dir != "" && e.proof != "":
		return errors.New("--proof stands for one file, so give that as --file, and not --dir")
	}
	q.Proof, err = readOptional(e.proof, manifest.ReadProof)
	if err != nil {
		return err
	}
	err = e.applySteps(ctx, q)
	if err == nil && e.receipts != "" {
		q.Receipts, err = cli.ReadDir(e.receipts, content.ReadReceipts)
	}
	if err == nil && e.content != "" {
		q.Content, err = cli.ReadDir(e.content, content.ReadStore)
	}
	return err
}

func (e *evidenceFlags) applySteps(ctx context.Context, q *witness.Query) error {
	switch {
	case e.dir != "":
		return e.applyFolder(ctx, q)
	case cli.IsFolder(e.file) || cli.IsFolder(e.manifest):
		return fmt.Errorf("%s is a folder; give it as --dir", e.file+e.manifest)
	case e.file != "":
		sum, err := cli.HashFile(ctx, e.file)
		q.File = &sum
		return err
	case e.manifest == "-":
		q.ManifestFile = e.manifestFile(os.Stdin, "standard input")
	case e.manifest != "":
		file, err := os.Open(e.manifest) // the check reads it, so it stays open until the program ends
		q.ManifestFile = e.manifestFile(file, e.manifest)
		return err
	case e.format.Steps != "" || e.format.LeafTypes != "":
		return errors.New("--steps and --leaf-types say how to read a manifest, so give --manifest too")
	}
	return nil
}

func (e *evidenceFlags) manifestFile(file *os.File, name string) *witness.ManifestFile {
	return &witness.ManifestFile{File: file, Name: name, Format: e.format.Format, Steps: e.format.Steps, LeafTypes: e.format.LeafTypes}
}

func (e *evidenceFlags) applyFolder(ctx context.Context, q *witness.Query) (err error) {
	if e.manifest != "" {
		q.Manifest, err = e.format.ReadFor(e.manifest, folderPassport())
		if err != nil {
			return err
		}
	}
	q.Folder, err = cli.HashFolder(ctx, e.dir, "")
	return err
}

func folderPassport() anchor.Passport {
	p, _ := anchor.BuiltIn(anchor.FolderFiles) // the name is a constant
	return p
}

// namesRoot reports whether the evidence can stand in place of a target.
func namesRoot(q witness.Query) bool { return q.Proof != nil || q.File != nil || q.Folder != nil }

// targetOfEvidence returns the root of a proof, a file or a folder. A folder's list
// comes before the folder, since a folder that has changed has lost its anchor's root.
func targetOfEvidence(q witness.Query) (witness.Target, error) {
	var root digest.Digest
	var err error
	switch {
	case q.Proof != nil:
		root = q.Proof.Root
	case q.File != nil:
		root = *q.File
	case q.Manifest != nil:
		root, err = q.Manifest.Root(folderPassport())
	default:
		root, err = manifest.OfFolder(q.Folder).Root(folderPassport())
	}
	if err != nil {
		return witness.Target{}, err
	}
	return witness.ParseTarget(root.String())
}
