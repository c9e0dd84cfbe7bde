package witness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

// checkSteps refuses kinds of steps that cannot be given together.
func (q Query) checkSteps() error {
	switch {
	case q.Manifest != nil && q.ManifestFile != nil:
		return errors.New("give a manifest or its file, not both")
	case q.hasManifest() && q.Proof != nil:
		return errors.New("give a manifest or a proof, not both")
	case q.File != nil && (q.Folder != nil || q.hasManifest()):
		return errors.New("a file is checked alone or with its proof, and not with a folder or a manifest")
	case q.Folder != nil && (q.Proof != nil || q.ManifestFile != nil):
		return errors.New("a folder is checked alone, or with its list as the manifest")
	default:
		return nil
	}
}

func (q Query) hasManifest() bool { return q.Manifest != nil || q.ManifestFile != nil }

func (q Query) hasSteps() bool {
	return q.hasManifest() || q.Proof != nil || q.Folder != nil || q.File != nil
}

// giveSteps puts the auditor's steps in the case, or else those of the target's bundle.
func (q Query) giveSteps(c *judge.Case) {
	ownSteps := q.hasManifest() || q.Proof != nil
	q = q.withBundle()
	switch {
	case q.Folder != nil:
		c.Manifest = manifest.OfFolder(q.Folder)
		c.Folder = q.Folder
		c.FolderList = q.Manifest
	case q.File != nil && q.Proof == nil:
		c.Manifest, _ = manifest.ReadAs(strings.NewReader(q.File.String()), manifest.Lines) // hex is a good line
		c.FileSum = q.File
	case q.ManifestFile != nil:
		c.Manifest = &manifest.Manifest{} // until readManifest replaces it
	default:
		c.Manifest = q.Manifest
		c.Proof = q.Proof
		c.FileSum = q.File
		c.StepsFromFile = !ownSteps && (q.Manifest != nil || q.Proof != nil)
	}
}

// gatherWithManifest is gather where the manifest has yet to be read. Reading it may
// take minutes, so that is done outside the relays' deadline.
func (c *checker) gatherWithManifest(ctx context.Context, cases []judge.Case) (evidence.Evidence, error) {
	heard, err := c.gather(ctx, cases)
	if err != nil {
		return heard, err
	}
	asked := c.needs(cases, heard)
	if err := c.readManifest(cases, heard); err != nil {
		return heard, err
	}
	// The steps can choose an earlier anchor of a line, which has its own passport and queries.
	if !slices.Equal(asked, c.needs(cases, heard)) {
		heard, err = c.gather(ctx, cases)
		if err != nil {
			return heard, err
		}
	}
	return heard, c.readManifest(cases, heard)
}

// readManifest gives each case the file as its claim's passport reads it. One pass
// over a log serves them all.
func (c *checker) readManifest(cases []judge.Case, heard evidence.Evidence) error {
	var sizes []uint64
	requests := make([]stepsRequest, len(cases))
	for i, one := range cases {
		claims := judge.ClaimsOf(one, heard, c.trust, time.Now())
		sizes = append(sizes, claims.Sizes...)
		requests[i] = stepsRequest{
			claim: claims.Subject, isSeries: one.Target.Series != "", needsLines: one.Receipts != nil || one.Content != nil,
		}
	}
	slices.Sort(sizes)
	sizes = slices.Compact(sizes)
	for i, request := range requests {
		request.sizes = sizes
		m, err := c.query.ManifestFile.read(request)
		if err != nil && request.claim == nil {
			return fmt.Errorf("%w (no anchor was found whose passport says how to read it)", err)
		}
		if err != nil {
			return err
		}
		cases[i].Manifest = m
	}
	return nil
}
