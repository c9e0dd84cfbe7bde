package anchor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

const (
	// maxLeafCount is the largest integer that RFC 8785 writes exactly.
	maxLeafCount  = 1<<53 - 1
	maxProvenance = 16
)

var passportMembers = func() []string {
	names := []string{"schema_version"}
	for _, r := range rules {
		names = append(names, r.name)
	}
	return append(names, "construction", "leaf_count", "manifest_digest", "record_schema", "output_bytes", "test_vector", "provenance")
}()

// ParsePassport reads a passport as a producer may write it, with rules left
// to a built-in or to the defaults and in any ordinary spelling, and returns
// it as it is signed. Its errors name the member and the cause.
func ParsePassport(data []byte) (Passport, error) {
	o, err := strictjson.ReadDocument(data)
	if err != nil {
		return Passport{}, err
	}
	// A newer schema may have other members, so its version is the better error.
	if err := readSchemaVersion(o); err != nil {
		return Passport{}, strictjson.In("schema_version", err)
	}
	if err := o.Only(passportMembers...); err != nil {
		return Passport{}, err
	}
	p, builtIn, err := readConstruction(o)
	if err != nil {
		return Passport{}, err
	}
	if !builtIn && !o.Has("schema_version") {
		return Passport{}, errMissing("schema_version")
	}
	for _, r := range rules {
		if err := p.readRule(r, o, builtIn); err != nil {
			return Passport{}, err
		}
	}
	for _, read := range []func(strictjson.Object) error{p.readLeafCount, p.readManifestDigest, p.readStatements, p.readProvenance} {
		if err := read(o); err != nil {
			return Passport{}, err
		}
	}
	return p, nil
}

func errMissing(name string) error {
	return fmt.Errorf("%s: missing; state it, or name a built-in construction", name)
}

func readSchemaVersion(o strictjson.Object) error {
	if !o.Has("schema_version") {
		return nil
	}
	v, err := strictjson.Integer(o["schema_version"])
	if err == nil && (!v.IsInt64() || v.Int64() != SchemaVersion) {
		return fmt.Errorf("version %d is not supported; this software knows version %d", v, SchemaVersion)
	}
	return err
}

// readConstruction returns the passport on which the stated rules are laid.
func readConstruction(o strictjson.Object) (p Passport, builtIn bool, err error) {
	name, err := o.Text("construction")
	if err != nil {
		return p, false, err
	}
	if name = strings.TrimSpace(name); name == "" || isOwn(name) {
		p = defaults
		p.Construction = Construction(name)
		return p, false, strictjson.In("construction", checkText(name, maxStatement))
	}
	p, err = BuiltIn(Construction(name))
	return p, true, strictjson.In("construction", err)
}

func (p *Passport) readRule(r rule, o strictjson.Object, builtIn bool) error {
	field := r.field(p)
	value, err := o.Text(r.name)
	if err != nil {
		return err
	}
	if stated := value != "" || r.isPrefix && o[r.name].Kind() == '"'; !stated {
		if r.required && !builtIn {
			return errMissing(r.name)
		}
		return nil
	}
	if value, err = r.read(value); err != nil {
		return strictjson.In(r.name, err)
	}
	// RFC 6962 defines a tree and leaves the leaves to its user.
	free := p.Construction == RFC6962 && (r.name == "leaf_rule" || r.name == "encoding")
	if builtIn && !free && value != *field {
		return fmt.Errorf("%s: %s contradicts construction %q, which has %q", r.name, text.Quote(value), p.Construction, *field)
	}
	*field = value
	return nil
}

func (p *Passport) readLeafCount(o strictjson.Object) error {
	if !o.Has("leaf_count") {
		return nil
	}
	n, err := strictjson.Integer(o["leaf_count"])
	switch {
	case err != nil:
		return strictjson.In("leaf_count", err)
	case n.Sign() <= 0 || !n.IsUint64() || n.Uint64() > maxLeafCount:
		return fmt.Errorf("leaf_count: %d is not between 1 and %d", n, uint64(maxLeafCount))
	case p.LeafCount != 0 && p.LeafCount != n.Uint64():
		return fmt.Errorf("leaf_count: %d contradicts construction %q, which has %d", n, p.Construction, p.LeafCount)
	}
	p.LeafCount = n.Uint64()
	return nil
}

func (p *Passport) readManifestDigest(o strictjson.Object) error {
	s, err := o.Text("manifest_digest")
	if s == "" {
		return err
	}
	d, err := digest.Parse(s)
	p.ManifestDigest = &d
	return strictjson.In("manifest_digest", err)
}

func (p *Passport) readStatements(o strictjson.Object) (err error) {
	for _, s := range []struct {
		name  string
		field *string
	}{{"record_schema", &p.RecordSchema}, {"output_bytes", &p.OutputBytes}, {"test_vector", &p.TestVector}} {
		if *s.field, err = o.Text(s.name); err != nil {
			return err
		}
		if err := checkText(*s.field, maxStatement); err != nil {
			return strictjson.In(s.name, err)
		}
	}
	return nil
}

func (p *Passport) readProvenance(o strictjson.Object) error {
	if !o.Has("provenance") {
		return nil
	}
	elements, err := strictjson.Split(o["provenance"])
	if err != nil {
		return strictjson.In("provenance", err)
	}
	for i, element := range elements {
		class, err := strictjson.String(element)
		if err == nil && class == "" {
			err = errors.New("is empty")
		} else if err == nil {
			err = checkText(class, maxStatement)
		}
		if err != nil {
			return strictjson.In(fmt.Sprintf("provenance[%d]", i), err)
		}
		p.Provenance = append(p.Provenance, class)
	}
	slices.Sort(p.Provenance)
	if p.Provenance = slices.Compact(p.Provenance); len(p.Provenance) > maxProvenance {
		return fmt.Errorf("provenance: has %d classes; the limit is %d", len(p.Provenance), maxProvenance)
	}
	return nil
}
