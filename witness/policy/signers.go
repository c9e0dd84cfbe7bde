package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

// A signerTable is one [[signers]] table as it is written.
type signerTable struct {
	Key       string   `toml:"key"`
	NotBefore scalar   `toml:"not_before"`
	NotAfter  scalar   `toml:"not_after"`
	Operator  string   `toml:"operator"`
	Sources   []string `toml:"sources"`
}

func (f file) signers(p *Policy) error {
	if len(f.Signers) == 0 {
		return errors.New("it names no signer; add one under [[signers]]")
	}
	for i, table := range f.Signers {
		s, err := table.read()
		if err != nil {
			return fmt.Errorf("signers[%d].%w", i+1, err)
		}
		first := slices.IndexFunc(p.Signers, func(other Signer) bool { return other.Key == s.Key })
		if first >= 0 && !SameOperator(p.Signers[first].Operator, s.Operator) {
			return fmt.Errorf("signers[%d].operator: signers[%d] gives the same key to another operator", i+1, first+1)
		}
		p.Signers = append(p.Signers, s)
	}
	return nil
}

// read returns an error that starts with the name of the key at fault.
func (t signerTable) read() (s Signer, err error) {
	s.Operator = t.Operator
	if s.Key, err = relay.ParsePublicKey(t.Key); err != nil {
		return s, fmt.Errorf("key: %w", err)
	}
	if t.NotBefore != nil {
		if s.NotBefore, err = ParseTime(spelling(t.NotBefore)); err != nil {
			return s, fmt.Errorf("not_before: %w", err)
		}
	}
	if t.NotAfter != nil {
		if s.NotAfter, err = ParseEnd(spelling(t.NotAfter)); err != nil {
			return s, fmt.Errorf("not_after: %w", err)
		}
		if s.NotAfter.IsZero() || s.NotAfter.Before(s.NotBefore) {
			return s, errors.New("not_after: is earlier than not_before")
		}
	}
	if t.Sources != nil {
		if s.Sources, err = readSources(t.Sources); err != nil {
			return s, fmt.Errorf("sources: %w", err)
		}
	}
	return s, nil
}

func readSources(names []string) (*[]anchor.Source, error) {
	// An empty list could mean "none" as well as "any".
	if len(names) == 0 {
		return nil, errors.New("is empty; leave it out to trust the key for any source")
	}
	var sources []anchor.Source
	for _, name := range names {
		source := anchor.Source(strings.TrimSpace(name))
		if err := source.Validate(); err != nil {
			return nil, err
		}
		sources = append(sources, source)
	}
	return &sources, nil
}
