package claims

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"runtime"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A list is what one line states. Its claims are valid, and may not be its batch's.
type list struct {
	batch  anchor.ID
	claims []anchor.Claim
	ids    []anchor.ID
}

// parseLine returns the batch that the line names even with an error, if it got that far.
func parseLine(data []byte) (list, error) {
	var line struct {
		Version jsontext.Value `json:"claims_version"`
		Batch   anchor.ID      `json:"batch"`
		Claims  elements       `json:"claims"`
	}
	line.Claims.line = data
	err := strictjson.Decode(data, &line)
	l := list{batch: line.Batch}
	if err != nil && line.Version == nil { // a newer format may fit nothing else
		var head struct {
			Version jsontext.Value `json:"claims_version"`
		}
		_ = json.Unmarshal(data, &head)
		line.Version = head.Version
	}
	stated, versionErr := strictjson.Integer(line.Version)
	switch {
	case versionErr == nil && stated.Cmp(big.NewInt(version)) > 0:
		return l, fmt.Errorf("it has claims_version %d and this software reads up to %d: a newer release wrote it; upgrade to read it", stated, version)
	case errors.Is(err, errTooMany):
		return l, errTooMany
	case errors.Is(err, io.ErrUnexpectedEOF):
		return l, errors.New("it ends too soon: it was cut, or a list was spread over several lines")
	case err != nil && bytes.ContainsRune(data, '\r'):
		return l, errors.New("it holds a carriage return; end lines with LF or CRLF")
	case err != nil && data[0] == '[':
		return l, errors.New("it is an array; put each list on a line of its own, as jq -c '.[]' does")
	case err != nil && data[0] == '{':
		return l, fmt.Errorf("it is not a claims list: %w", err)
	case err != nil || versionErr != nil || stated.Sign() <= 0 || line.Batch == anchor.ID{}:
		return l, errors.New("it is not a claims list, which has claims_version, batch and claims")
	}
	err = l.parseClaims(line.Claims.values)
	return l, err
}

// maxClaimBytes is far more than any claim takes, however it is spelled.
const maxClaimBytes = 1 << 20

// elements are those of an array in line. They are counted before any is parsed.
type elements struct {
	line   []byte
	values [][]byte
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (e *elements) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	start, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if start.Kind() != '[' {
		return errors.New("must be an array")
	}
	for dec.PeekKind() != ']' {
		if len(e.values) == record.MaxMembers {
			return errTooMany
		}
		value, err := dec.ReadValue()
		if err != nil {
			return err
		}
		if len(value) > maxClaimBytes {
			return fmt.Errorf("a claim is longer than the limit of %d bytes", maxClaimBytes)
		}
		end := int(dec.InputOffset())
		e.values = append(e.values, e.line[end-len(value):end])
	}
	_, err = dec.ReadToken()
	return err
}

// parseClaims shares the work among the cores, since it is most of a file's cost.
func (l *list) parseClaims(values [][]byte) error {
	l.claims = make([]anchor.Claim, len(values))
	l.ids = make([]anchor.ID, len(values))
	errs := make([]error, len(values))
	sizes := make([]int, len(values))
	workers := min(runtime.GOMAXPROCS(0), len(values))
	var wg sync.WaitGroup
	for first := range workers {
		wg.Go(func() {
			for i := first; i < len(values); i += workers {
				var canonical []byte
				l.claims[i], canonical, errs[i] = evidence.ParseMember(values[i])
				l.ids[i] = anchor.ID(digest.Sum(canonical))
				sizes[i] = len(canonical)
			}
		})
	}
	wg.Wait()

	total := 0
	for i, err := range errs {
		if err != nil {
			return fmt.Errorf("claim %d cannot be read: %w", i+1, err)
		}
		total += sizes[i]
	}
	if total > record.MaxListBytes {
		return errTooLarge
	}
	return nil
}
