package anchor

import (
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	// maxLeafCount is the largest integer that RFC 8785 writes exactly.
	maxLeafCount  = 1<<53 - 1
	maxProvenance = 16
)

// validate requires the form that ParsePassport returns.
func (p Passport) validate() error {
	normal, err := p.normalForm()
	if err != nil {
		return err
	}
	if len(p.Provenance) == 0 {
		p.Provenance = nil // an empty list is signed as no list
	}
	if !reflect.DeepEqual(p, normal) {
		return errors.New("does not spell out every rule in its normal form")
	}
	return nil
}

// normalForm puts p's fields through the steps that ParsePassport puts a JSON
// object's members through.
func (p Passport) normalForm() (Passport, error) {
	if err := checkSchemaVersion(big.NewInt(int64(p.SchemaVersion))); err != nil {
		return Passport{}, strictjson.In("schema_version", err)
	}
	normal, builtIn, err := basePassport(string(p.Construction))
	if err != nil {
		return Passport{}, err
	}
	const present = true // a Passport is written with every rule, even an empty one
	for _, r := range rules {
		if err := normal.setRule(r, *r.field(&p), present, builtIn); err != nil {
			return Passport{}, err
		}
	}
	if err := normal.setSchema(p.SchemaVersion); err != nil {
		return Passport{}, err
	}
	if p.LeafCount != 0 {
		if err := normal.setLeafCount(new(big.Int).SetUint64(p.LeafCount)); err != nil {
			return Passport{}, err
		}
	}
	normal.ManifestDigest = p.ManifestDigest
	for _, s := range statements {
		if err := normal.setStatement(s, *s.field(&p)); err != nil {
			return Passport{}, err
		}
	}
	if err := normal.setProvenance(p.Provenance); err != nil {
		return Passport{}, err
	}
	return normal, nil
}

// basePassport returns the passport on which the stated rules are laid.
func basePassport(construction string) (p Passport, builtIn bool, err error) {
	name := strings.TrimSpace(construction)
	if name == "" || isOwn(name) {
		p = defaults
		p.Construction = Construction(name)
		return p, false, strictjson.In("construction", checkText(name, maxStatement))
	}
	p, err = BuiltIn(Construction(name))
	p.NodeEncoding = defaults.NodeEncoding // until setSchema
	return p, true, strictjson.In("construction", err)
}

// setRule lays one rule on a base passport. An empty value leaves the base's,
// unless it is a prefix that is present.
func (p *Passport) setRule(r rule, value string, present, builtIn bool) error {
	if stated := value != "" || r.isPrefix && present; !stated {
		if r.required && !builtIn {
			return errMissing(r.name)
		}
		return nil
	}
	value, err := r.read(value)
	if err != nil {
		return strictjson.In(r.name, err)
	}
	field := r.field(p)
	// RFC 6962 defines a tree and leaves the leaves to its user.
	free := p.Name() == RFC6962 && (r.name == "leaf_rule" || r.name == "encoding")
	if builtIn && !free && value != *field {
		return fmt.Errorf("%s: %s contradicts construction %q, which has %q", r.name, text.Quote(value), p.Name(), *field)
	}
	*field = value
	return nil
}

func errMissing(name string) error {
	return fmt.Errorf("%s: missing; state it, or name a built-in construction", name)
}

func (p *Passport) setLeafCount(n *big.Int) error {
	switch {
	case n.Sign() <= 0 || !n.IsUint64() || n.Uint64() > maxLeafCount:
		return fmt.Errorf("leaf_count: %d is not between 1 and %d", n, uint64(maxLeafCount))
	case p.LeafCount != 0 && p.LeafCount != n.Uint64():
		return fmt.Errorf("leaf_count: %d contradicts construction %q, which has %d", n, p.Construction, p.LeafCount)
	}
	p.LeafCount = n.Uint64()
	return nil
}

// A statement is one of the passport's members that hold free text.
type statement struct {
	name  string
	field func(*Passport) *string
}

var statements = []statement{
	{"record_schema", func(p *Passport) *string { return &p.RecordSchema }},
	{"output_bytes", func(p *Passport) *string { return &p.OutputBytes }},
	{"test_vector", func(p *Passport) *string { return &p.TestVector }},
}

func (p *Passport) setStatement(s statement, value string) error {
	if err := checkText(value, maxStatement); err != nil {
		return strictjson.In(s.name, err)
	}
	field := s.field(p)
	if *field == "" {
		*field = value
	} else if value != "" && value != *field { // the construction's name has set it
		return fmt.Errorf("%s: %s contradicts construction %q, which is signed there", s.name, text.Quote(value), p.Name())
	}
	return nil
}

// setProvenance keeps a sorted copy of the classes, without repeats.
func (p *Passport) setProvenance(classes []string) error {
	for i, class := range classes {
		if class == "" {
			return inClass(i, errors.New("is empty"))
		}
		if err := checkText(class, maxStatement); err != nil {
			return inClass(i, err)
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(classes)))
	if len(distinct) > maxProvenance {
		return fmt.Errorf("provenance: has %d classes; the limit is %d", len(distinct), maxProvenance)
	}
	p.Provenance = distinct
	return nil
}

func inClass(i int, err error) error { return strictjson.In(fmt.Sprintf("provenance[%d]", i), err) }
