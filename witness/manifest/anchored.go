package manifest

import (
	"cmp"
	"io"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Readings are the ways in which a file may have been taken when its root was
// anchored. A CSV file, for one, may have been read by its header or as plain lines.
type Readings struct {
	// usual and err are what [Options.Read] gives.
	usual *Manifest
	err   error
	// plain is what [Read] gives, where that differs.
	plain *Manifest
}

// ReadAnchored is [Options.Read] for a file whose root may be anchored already.
func (o Options) ReadAnchored(r io.Reader, p anchor.Passport) Readings {
	s, err := o.newScanner(nameOf(r), p)
	if err != nil {
		return Readings{err: err}
	}
	if o != (Options{}) || p.Name() != p.Construction {
		m, err := s.read(r)
		return Readings{usual: m, err: err}
	}
	data, err := text.Read(r, MaxBytes)
	if err != nil {
		return Readings{err: err}
	}
	var readings Readings
	readings.usual, readings.err = s.collect(data)
	if !s.file.format.isGeneral() {
		readings.plain, _ = newPlainScanner(nameOf(r), Detect).collect(data) // if it fails, no anchor was made so
	}
	return readings
}

// For returns the reading that gives the claim's root, or else the usual one. The
// claim may be nil, if none was found.
func (r Readings) For(claim *anchor.Claim) (*Manifest, error) {
	switch {
	case r.plain == nil, r.usual != nil && (claim == nil || r.usual.givesRootOf(claim)):
		return r.usual, r.err
	case claim == nil || r.plain.givesRootOf(claim):
		return r.plain, nil
	default:
		return r.usual, r.err
	}
}

func (m *Manifest) givesRootOf(claim *anchor.Claim) bool {
	root, err := m.Prefix(cmp.Or(claim.Passport.LeafCount, m.Len())).Root(claim.Passport)
	return err == nil && root == claim.Root
}
