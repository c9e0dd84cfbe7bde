package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// migration returns two requests for one manifest: under the old construction,
// and under the new one, which supersedes it. If the first is anchored already,
// it is a harmless repeat.
func (r requestFlags) migration(source anchor.Source) ([]request.Request, error) {
	if r.manifest == "" || r.root != "" {
		return nil, errors.New("--migrate-from takes a manifest and no root; to succeed an anchor by its id, use --supersedes")
	}
	next, err := r.describe()
	if err != nil {
		return nil, err
	}
	old := next
	if old.Passport, err = oldPassport(r.migrateFrom); err != nil {
		return nil, fmt.Errorf("--migrate-from: %w", err)
	}
	forOld, forNext, err := r.migrating(old.Passport, next.Passport)
	if err != nil {
		return nil, err
	}
	if old, err = r.fromManifest(old, forOld); err != nil {
		return nil, err
	}
	if next, err = r.fromManifest(next, forNext); err != nil {
		return nil, err
	}
	id, err := old.Claim(source).ID()
	if same, _ := next.Claim(source).ID(); err == nil && same == id {
		err = errors.New("--migrate-from names the construction that is migrated to")
	}
	next.Supersedes = &id
	return []request.Request{old, next}, err
}

// oldPassport reads a passport file if there is one by that name.
func oldPassport(name string) (anchor.Passport, error) {
	if info, err := os.Stat(name); err != nil || info.IsDir() {
		return anchor.BuiltIn(anchor.Construction(name))
	}
	data, err := text.ReadFile(name, 64<<10)
	if err != nil {
		return anchor.Passport{}, err
	}
	return anchor.ParsePassport(data)
}

// migrating returns the manifest as each passport is to see it. A merkle_version
// can name only one of the two, so it is set aside for the other; one that names
// neither stays, and is refused.
func (r requestFlags) migrating(old, next anchor.Passport) (forOld, forNext *manifest.Manifest, err error) {
	var data []byte
	m, err := cli.Read(r.manifest, func(f io.Reader) (*manifest.Manifest, error) {
		if data, err = text.Read(f, manifest.MaxBytes); err != nil {
			return nil, err
		}
		return manifest.Read(bytes.NewReader(data))
	})
	if err != nil {
		return nil, nil, err
	}
	fitsOld, fitsNext := m.CheckConstruction(old) == nil, m.CheckConstruction(next) == nil
	var members map[string]jsontext.Value
	if fitsOld == fitsNext || json.Unmarshal(data, &members) != nil || members["merkle_version"] == nil {
		return m, m, nil
	}
	delete(members, "merkle_version")
	if data, err = json.Marshal(members, jsontext.PreserveRawStrings(true)); err != nil {
		return nil, nil, err
	}
	bare, err := manifest.Read(bytes.NewReader(data))
	if fitsOld {
		return m, bare, err
	}
	return bare, m, err
}
