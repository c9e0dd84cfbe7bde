package checker

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/content"
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// These are below the command's limits, since a browser's tab has less memory and hashes slowly.
const (
	maxHeldBytes     = 64 << 20
	maxStreamedBytes = 2 << 30
)

func (c *check) refuse(field Field, what string, cause error) {
	c.answer.Problems[field] = text.Escape(fmt.Sprintf("“%s” %s: %v.", c.name(field), what, cause))
}

// fits reports whether the field has a file or a folder, of at most limit bytes.
func (c *check) fits(field Field, limit int64) bool {
	if c.Fields[field] == "" {
		return false
	}
	if err := checkSize(c.Fields[field], limit); err != nil {
		c.refuse(field, "cannot be checked here", err)
		return false
	}
	return true
}

func checkSize(path string, limit int64) error {
	var size int64
	err := filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return err
	})
	if err == nil && size > limit {
		const reason = "it is too large, at %s. This page takes up to %s, and the witness command takes more"
		return fmt.Errorf(reason, humanize.IBytes(uint64(size)), humanize.IBytes(uint64(limit)))
	}
	return err
}

// read returns the zero value if the field has no file, or a bad one.
func read[T any](c *check, field Field, kind string, parse func(io.Reader) (T, error)) (value T) {
	if !c.fits(field, maxHeldBytes) {
		return value
	}
	f, err := os.Open(c.Fields[field])
	if err == nil {
		defer func() { _ = f.Close() }()
		value, err = parse(f)
	}
	if err != nil {
		c.refuse(field, "cannot be read as "+kind, err)
		return *new(T)
	}
	return value
}

// readEvidence leaves the reader's own file until the anchor is known.
func (c *check) readEvidence() {
	target := read(c, Bundle, "a bundle", witness.ReadTarget)
	c.query.Target = target.WithScope(c.typed(Scope)).WithSeries(c.typed(Series))
	c.query.Proof = read(c, Proof, "a proof", manifest.ReadProof)
	c.fits(File, maxStreamedBytes)
	if c.fits(Receipts, maxHeldBytes) {
		var err error
		c.query.Receipts, err = content.ReadReceipts(os.DirFS(c.Fields[Receipts]))
		if err != nil {
			c.refuse(Receipts, "cannot be read as a folder of receipts", err)
		}
	}
}

// checkWithFile takes the reader's file as --dir, --file or --manifest would.
func (c *check) checkWithFile(ctx context.Context, without *witness.Report) (*witness.Report, error) {
	path := c.Fields[File]
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}

	// Without a good claim there are no rules to read steps by, and any file has a hash.
	construction := anchor.SingleDigest
	if without.Claim != nil && without.Findings[witness.Signature].Status == witness.Pass {
		construction = without.Claim.Passport.Name()
	}
	switch {
	case info.IsDir():
		c.query.Folder, err = folder.Reader{}.Folder(ctx, path)
	case construction == anchor.SingleDigest || construction == anchor.FolderFiles:
		sum, hashErr := folder.Reader{}.File(ctx, path)
		c.query.File = &sum
		err = hashErr
	default:
		c.query.ManifestFile = &witness.ManifestFile{File: f, Name: "as a list of steps"}
		if construction != anchor.LogLines {
			err = checkSize(path, maxHeldBytes)
		}
	}
	if err != nil {
		return nil, err
	}
	return witness.Check(ctx, c.query)
}
