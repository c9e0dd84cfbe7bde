package witness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// maxSmallLog is the size up to which a log's lines are kept anyway, so that a
// report can draw its tree and say what else would give the root.
const maxSmallLog = 1 << 20

// A ManifestFile is read only once a check has found the signed passport, since that
// says what its bytes mean. Under log/lines-v1 it is read as a stream, and may be any size.
type ManifestFile struct {
	// File is read from its start. If targets need it read in several ways, it
	// must be an [io.Seeker]. The caller closes it.
	File fs.File
	// Name is for errors.
	Name string
	// Format, Steps and LeafTypes are as in [manifest.Options].
	Format    manifest.Format
	Steps     jsontext.Pointer
	LeafTypes string
	// KeepLines holds a log in memory, as a bundle with a manifest needs.
	KeepLines bool

	mu      sync.Mutex
	started bool
	piped   []byte
	kept    map[reading]manifest.Readings
	// scanned has the log's roots at scannedSizes.
	scanned      *manifest.Manifest
	scannedSizes map[uint64]bool
}

// A reading has the parts of a passport that choose how a file's bytes become steps.
type reading struct {
	construction anchor.Construction
	leafRule     anchor.LeafRule
	oddNode      tree.OddNodeRule
}

// A stepsRequest says what a check needs of the file.
type stepsRequest struct {
	// claim is nil if no anchor was found.
	claim    *anchor.Claim
	isSeries bool
	// sizes are the leaf counts of the claims that the steps will be held to.
	sizes      []uint64
	needsLines bool
}

func (f *ManifestFile) read(request stepsRequest) (*manifest.Manifest, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m, err := f.readFor(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return m, nil
}

func (f *ManifestFile) readFor(request stepsRequest) (*manifest.Manifest, error) {
	info, err := f.File.Stat()
	if err != nil {
		return nil, err
	}
	var p anchor.Passport
	switch {
	case request.claim != nil:
		p = request.claim.Passport
	case request.isSeries || f.Format == manifest.Log || info.Size() > manifest.MaxBytes:
		// An anchor that was not found is no reason to call a log bad input.
		p, _ = anchor.BuiltIn(anchor.LogLines)
	}
	isLog := f.Format.For(p) == manifest.Log && p.Name() == anchor.LogLines && f.Steps == ""
	isSmall := info.Mode().IsRegular() && info.Size() <= maxSmallLog
	needsLines := f.KeepLines || request.needsLines || p.ManifestDigest != nil
	switch {
	case isLog && !isSmall && !needsLines:
		return f.scan(request.sizes)
	case isLog && info.Size() > manifest.MaxBytes:
		const reason = "a log of over %d bytes cannot be held in memory, as a bundle with a manifest, receipts and a signed manifest_digest all need"
		return nil, fmt.Errorf(reason, manifest.MaxBytes)
	default:
		return f.keep(p, request.claim)
	}
}

func (f *ManifestFile) keep(p anchor.Passport, claim *anchor.Claim) (*manifest.Manifest, error) {
	way := reading{p.Name(), p.LeafRule, p.OddNode}
	if readings, ok := f.kept[way]; ok {
		return readings.For(claim)
	}
	r, err := f.fromStart()
	if err != nil {
		return nil, err
	}
	if f.kept == nil {
		f.kept = map[reading]manifest.Readings{}
	}
	f.kept[way] = manifest.Options{Format: f.Format, Steps: f.Steps, LeafTypes: f.LeafTypes}.ReadAnchored(r, p)
	return f.kept[way].For(claim)
}

// fromStart holds what comes through a pipe, since another passport may read it otherwise.
func (f *ManifestFile) fromStart() (io.Reader, error) {
	if f.piped != nil {
		return bytes.NewReader(f.piped), nil
	}
	if err := f.rewind(); err != nil {
		return nil, err
	}
	info, err := f.File.Stat()
	if err != nil || info.Mode().IsRegular() {
		return f.File, err
	}
	f.piped, err = io.ReadAll(io.LimitReader(f.File, manifest.MaxBytes+1))
	return bytes.NewReader(f.piped), err
}

func (f *ManifestFile) scan(sizes []uint64) (*manifest.Manifest, error) {
	isNew := func(size uint64) bool { return !f.scannedSizes[size] }
	if f.scanned != nil && !slices.ContainsFunc(sizes, isNew) {
		return f.scanned, nil
	}
	if err := f.rewind(); err != nil {
		return nil, err
	}
	m, err := manifest.ScanLog(f.File, sizes...)
	if err != nil {
		return nil, err
	}
	f.scanned = m
	f.scannedSizes = map[uint64]bool{}
	for _, size := range sizes {
		f.scannedSizes[size] = true
	}
	return m, nil
}

var errReadOnce = errors.New("these targets need it read twice, so give a file and not a pipe")

func (f *ManifestFile) rewind() error {
	if !f.started {
		f.started = true
		return nil
	}
	seeker, canSeek := f.File.(io.Seeker)
	if !canSeek {
		return errReadOnce
	}
	if _, err := seeker.Seek(0, io.SeekStart); err != nil {
		return errReadOnce
	}
	return nil
}
