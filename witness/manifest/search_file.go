package manifest

import (
	"bytes"
	"context"
	"io"
	"reflect"
	"slices"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/tree"
)

// A HeldFile is a manifest's bytes, for when the passport is not known.
type HeldFile struct {
	options Options
	name    string
	data    []byte
}

// Hold takes in a file that is to be read with these options.
func (o Options) Hold(r io.Reader) (HeldFile, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1)) // each reading refuses what is too large
	return HeldFile{o, nameOf(r), data}, err
}

// FindPassport is [Manifest.FindPassport] for a file. The passport has a say in how
// a file is read, so this tries each reading that some passport would choose.
func (f HeldFile) FindPassport(ctx context.Context, root digest.Digest, search SearchOptions) (SearchResult, error) {
	if reflect.DeepEqual(search.Known, anchor.Passport{}) {
		if p := f.builtInThatGives(root); p != nil {
			return SearchResult{Passport: p}, nil
		}
	}
	readings, err := f.readings(search.Known)
	if err != nil {
		return SearchResult{}, err
	}
	var result SearchResult
	for _, reading := range readings {
		search.Known = reading.known
		next, err := reading.steps.FindPassport(ctx, root, search)
		next.Tried += result.Tried
		if err != nil || next.Passport != nil || next.IfReversed != nil {
			return next, err
		}
		next.Done = slices.Concat(result.Done, next.Done)
		next.Left = slices.Concat(result.Left, next.Left)
		if !f.isNamedTable() { // there, the doubts about its lines are beside the point
			next.Warnings = slices.Concat(result.Warnings, next.Warnings)
		}
		result = next
	}
	return result, nil
}

func (f HeldFile) read(p anchor.Passport) (*Manifest, error) {
	s, err := f.options.newScanner(f.name, p)
	if err != nil {
		return nil, err
	}
	return s.read(bytes.NewReader(f.data))
}

func (f HeldFile) gives(p anchor.Passport, want digest.Digest) bool {
	m, err := f.read(p)
	if err != nil {
		return false
	}
	result, err := m.Result(p)
	return err == nil && result.Fault == nil && result.Root == want
}

// builtInThatGives returns a built-in that gives the root only because its name
// chooses how the file is read, or nil.
func (f HeldFile) builtInThatGives(root digest.Digest) *anchor.Passport {
	for _, name := range []anchor.Construction{anchor.Bitcoin, anchor.SingleDigest, anchor.FolderFiles, anchor.LogLines} {
		p, _ := anchor.BuiltIn(name)
		unnamed := p
		unnamed.Construction = ""
		unnamed.RecordSchema = ""
		if f.gives(p, root) && !f.gives(unnamed, root) {
			return &p
		}
	}
	return nil
}

// A reading is a file's steps, with the rules that make the file be read so.
type reading struct {
	steps *Manifest
	known anchor.Passport
}

// readings returns at least one reading, or why the file has none.
func (f HeldFile) readings(known anchor.Passport) ([]reading, error) {
	var readings []reading
	try := func(known anchor.Passport) error {
		steps, err := f.read(known)
		if err != nil {
			return err
		}
		if steps.Len() == 0 {
			return errNoSample
		}
		readings = append(readings, reading{steps, known})
		return nil
	}
	raw := known
	raw.LeafRule = anchor.Raw
	if f.isNamedTable() && f.options == (Options{}) && known.LeafRule == "" {
		_ = try(raw) // a table's lines may be leaves as they stand
	}
	err := try(known)
	mayBeDump := (known.LeafRule == "" || known.LeafRule == anchor.Raw) && (known.OddNode == "" || known.OddNode == tree.Heap)
	if len(readings) == 0 && mayBeDump {
		raw.OddNode = tree.Heap
		_ = try(raw) // if this fails too, the first error is the plainer one
	}
	if len(readings) == 0 {
		return nil, err
	}
	if !f.isNamedTable() && f.options == (Options{}) && known.LeafRule == "" && readings[0].steps.file.format == Lines {
		readings = append(readings, f.asTable(known)...)
	}
	return readings, nil
}

func (f HeldFile) isNamedTable() bool { return layout{name: f.name}.isNamedTable() }

// asTable returns a reading of text that has a header and columns, whatever its name.
// A leaf rule that names one of those would have it read so.
func (f HeldFile) asTable(known anchor.Passport) []reading {
	f.options.Format = CSV
	steps, err := f.read(known)
	if err != nil || steps.Len() == 0 || len(steps.steps[0].leafMembers()) < 2 {
		return nil
	}
	return []reading{{steps, known}}
}
