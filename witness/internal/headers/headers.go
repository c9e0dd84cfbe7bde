// Package headers gets Bitcoin block headers from the source that an auditor named.
// That source is trusted for which block is at each height. No error repeats a server's
// words or more of its URL than the host, since errors go into reports.
package headers

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

const requestsAtOnce = 4

// These concern one height. After any other error, the source is asked nothing more.
var (
	errNoBlock = errors.New("it has no block at that height")
	errDamaged = errors.New("the header is damaged")
)

// A Source remembers its answers, and is safe for concurrent use. A nil one has none.
type Source struct {
	name   string
	header func(ctx context.Context, height uint32) (evidence.Header, error)

	mu      sync.Mutex
	known   evidence.Headers
	failure error
}

// Open returns nil if no source is named. It makes no request, so only a file can give
// an error. The timeout bounds each request.
func Open(named policy.HeaderSource, timeout time.Duration) (*Source, error) {
	s := &Source{name: named.String(), known: evidence.Headers{}}
	switch named.Kind() {
	case policy.BitcoinRPC:
		s.header = newServer(named, timeout).headerByRPC
	case policy.Esplora:
		s.header = newServer(named, timeout).headerByEsplora
	case policy.BitcoinHeaders:
		var err error
		if s.header, err = openFile(named.Secret()); err != nil {
			return nil, fmt.Errorf("the file of Bitcoin headers: %w", err)
		}
	default:
		return nil, nil
	}
	return s, nil
}

// Fill asks about each height that the evidence lacks, and reports whether there was any.
// What the source does is never an error: it is in the evidence.
func (s *Source) Fill(ctx context.Context, into evidence.Headers, heights []uint32) (added bool) {
	var missing []uint32
	for _, height := range heights {
		if _, known := into[height]; !known && s != nil {
			into[height] = evidence.HeaderAnswer{Gap: evidence.ErrNotAsked}
			missing = append(missing, height)
		}
	}
	answers := make([]evidence.HeaderAnswer, len(missing))
	var requests errgroup.Group
	requests.SetLimit(requestsAtOnce)
	for i, height := range missing {
		requests.Go(func() error {
			answers[i] = s.answer(ctx, height)
			return nil
		})
	}
	_ = requests.Wait() // none fails
	for i, height := range missing {
		into[height] = answers[i]
	}
	return len(missing) > 0
}

func (s *Source) answer(ctx context.Context, height uint32) evidence.HeaderAnswer {
	if answer, known := s.recall(height); known {
		return answer
	}
	header, err := s.header(ctx, height)
	answer := evidence.HeaderAnswer{Header: header}
	if err != nil {
		answer.Gap = fmt.Errorf("%s: %w", s.name, err)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.known[height] = answer
	if err != nil && !errors.Is(err, errNoBlock) && !errors.Is(err, errDamaged) {
		s.failure = answer.Gap
	}
	return answer
}

func (s *Source) recall(height uint32) (answer evidence.HeaderAnswer, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if answer, known := s.known[height]; known {
		return answer, true
	}
	return evidence.HeaderAnswer{Gap: s.failure}, s.failure != nil
}

func parseHeader(hexText string) (header evidence.Header, err error) {
	data, err := hex.DecodeString(hexText)
	if err != nil || len(data) != len(header) {
		return header, fmt.Errorf("a header is %d hex digits", 2*len(header))
	}
	return evidence.Header(data), nil
}
