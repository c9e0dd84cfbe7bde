package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/abi"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Options say how a file's bytes become steps. With none set, the passport, the
// file's extension and its text choose the format.
type Options struct {
	Format Format
	// Steps points to the list within a JSON file, as "/result/entries" does.
	Steps jsontext.Pointer
	// LeafTypes, such as "address,uint256", makes each step a row of values. Its
	// leaf is their ABI encoding, in hex.
	LeafTypes string
}

// Validate reports whether any file could be read with these options.
func (o Options) Validate() error {
	_, err := o.newScanner("", anchor.Passport{})
	return err
}

// flags returns the options as a command line has them, each after a space.
func (o Options) flags() (flags string) {
	if o.Format != Detect {
		flags += " --manifest-format " + string(o.Format)
	}
	if o.Steps != "" {
		flags += " --steps " + shellWord(string(o.Steps))
	}
	if o.LeafTypes != "" {
		flags += " --leaf-types " + shellWord(o.LeafTypes)
	}
	return flags
}

func (o Options) newScanner(name string, p anchor.Passport) (*scanner, error) {
	file := layout{name: name, flags: o.flags(), forced: o.Format.isGeneral()}
	if o.Steps == "" {
		o.Format = o.Format.For(p)
	}
	s := &scanner{Options: o, passport: p, file: file}
	_, known := readers[o.Format]
	takesHex := p.LeafRule == anchor.Raw && (p.Encoding == anchor.Hex || p.Encoding == "")
	switch {
	case !known && o.Format != Detect && o.Format != Log:
		return nil, fmt.Errorf("unknown manifest format %s; %s", text.Quote(string(o.Format)), text.Suggest(string(o.Format), formats))
	case !o.Steps.IsValid():
		return nil, fmt.Errorf(`--steps: %s is not a JSON pointer such as "/result/entries"`, text.Quote(string(o.Steps)))
	case o.Steps != "" && o.Format != Detect && !o.Format.isDocument():
		return nil, fmt.Errorf("--steps points into one JSON value, and this file is read as %q", o.Format)
	case o.LeafTypes == "":
		return s, nil
	case o.Format == Log || p.LeafRule != "" && !takesHex:
		return nil, errors.New("--leaf-types makes raw leaves in hex, so it needs rules that take those, such as openzeppelin/standard")
	}
	var err error
	s.types, err = abi.ParseTypes(o.LeafTypes)
	if err != nil {
		return nil, fmt.Errorf("--leaf-types: %w", err)
	}
	return s, nil
}

// Read reads a manifest of at most [MaxBytes] as the passport is to see it. The
// passport may be zero, if it is not known. Call [Manifest.Review] before signing
// the steps' root.
func (o Options) Read(r io.Reader, p anchor.Passport) (*Manifest, error) {
	s, err := o.newScanner(nameOf(r), p)
	if err != nil {
		return nil, err
	}
	return s.read(r)
}

// ReadFor is [Options.Read] with no option but the format.
func ReadFor(r io.Reader, format Format, p anchor.Passport) (*Manifest, error) {
	return Options{Format: format}.Read(r, p)
}

// A scanner is one reading of one file.
type scanner struct {
	Options
	passport anchor.Passport
	// plain keeps to the formats that the text alone tells.
	plain bool
	// types are those of LeafTypes, or those that the file names.
	types abi.Types

	visit visitor
	rows  rowEncoder
	file  layout
}

func newPlainScanner(name string, format Format) *scanner {
	return &scanner{Options: Options{Format: format}, plain: true, file: layout{name: name, forced: format != Detect}}
}

// read keeps every step. It puts a folder's list in the spelling and order of its leaves.
func (s *scanner) read(r io.Reader) (*Manifest, error) {
	if s.Format == Log {
		m, err := readLog(r)
		if err == nil {
			m.file = s.file
			m.file.format = Log
		}
		return m, err
	}
	data, err := text.Read(r, MaxBytes)
	if err != nil {
		return nil, err
	}
	m, err := s.collect(data)
	if err != nil {
		return nil, err
	}
	if s.passport.Name() == anchor.FolderFiles {
		if err := m.checkPathEnds(); err != nil {
			return nil, err
		}
	}
	return m.under(s.passport)
}

func (s *scanner) collect(data []byte) (*Manifest, error) {
	m := &Manifest{}
	err := s.scan(bufio.NewReaderSize(bytes.NewReader(data), min(len(data)+1, lookAhead)), func(next step) error {
		m.steps = append(m.steps, step{bytes.Clone(next.data), next.form})
		return nil
	})
	if err != nil {
		return nil, err
	}
	m.header = s.file.header
	m.file = s.file
	return m, nil
}

// emit hands on a step that a reader has found.
func (s *scanner) emit(next step) error {
	if s.types == nil {
		return s.visit(next)
	}
	leaf, err := s.rows.encode(s.types, next)
	if err != nil {
		return err
	}
	return s.visit(leaf)
}
