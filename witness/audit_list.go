package witness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/internal/expect"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An ExpectedList is what an auditor expects to have been anchored. It serves one audit at a time.
type ExpectedList struct {
	list      *expect.List
	text      []byte
	dateOrder expect.DateOrder
	// dir is where the list's paths start. It is not used for the list of work papers.
	dir          string
	openManifest func(path string) (fs.File, error)
	// sums has the SHA-256 of each file and manifest, by its path in the list.
	sums map[string]digest.Digest
}

// ReadExpected reads a list of up to 128 MiB, as CSV or JSON Lines. Its paths start at
// the folder dir. dateOrder is "dmy", "mdy" or "ymd". If it is empty, a date that can be
// read in two ways is an error. Errors name the line, and any cell.
func ReadExpected(r io.Reader, dir, dateOrder string) (*ExpectedList, error) {
	order, err := expect.ParseDateOrder(dateOrder)
	if err != nil {
		return nil, err
	}
	data, err := text.Read(r, expect.MaxBytes)
	if err != nil {
		return nil, err
	}
	l := &ExpectedList{text: data, dateOrder: order, dir: dir}
	l.openManifest = func(path string) (fs.File, error) { return os.Open(l.resolve(path)) }
	if l.list, err = expect.Parse(data, order); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *ExpectedList) resolve(path string) string {
	// A list that was made on Windows should work wherever its folder is taken.
	path = filepath.FromSlash(strings.ReplaceAll(path, `\`, "/"))
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.dir, path)
}

// hashFiles also finds a wrong path before any relay is read.
func (l *ExpectedList) hashFiles(ctx context.Context, progress func(done, total int)) error {
	if l == nil {
		return nil
	}
	l.sums = map[string]digest.Digest{}
	for i, item := range l.list.Items {
		path := cmp.Or(item.Manifest, item.File)
		if _, hashed := l.sums[path]; hashed || path == "" {
			continue
		}
		sum, err := folder.Reader{}.File(ctx, l.resolve(path))
		if err != nil {
			return fmt.Errorf("line %d of the list: %w", item.Line, err)
		}
		l.sums[path] = sum
		progress(i+1, len(l.list.Items))
	}
	return nil
}

func (l *ExpectedList) manifests() (paths []string) {
	for _, item := range l.list.Items {
		if item.Manifest != "" {
			paths = append(paths, item.Manifest)
		}
	}
	return paths
}

// A listedFile is read in the same way from disk and from work papers: once, and in
// the format that its path in the list suggests.
type listedFile struct {
	fs.File
	path string
}

func (f listedFile) Name() string { return f.path }

// giveSteps puts an item's file or manifest in a case, as a check's flags would.
func (l *ExpectedList) giveSteps(item *expect.Item, claim *anchor.Claim, c *judge.Case) error {
	if item.File != "" {
		Query{File: new(l.sums[item.File])}.giveSteps(c)
		return nil
	}
	file, err := l.openManifest(item.Manifest)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	unread := &ManifestFile{File: listedFile{file, item.Manifest}, Name: item.Manifest}
	c.Manifest, err = unread.read(stepsRequest{claim: claim, sizes: []uint64{claim.Passport.LeafCount}})
	return err
}
