package anchor

import (
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

var passportMembers = func() []string {
	names := []string{"schema_version"}
	for _, r := range rules {
		names = append(names, r.name)
	}
	names = append(names, "construction", "leaf_count", "manifest_digest")
	for _, s := range statements {
		names = append(names, s.name)
	}
	return append(names, "provenance")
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
	version, err := readSchemaVersion(o)
	if err != nil {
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
	if err := p.setSchema(version); err != nil {
		return Passport{}, err
	}
	for _, read := range []func(strictjson.Object) error{p.readLeafCount, p.readManifestDigest, p.readStatements, p.readProvenance} {
		if err := read(o); err != nil {
			return Passport{}, err
		}
	}
	return p, nil
}

func readSchemaVersion(o strictjson.Object) (int, error) {
	if !o.Has("schema_version") {
		return SchemaVersion, nil
	}
	v, err := strictjson.Integer(o["schema_version"])
	if err != nil {
		return 0, err
	}
	return int(v.Int64()), checkSchemaVersion(v)
}

func readConstruction(o strictjson.Object) (p Passport, builtIn bool, err error) {
	name, err := o.Text("construction")
	if err != nil {
		return p, false, err
	}
	return basePassport(name)
}

func (p *Passport) readRule(r rule, o strictjson.Object, builtIn bool) error {
	value, err := o.Text(r.name)
	if err != nil {
		return err
	}
	present := o[r.name].Kind() == '"'
	return p.setRule(r, value, present, builtIn)
}

func (p *Passport) readLeafCount(o strictjson.Object) error {
	if !o.Has("leaf_count") {
		return nil
	}
	n, err := strictjson.Integer(o["leaf_count"])
	if err != nil {
		return strictjson.In("leaf_count", err)
	}
	return p.setLeafCount(n)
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

func (p *Passport) readStatements(o strictjson.Object) error {
	for _, s := range statements {
		value, err := o.Text(s.name)
		if err != nil {
			return err
		}
		if err := p.setStatement(s, value); err != nil {
			return err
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
	classes := make([]string, len(elements))
	for i, element := range elements {
		classes[i], err = strictjson.String(element)
		if err != nil {
			return inClass(i, err)
		}
	}
	return p.setProvenance(classes)
}
