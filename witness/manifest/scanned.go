package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
)

// errNotKept is the error of all that needs a scanned log's lines.
var errNotKept = errors.New("the log was read as a stream, and its lines were not kept")

// A scannedLog stands in for the steps of a log that is too large to hold.
type scannedLog struct {
	lines       uint64
	roots       map[uint64]digest.Digest
	fingerprint digest.Digest
}

// ScanLog is [ReadAs] in the format [Log], for a log of any size. It keeps no line,
// so the manifest has only its length, its fingerprint, and the roots under
// log/lines-v1 of the whole and of the prefixes with these sizes.
func ScanLog(r io.Reader, sizes ...uint64) (*Manifest, error) {
	fingerprint := newLogFingerprint()
	copied := io.TeeReader(r, fingerprint)
	if file, isFile := r.(fs.File); isFile {
		copied = fileWithReader{file, copied}
	}
	summary, err := linelog.Scan(copied, sizes...)
	if err != nil {
		return nil, err
	}
	summary.Roots[summary.Lines] = summary.Root
	log := &scannedLog{lines: summary.Lines, roots: summary.Roots, fingerprint: fingerprint.close()}
	return &Manifest{scanned: log, unfinished: summary.Unfinished}, nil
}

// A fileWithReader lets a scan still see whether its file changes.
type fileWithReader struct {
	fs.File
	reader io.Reader
}

func (f fileWithReader) Read(p []byte) (int, error) { return f.reader.Read(p) }

// Unfinished counts the bytes of a log that come after its last LF, and are in no step.
func (m *Manifest) Unfinished() int64 { return m.unfinished }

func (l *scannedLog) prefix(lines uint64) *scannedLog {
	return &scannedLog{lines: min(lines, l.lines), roots: l.roots, fingerprint: l.fingerprint}
}

func (l *scannedLog) root(p anchor.Passport) (digest.Digest, error) {
	root, noted := l.roots[l.lines]
	sameLeaves := p.LeafRule == anchor.Raw && p.Encoding == anchor.UTF8
	if !noted || !sameLeaves || !p.HasRFC6962Tree() {
		return digest.Digest{}, fmt.Errorf("%w: %w", ErrNotRecomputable, errNotKept)
	}
	return root, nil
}

func (l *scannedLog) checkHead(head anchor.Claim) error {
	count := head.Passport.LeafCount
	root, err := l.prefix(count).root(head.Passport)
	switch {
	case err != nil:
		return err
	case root != head.Root:
		return errRewritten(count, root)
	case head.Passport.ManifestDigest != nil:
		return fmt.Errorf("%w with its manifest_digest: %w", ErrNotRecomputable, errNotKept)
	default:
		return nil
	}
}
