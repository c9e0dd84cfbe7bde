package papers

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Papers are work papers in which every file has the hash that they list for it. They
// are read in place, and nothing in them is written to disk.
type Papers struct {
	Index
	zip   *zip.Reader
	files map[string]*zip.File
}

// Open refuses papers that are damaged, altered, too large or of a newer version.
func Open(r io.ReaderAt, size int64) (*Papers, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, fmt.Errorf("it is damaged, or is not the zip of an audit's work papers: %w", err)
	}
	p := &Papers{zip: archive, files: map[string]*zip.File{}}
	if err := p.listFiles(); err != nil {
		return nil, err
	}
	if p.files[indexFile] == nil {
		return nil, fmt.Errorf("it is not the work papers of an audit, or was altered: it has no %s", indexFile)
	}
	// The version comes first, since a newer format may have no such hashes.
	data, err := p.readAll(indexFile, maxIndexBytes)
	if err != nil {
		return nil, err
	}
	if err := strictjson.Unmarshal(data, "set of work papers", "papers_version", version, &p.Index); err != nil {
		return nil, fmt.Errorf("%s: %w", indexFile, err)
	}
	if p.AuditedAt.IsZero() {
		return nil, fmt.Errorf("it was altered: %s has no audited_at", indexFile)
	}
	return p, p.checkSums()
}

// listFiles goes by the sizes that the zip states. Its reader refuses a file that is larger.
func (p *Papers) listFiles() error {
	var total uint64
	for _, f := range p.zip.File {
		total += min(f.UncompressedSize64, maxBytes+1)
		switch {
		case total > maxBytes || len(p.zip.File) > maxFiles:
			return fmt.Errorf("it is too large: %w", errTooLarge)
		case p.files[f.Name] != nil:
			return fmt.Errorf("it was altered: it has two files named %s", text.Quote(f.Name))
		case !strings.HasSuffix(f.Name, "/"): // other programs give a folder an entry
			p.files[f.Name] = f
		}
	}
	return nil
}

// read gives a file to a function, and names it in any error.
func (p *Papers) read(name string, use func(io.Reader) error) error {
	if p.files[name] == nil {
		return fmt.Errorf("it was altered: %s was taken out", text.Quote(name))
	}
	file, err := p.files[name].Open()
	if err == nil {
		err = errors.Join(use(file), file.Close())
	}
	if err != nil {
		return fmt.Errorf("its file %s is damaged or was altered: %w", text.Quote(name), err)
	}
	return nil
}

func (p *Papers) readAll(name string, limit int64) (data []byte, err error) {
	if f := p.files[name]; f != nil && f.UncompressedSize64 > uint64(limit) {
		return nil, fmt.Errorf("it is too large: its file %s is past the limit of %d bytes unpacked", name, limit)
	}
	err = p.read(name, func(r io.Reader) error {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

func (p *Papers) checkSums() error {
	data, err := p.readAll(sumsFile, maxIndexBytes)
	if err != nil {
		return err
	}
	sums := map[string]digest.Digest{}
	for line := range strings.Lines(string(data)) {
		listed, err := folder.ParseLine(strings.TrimSuffix(line, "\n"))
		if err != nil {
			return fmt.Errorf("it was altered: a line of %s cannot be read: %w", sumsFile, err)
		}
		sums[listed.Path] = listed.Sum
	}
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		if _, listed := sums[name]; !listed && name != sumsFile {
			return fmt.Errorf("it was altered: it has the file %s, which %s does not list", text.Quote(name), sumsFile)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		hash := sha256.New()
		if err := p.read(name, func(r io.Reader) error { _, err := io.Copy(hash, r); return err }); err != nil {
			return err
		}
		if digest.Digest(hash.Sum(nil)) != sums[name] {
			return fmt.Errorf("it was altered: its file %s does not have the SHA-256 that %s lists", text.Quote(name), sumsFile)
		}
	}
	return nil
}

// List returns the text of the auditor's list, or nil if there was none.
func (p *Papers) List() ([]byte, error) {
	if p.files[listFile] == nil {
		return nil, nil
	}
	return p.readAll(listFile, 2*expect.MaxBytes) // UTF-16 can grow by half when it is converted
}

// OpenManifest opens the papers' own copy of a manifest of the list. The path is only a key.
func (p *Papers) OpenManifest(path string) (fs.File, error) {
	return p.zip.Open(manifestFile(p.Sums[path]))
}

// ReadReport gives the first auditor's report to a function.
func (p *Papers) ReadReport(use func(io.Reader) error) error { return p.read(ReportFile, use) }
