// Package vectors makes and checks frozen test vectors, so that every
// implementation of the passport can be held to one file. The format is
// specified in docs/passport.md.
package vectors

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const version = 1

// A File is a set of vectors.
type File struct {
	Version int `json:"vectors_version"`
	// Source is the source of each vector's claim.
	Source  anchor.Source `json:"source"`
	Vectors []Vector      `json:"vectors"`
}

// A Vector is a manifest and each stage on the way to its anchor id.
type Vector struct {
	// Passport is there unless Construction says all of it.
	Construction anchor.Construction `json:"construction,omitzero"`
	Passport     jsontext.Value      `json:"passport,omitzero"`
	Scope        string              `json:"scope,omitzero"`
	Manifest     *manifest.Manifest  `json:"manifest"`
	manifest.Workings
	// Claim is the claim's canonical form, with the count of steps signed.
	Claim    string    `json:"claim"`
	AnchorID anchor.ID `json:"anchor_id"`
}

// New returns an empty file.
func New() *File { return &File{Version: version, Source: "example"} }

// Read reads a file that has at least one vector.
func Read(r io.Reader) (*File, error) {
	data, err := text.Read(r, manifest.MaxBytes)
	if err != nil {
		return nil, err
	}
	f := &File{}
	if err := strictjson.Unmarshal(data, "vector file", "vectors_version", version, f); err != nil {
		return nil, err
	}
	if len(f.Vectors) == 0 {
		return nil, errors.New("it holds no vector")
	}
	return f, f.Source.Validate()
}

// Add appends the vector of a manifest under a passport.
func (f *File) Add(m *manifest.Manifest, p anchor.Passport) (err error) {
	v := Vector{Construction: p.Construction, Scope: m.Scope(), Manifest: m}
	if builtIn, _ := anchor.BuiltIn(p.Construction); !reflect.DeepEqual(p, builtIn) {
		v.Passport, err = json.Marshal(p)
	}
	if err = cmp.Or(err, f.compute(&v)); err == nil {
		f.Vectors = append(f.Vectors, v)
	}
	return err
}

// compute fills in a vector's results from its inputs.
func (f *File) compute(v *Vector) error {
	p, err := anchor.BuiltIn(v.Construction)
	if v.Passport != nil {
		p, err = anchor.ParsePassport(v.Passport)
	}
	if err != nil {
		return err
	}
	if v.Manifest == nil {
		return errors.New("it has no manifest")
	}
	if v.Workings, err = v.Manifest.Explain(p); err != nil {
		return err
	}
	if err := cmp.Or(v.Manifest.CheckConstruction(p), v.Manifest.CheckBinding(p)); err != nil {
		return err
	}
	p.LeafCount = v.Manifest.Len()
	claim := anchor.Claim{Source: f.Source, Root: v.Root, Passport: p, Scope: v.Scope}
	canonical, err := claim.Canonical()
	v.Claim, v.AnchorID = string(canonical), anchor.ID(digest.Sum(canonical))
	return cmp.Or(err, claim.Validate())
}

// Check recomputes a vector, and names the first stage that differs.
func (f *File) Check(stated Vector) error {
	ours := stated
	if err := f.compute(&ours); err != nil {
		return err
	}
	err := cmp.Or(
		compare("leaf_bytes", hexes(stated.LeafBytes), hexes(ours.LeafBytes)),
		compare("leaf_hashes", stated.LeafHashes, ours.LeafHashes),
		same("the number of levels", len(stated.Levels), len(ours.Levels)),
	)
	for i := 0; i < len(ours.Levels) && err == nil; i++ {
		err = compare(fmt.Sprintf("levels[%d]", i), stated.Levels[i], ours.Levels[i])
	}
	return cmp.Or(err, same("root", stated.Root, ours.Root), same("claim", stated.Claim, ours.Claim), same("anchor_id", stated.AnchorID, ours.AnchorID))
}

func hexes(leaves []manifest.HexBytes) (texts []string) {
	for _, leaf := range leaves {
		texts = append(texts, hex.EncodeToString(leaf))
	}
	return texts
}

func compare[T comparable](name string, stated, ours []T) error {
	err := same("the length of "+name, len(stated), len(ours))
	for i := 0; i < len(ours) && err == nil; i++ {
		err = same(fmt.Sprintf("%s[%d]", name, i), stated[i], ours[i])
	}
	return err
}

func same[T comparable](name string, stated, ours T) error {
	if stated != ours {
		return fmt.Errorf("%s is %v in the file, and %v by our computation", name, stated, ours)
	}
	return nil
}
