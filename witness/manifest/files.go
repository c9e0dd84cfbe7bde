package manifest

import (
	"bytes"
	"errors"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/folder"
)

// OfFolder returns a folder's list as the steps of files/sha256-v1.
func OfFolder(list folder.List) *Manifest {
	m := &Manifest{steps: make([]step, len(list)), listsFolder: true}
	for i, f := range list {
		m.steps[i] = step{data: []byte(f.Leaf())}
	}
	return m
}

// Files reads the steps as the lines of a SHA256SUMS file, in any order.
func (m *Manifest) Files() (folder.List, error) {
	if m.scanned != nil {
		return nil, errNotKept
	}
	var files []folder.File
	for i, s := range m.steps {
		if bytes.HasPrefix(s.data, []byte("#")) {
			continue
		}
		f, err := folder.ParseLine(string(s.data))
		if err != nil {
			return nil, &StepError{Step: uint64(i + 1), Err: err}
		}
		files = append(files, f)
	}
	if len(files) == 0 {
		return nil, errors.New("it lists no file")
	}
	return folder.NewList(files)
}

// checkPathEnds refuses space that an editor may have left, and that would change the root.
func (m *Manifest) checkPathEnds() error {
	for i, s := range m.steps {
		endsInSpace := len(bytes.TrimRight(s.data, " \t")) < len(s.data)
		if endsInSpace && !bytes.HasPrefix(s.data, []byte(`\`)) && !bytes.HasPrefix(s.data, []byte("#")) {
			err := errors.New("it ends in a space; remove that, or if it is part of the name, start the line with a backslash")
			return &StepError{Step: uint64(i + 1), Err: err}
		}
	}
	return nil
}

// under returns the steps that the passport's tree is built of. Those of a folder
// have one spelling and one order, and a SHA256SUMS file may have others.
func (m *Manifest) under(p anchor.Passport) (*Manifest, error) {
	if m.listsFolder || p.Name() != anchor.FolderFiles {
		return m, nil
	}
	list, err := m.Files()
	if err != nil {
		return nil, err
	}
	return OfFolder(list), nil
}
