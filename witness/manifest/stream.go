package manifest

import (
	"cmp"
	"errors"
	"io"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// ReadRoot is [ReadAs] and then [Manifest.Result]. Where the passport demands
// only a root and a count, it keeps no step, and the manifest may be any size.
func ReadRoot(r io.Reader, format Format, p anchor.Passport) (Result, error) {
	s := newPlainScanner(nameOf(r), format.For(p))
	s.passport = p
	result, _, err := s.readRoot(r)
	return result, err
}

// ReadRoot is [Options.Read], [Manifest.Result] and [Manifest.Review], for a manifest
// of any size where [ReadRoot] takes one. Objections may come with an error, and explain it.
func (o Options) ReadRoot(r io.Reader, p anchor.Passport) (Result, []Objection, error) {
	s, err := o.newScanner(nameOf(r), p)
	if err != nil {
		return Result{}, nil, err
	}
	return s.readRoot(r)
}

func (s *scanner) readRoot(r io.Reader) (Result, []Objection, error) {
	p := s.passport
	f, err := newFold(p)
	if err != nil {
		return Result{}, nil, err
	}
	if s.Format == Log && p.Name() == anchor.LogLines && p.ManifestDigest == nil {
		log, err := linelog.Scan(r)
		return Result{Root: log.Root, Fault: checkCount(log.Lines, p)}, nil, err
	}
	if f.tree == nil || isAER1Tree(p) || p.ManifestDigest != nil || s.Format == Log || p.Name() != p.Construction {
		return s.resultOf(s.read(r))
	}
	buffered, err := text.NewReader(r, lookAhead, MaxBytes)
	if err != nil {
		return Result{}, nil, err
	}
	// A small file is kept, so that a review can try other rules on it.
	if whole, err := buffered.Peek(lookAhead); errors.Is(err, io.EOF) && !s.plain {
		return s.resultOf(s.collect(whole))
	} else if err != nil && !errors.Is(err, io.EOF) {
		return Result{}, nil, err
	}

	sample := newSample(p, &s.file)
	parallel := f.inParallel()
	err = s.scan(buffered, func(next step) error {
		sample.add(next)
		return parallel.visit(next)
	})
	objections := sample.objections()
	if err := cmp.Or(parallel.wait(), err); err != nil {
		return Result{}, objections, err
	}
	root, err := f.root()
	if err != nil {
		return Result{}, objections, err
	}
	noDiagnosis := func(digest.Digest) string { return "other rules are not tried on a file that is read as a stream" }
	objections = gravestFirst(append(objections, sample.otherRoots(root, noDiagnosis)...))
	return Result{Root: root, Fault: checkCount(f.count, p)}, objections, nil
}

func (s *scanner) resultOf(m *Manifest, readErr error) (Result, []Objection, error) {
	if readErr != nil {
		return Result{}, nil, readErr
	}
	result, err := m.Result(s.passport)
	if s.plain {
		return result, nil, err
	}
	return result, m.Review(s.passport), err
}
