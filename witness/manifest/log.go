package manifest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
)

// JSON has no string for a line that is not UTF-8, so its step is {"base64": "…"}.
const base64Member = "base64"

// maxQuotedLine keeps a line whose every byte needs an escape within a step's limit.
const maxQuotedLine = MaxStepBytes / 8

func lineStep(line []byte) step {
	if utf8.Valid(line) && len(line) <= maxQuotedLine {
		return step{data: line}
	}
	return step{fmt.Appendf(nil, `{%q:"%s"}`, base64Member, base64.StdEncoding.EncodeToString(line)), element}
}

// line undoes lineStep.
func (s step) line() ([]byte, error) {
	if s.form != element {
		return s.data, nil
	}
	encoded, err := strictjson.String(s.members()[base64Member])
	if err != nil {
		return nil, errors.New(`a log's line is a string, or {"base64": "…"}`)
	}
	return leafBytes(encoded, anchor.Base64)
}

// readLog keeps each line that ends in LF. It decodes nothing, since any bytes count.
func readLog(r io.Reader) (*Manifest, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("larger than the limit of %d bytes", MaxBytes)
	}
	m := &Manifest{}
	for line := range bytes.Lines(data) {
		line, whole := bytes.CutSuffix(line, []byte("\n"))
		if whole {
			m.steps = append(m.steps, lineStep(line))
		} else {
			m.unfinished = int64(len(line))
		}
	}
	return m, nil
}

// For returns the format in which a file is read under the passport: a log is
// taken as it is, whatever its text looks like, unless another format is stated.
func (f Format) For(p anchor.Passport) Format {
	if f == Detect && p.Name() == anchor.LogLines {
		return Log
	}
	return f
}

// ProveLine is [Manifest.Prove] under log/lines-v1, for a log of any size. It proves
// against the first leafCount lines, or against all if that is 0.
func ProveLine(log io.Reader, number, leafCount uint64) (*Proof, error) {
	found, err := linelog.Prove(log, number, leafCount)
	if err != nil {
		return nil, err
	}
	return &Proof{Version: proofVersion, Root: found.Root, Step: lineStep(found.Line).value(), Proof: found.Proof}, nil
}

func (m *Manifest) checkLines() error {
	for i, s := range m.steps {
		line, err := s.line()
		if err == nil && bytes.IndexByte(line, '\n') >= 0 {
			err = errors.New("it holds a line feed, so it is not one line of a log")
		}
		if err != nil {
			return &StepError{Step: uint64(i + 1), Err: err}
		}
	}
	return nil
}

var (
	checkpointSize = regexp.MustCompile(`^\d+\s*$`)
	checkpointRoot = regexp.MustCompile(`^[A-Za-z0-9+/]{43}=\s*$`)
)

// IsCheckpoint reports whether the steps are the lines of a transparency log's
// signed checkpoint. A tree over those lines says nothing about that log.
func (m *Manifest) IsCheckpoint() bool {
	var lines [][]byte
	for _, s := range m.steps[:min(len(m.steps), sampledLines)] {
		lines = append(lines, s.data)
	}
	return isSignedCheckpoint(lines)
}

func isSignedCheckpoint(lines [][]byte) bool {
	isSignature := func(line []byte) bool { return bytes.HasPrefix(line, []byte("— ")) }
	return hasCheckpointBody(lines) && slices.ContainsFunc(lines[3:], isSignature)
}

func hasCheckpointBody(lines [][]byte) bool {
	return len(lines) >= 3 && checkpointSize.Match(lines[1]) && checkpointRoot.Match(lines[2])
}
