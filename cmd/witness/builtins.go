package main

import (
	"bytes"
	"io"
	"slices"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A fit is a built-in construction, with the file as that reads it.
type fit struct {
	passport   anchor.Passport
	steps      *manifest.Manifest
	objections []manifest.Objection
}

// A heldFile can be read once for each construction, even if it came through a pipe.
type heldFile struct {
	*bytes.Reader
	name string
}

func (f heldFile) Name() string { return f.name }

// fittingBuiltIns returns the constructions under which the file gives a root.
func fittingBuiltIns(name string, flags cli.ManifestFlags) ([]fit, error) {
	return cli.Read(name, func(r io.Reader) (fits []fit, err error) {
		var data []byte
		if flags.Format == manifest.Log { // its bytes are not decoded
			data, err = io.ReadAll(io.LimitReader(r, manifest.MaxBytes+1))
		} else {
			data, err = text.Read(r, manifest.MaxBytes)
		}
		if err != nil {
			return nil, err
		}
		for _, construction := range anchor.BuiltIns() {
			p, _ := anchor.BuiltIn(construction)
			m, err := flags.Read(heldFile{bytes.NewReader(data), name}, p)
			if err != nil || !givesRoot(m, p) {
				continue
			}
			objections := m.Review(p)
			if !slices.ContainsFunc(objections, hasSeverity(manifest.NotLeaves)) {
				fits = append(fits, fit{p, m, objections})
			}
		}
		if len(fits) == 0 {
			_, err = flags.Read(heldFile{bytes.NewReader(data), name}, anchor.Passport{})
		}
		return fits, err
	})
}

// Finished leaves fit no leaf rule but "raw" unless they have its form.
func givesRoot(m *manifest.Manifest, p anchor.Passport) bool {
	result, err := m.Result(p)
	return err == nil && (result.Fault == nil || m.ShowsLeafRule(p) && p.LeafCount == 0)
}

func hasSeverity(severity manifest.Severity) func(manifest.Objection) bool {
	return func(o manifest.Objection) bool { return o.Severity == severity }
}
