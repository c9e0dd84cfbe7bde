package witness

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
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
	Name   string
	Format manifest.Format
	// KeepLines holds a log in memory, as a bundle with a manifest needs.
	KeepLines bool

	mu      sync.Mutex
	started bool
	kept    map[reading]*manifest.Manifest
	// scanned has the log's roots at scannedSizes.
	scanned      *manifest.Manifest
	scannedSizes map[uint64]bool
}

// A reading is one way to take a file's bytes as steps.
type reading struct {
	format      manifest.Format
	listsFolder bool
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
	format := f.Format.For(p)
	isLog := format == manifest.Log && p.Name() == anchor.LogLines
	isSmall := info.Mode().IsRegular() && info.Size() <= maxSmallLog
	needsLines := f.KeepLines || request.needsLines || p.ManifestDigest != nil
	switch {
	case isLog && !isSmall && !needsLines:
		return f.scan(request.sizes)
	case isLog && info.Size() > manifest.MaxBytes:
		const reason = "a log of over %d bytes cannot be held in memory, as a bundle with a manifest, receipts and a signed manifest_digest all need"
		return nil, fmt.Errorf(reason, manifest.MaxBytes)
	default:
		return f.keep(format, p)
	}
}

func (f *ManifestFile) keep(format manifest.Format, p anchor.Passport) (*manifest.Manifest, error) {
	way := reading{format: format, listsFolder: p.Name() == anchor.FolderFiles}
	if m := f.kept[way]; m != nil {
		return m, nil
	}
	if err := f.rewind(); err != nil {
		return nil, err
	}
	m, err := manifest.ReadFor(f.File, format, p)
	if err != nil {
		return nil, err
	}
	if f.kept == nil {
		f.kept = map[reading]*manifest.Manifest{}
	}
	f.kept[way] = m
	return m, nil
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
