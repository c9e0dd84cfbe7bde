package witness

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// ReadTarget reads an event, a record, a bundle, or anything else that has its
// event as the member "event", such as a report. Of all but a bundle, only the
// signed event is used: the rest is someone's word.
func ReadTarget(r io.Reader) (Target, error) {
	decoded, err := text.NewReader(r, 4096, manifest.MaxBytes)
	if err != nil {
		return Target{}, err
	}
	// A bundle may be very large, so what cannot be one is refused by its start.
	start, _ := decoded.Peek(decoded.Size())
	start = bytes.TrimSpace(start)
	if len(start) > 0 && start[0] != '{' {
		return Target{}, errors.New("it must be a JSON object that holds an event, a record or a bundle")
	}
	data, err := text.Read(decoded, maxBundleBytes)
	if err != nil {
		return Target{}, err
	}
	return parseTargetFile(data)
}

func parseTargetFile(data []byte) (t Target, err error) {
	o, err := strictjson.ReadObject(data)
	switch {
	case err != nil:
		return Target{}, cmp.Or(strictjson.Check(data), err)
	case o.Has("bundle_version"):
		return bundleTarget(data)
	case o.Has("record_version"):
		return recordTarget(data)
	case o.Has("event") && o.Has("batch"):
		t.name.Member = &Member{}
		if err := strictjson.Decode(data, t.name.Member); err != nil {
			return Target{}, err
		}
		fallthrough
	case o.Has("event"):
		data = o["event"]
	}
	t.event, err = relay.DecodeEvent(data)
	return t, err
}

// The limits of a list of targets, which is read whole so that a bad line is found first.
const (
	maxTargets   = 1_000_000
	maxListLines = 10 * maxTargets
	maxLineBytes = 64 << 20
)

// A listLine is a line that should hold a target.
type listLine struct {
	number int
	data   []byte
}

// ReadTargets reads one target to a line: JSON as [ReadTarget] takes it, or as
// the line's first word, what [ParseTarget] takes. It passes over blank lines
// and those that start with "#". It also returns each target's line number.
func ReadTargets(r io.Reader) (targets []Target, numbers []int, err error) {
	lines, err := readList(r)
	if err != nil {
		return nil, nil, err
	}
	for _, line := range lines {
		t, err := parseListLine(line.data)
		if err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", line.number, err)
		}
		targets = append(targets, t)
		numbers = append(numbers, line.number)
	}
	if len(targets) == 0 {
		return nil, nil, errors.New("it lists no target")
	}
	return targets, numbers, nil
}

// readList parses nothing, so that a list that has no end is refused quickly.
func readList(r io.Reader) (lines []listLine, err error) {
	decoded, err := text.NewReader(r, 64<<10, manifest.MaxBytes)
	if err != nil {
		return nil, err
	}
	scanner := bufio.NewScanner(decoded)
	scanner.Buffer(nil, maxLineBytes)
	number, size := 0, 0
	for scanner.Scan() {
		number++
		size += len(scanner.Bytes())
		line := bytes.TrimSpace(scanner.Bytes())
		switch {
		case bytes.ContainsRune(line, '\r'):
			return nil, fmt.Errorf("line %d: it holds a carriage return; end lines with LF or CRLF", number)
		case len(line) > 0 && line[0] != '#':
			lines = append(lines, listLine{number, bytes.Clone(line)})
		}
		if len(lines) > maxTargets || number > maxListLines || size > maxBundleBytes {
			return nil, fmt.Errorf("line %d: a list has at most %d targets, %d lines and %d bytes", number, maxTargets, maxListLines, maxBundleBytes)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: it is longer than the limit of %d bytes", number+1, maxLineBytes)
	}
	return lines, scanner.Err()
}

func parseListLine(line []byte) (Target, error) {
	if line[0] == '{' {
		return parseTargetFile(line)
	}
	words := append(strings.Fields(string(line)), "")
	t, err := ParseTarget(words[0])
	if _, notAnID := ParseTarget(words[1]); err == nil && notAnID == nil {
		return Target{}, errors.New("it holds two targets; put each on its own line")
	}
	return t, err
}

func recordTarget(data []byte) (Target, error) {
	r, err := record.Parse(data)
	if err != nil {
		return Target{}, err
	}
	if r.State == record.Rejected {
		return Target{}, errors.New("the record is a rejection, so nothing was signed")
	}
	// Otherwise a pass for the event would seem to vouch for another claim. An
	// altered event goes on, to fail its own finding.
	t := Target{event: r.Event}
	switch stated, err := r.Claim.ID(); {
	case r.Batch == nil && (err != nil || stated != anchor.IDOf(r.Event) || r.AnchorID != stated) && relay.Verify(r.Event) == nil:
		return Target{}, errors.New("the record's claim and anchor_id are not those of its event")
	case r.Batch != nil && (err != nil || stated != r.AnchorID):
		return Target{}, errors.New("the record's anchor_id is not that of its claim")
	case r.Batch != nil:
		t.name.Member = &Member{Claim: *r.Claim, Batch: *r.Batch}
		if r.Event == nil {
			t.name.AnchorID = (*digest.Digest)(&r.Batch.AnchorID)
		}
	}
	if r.Timestamp != nil && r.Timestamp.Event != nil {
		t.related = append(t.related, r.Timestamp.Event)
	}
	if r.OTS != nil && r.OTS.Event != nil {
		t.related = append(t.related, r.OTS.Event)
	} else if r.OTS != nil {
		t.pendingProof, _ = ots.Parse(r.OTS.Pending) // it would count for nothing anyway
	}
	for _, named := range r.Relays {
		t.hints = append(t.hints, named.URL)
		if !named.AckedAt.IsZero() {
			t.acknowledgements = append(t.acknowledgements, Acknowledgement{URL: named.URL, At: named.AckedAt})
		}
	}
	return t, nil
}
