package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// A logFingerprint is written a log's bytes, and gives what [Manifest.Fingerprint]
// would if the lines were kept. So a decision cites a log alike, however it was read.
// Its own writes go to a hash, and cannot fail.
type logFingerprint struct {
	sum       hash.Hash
	separator string
	// line is the start of the present line, while that may yet be quoted.
	line, quoted []byte
	// encoder is set once the line is too long for that. If the line never ends, it
	// is no step, and the hash goes back to beforeLine.
	encoder    io.WriteCloser
	beforeLine hash.Hash
}

func newLogFingerprint() *logFingerprint {
	f := &logFingerprint{sum: sha256.New()}
	f.writeText(`{"steps":[`)
	return f
}

func (f *logFingerprint) writeText(text string) { _, _ = io.WriteString(f.sum, text) }

func (f *logFingerprint) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		piece, endsLine := bytes.CutSuffix(piece, []byte("\n"))
		if err := f.extendLine(piece); err != nil {
			return 0, err
		}
		if endsLine {
			f.endLine()
		}
	}
	return len(data), nil
}

func (f *logFingerprint) extendLine(piece []byte) error {
	if f.encoder != nil {
		_, err := f.encoder.Write(piece)
		return err
	}
	f.line = append(f.line, piece...)
	if len(f.line) <= maxQuotedLine {
		return nil
	}
	cloner, _ := f.sum.(hash.Cloner) // every hash of the standard library is one
	before, err := cloner.Clone()
	if err != nil {
		return err
	}
	f.beforeLine = before
	f.startBase64()
	return nil
}

func (f *logFingerprint) startBase64() {
	f.writeText(f.separator + `{"` + base64Member + `":"`)
	f.encoder = base64.NewEncoder(base64.StdEncoding, f.sum)
	_, _ = f.encoder.Write(f.line)
}

func (f *logFingerprint) endLine() {
	if f.encoder == nil && !utf8.Valid(f.line) {
		f.startBase64()
	}
	if f.encoder != nil {
		_ = f.encoder.Close()
		f.writeText(`"}`)
	} else {
		f.quoted = append(f.quoted[:0], f.separator...)
		f.quoted, _ = jsontext.AppendQuote(f.quoted, f.line) // it is valid UTF-8
		f.sum.Write(f.quoted)
	}
	f.encoder = nil
	f.line = f.line[:0]
	f.separator = ","
}

func (f *logFingerprint) close() digest.Digest {
	if f.encoder != nil {
		f.sum = f.beforeLine
	}
	f.writeText("]}")
	return digest.Digest(f.sum.Sum(nil))
}
