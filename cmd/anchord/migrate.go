package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// migration returns two requests for one manifest: under the old construction,
// and under the new one, which supersedes it. If the first is anchored already,
// it is a harmless repeat.
func (r *requestFlags) migration(source anchor.Source) ([]request.Request, error) {
	if r.manifest == "" || r.root != "" || r.content != (contentFlags{}) {
		return nil, errors.New("--migrate-from takes a manifest and no root; to succeed an anchor by its id, use --supersedes")
	}
	next, err := r.describe()
	if err != nil {
		return nil, err
	}
	m, err := r.format.ReadFor(r.manifest, next.Passport)
	if err != nil {
		return nil, err
	}
	if next.Series == "" {
		next.Scope = cmp.Or(next.Scope, m.Scope())
	}
	old := next
	if old.Passport, err = oldPassport(r.migrateFrom); err != nil {
		return nil, fmt.Errorf("--migrate-from: %w", err)
	}
	if err := r.heed(m, reviewMigration(m, old.Passport, next.Passport)); err != nil {
		return nil, err
	}
	forOld, forNext, err := migrating(m, old.Passport, next.Passport)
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

// reviewMigration lets the root that a file states be that of either passport.
func reviewMigration(m *manifest.Manifest, old, next anchor.Passport) []manifest.Objection {
	isWrongRoot := func(o manifest.Objection) bool { return o.Severity == manifest.WrongRoot }
	objections := m.Review(next)
	if slices.ContainsFunc(m.Review(old), isWrongRoot) {
		return objections
	}
	return slices.DeleteFunc(objections, isWrongRoot)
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

// migrating returns the manifest as each passport is to see it. An AER-1
// workflow's merkle_version can name only one of the two, so the other is held
// to the steps alone. A version that names neither stays, and is refused.
func migrating(m *manifest.Manifest, old, next anchor.Passport) (forOld, forNext *manifest.Manifest, err error) {
	isAER1 := func(p anchor.Passport) bool { return strings.HasPrefix(string(p.Construction), "aer1/") }
	fitsOld, fitsNext := m.CheckConstruction(old) == nil, m.CheckConstruction(next) == nil
	if fitsOld == fitsNext || !isAER1(old) || !isAER1(next) {
		return m, m, nil
	}
	steps, err := json.Marshal(slices.Collect(m.Steps()), jsontext.PreserveRawStrings(true))
	if err != nil {
		return nil, nil, err
	}
	bare, err := manifest.Read(bytes.NewReader(steps))
	if fitsOld {
		return m, bare, err
	}
	return bare, m, err
}
