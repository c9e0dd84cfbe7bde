package anchor_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

var errNotJSON = errors.New("it cannot be written as JSON")

// roundTrip defines a valid passport: written out and parsed, it is unchanged.
func roundTrip(p anchor.Passport) error {
	data, err := json.Marshal(p)
	if err != nil {
		return errNotJSON
	}
	parsed, err := anchor.ParsePassport(data)
	if err != nil {
		return err
	}
	if len(p.Provenance) == 0 {
		p.Provenance = nil
	}
	if !reflect.DeepEqual(p, parsed) {
		return errors.New("does not spell out every rule in its normal form")
	}
	return nil
}

// validPassports returns each built-in, and the same rules under no name and
// under a producer's own.
func validPassports() (all []anchor.Passport) {
	for _, builtIn := range anchor.BuiltIns() {
		p := must(anchor.BuiltIn(builtIn))
		for _, name := range []anchor.Construction{builtIn, "", "x-mine"} {
			p.Construction = name
			all = append(all, p)
		}
	}
	return all
}

// fieldsOf returns every field, so that one that is added later is mutated too.
func fieldsOf(p *anchor.Passport) (fields []reflect.Value) {
	v := reflect.ValueOf(p).Elem()
	for _, f := range reflect.VisibleFields(v.Type()) {
		if !f.Anonymous {
			fields = append(fields, v.FieldByIndex(f.Index))
		}
	}
	return fields
}

var oddTexts = []string{
	"", " ", "x-", "x-own", "X-own", "x-é <\"\\\u2028", "x-\x00", "x-\u0085a", "x-\xff", "\xed\xa0\x80", "\ufeff", "null",
	"0", "0x", "0x00", "ab", "AB", "a:b", "a:", "RAW", "utf8", "base64", "sha-256", "\u212aeccak256", "rfc6692",
	"x-" + strings.Repeat("é", 127), "x-" + strings.Repeat("a", 255), strings.Repeat("0", 256), strings.Repeat("0", 258),
}

type mutator struct {
	*rand.Rand
	valid []anchor.Passport
}

func pick[T any](m mutator, choices ...T) T { return choices[m.IntN(len(choices))] }

// mutate changes one field.
func (m mutator) mutate(t *testing.T, p *anchor.Passport) {
	t.Helper()
	fields := fieldsOf(p)
	i := m.IntN(len(fields))
	switch field := fields[i]; field.Interface().(type) {
	case int:
		field.SetInt(pick[int64](m, -1, 0, 1, 2, math.MaxInt32))
	case uint64:
		field.SetUint(pick[uint64](m, 0, 1, 2, 1<<53-1, 1<<53, math.MaxUint64))
	case *digest.Digest:
		field.Set(reflect.ValueOf(pick(m, nil, &digest.Digest{}, &digest.Digest{0xab})))
	case []string:
		field.Set(reflect.ValueOf(m.classes()))
	default:
		if field.Kind() != reflect.String {
			t.Fatalf("there is no mutation for a field of type %s", field.Type())
		}
		donor := pick(m, m.valid...)
		field.SetString(m.text(fieldsOf(&donor)[i].String()))
	}
}

// text returns a good value, another spelling of it, or an odd one.
func (m mutator) text(good string) string {
	respelled := pick(m, strings.ToUpper(good), " "+good, good+"\n", good+"\u00a0", good+"_")
	odd := pick(m, oddTexts...)
	return pick(m, good, respelled, odd, pick(m, odd, odd+" "))
}

func (m mutator) classes() []string {
	classes := []string{}
	for i := range pick(m, 0, 1, 2, 15, 16, 17) {
		classes = append(classes, fmt.Sprintf("class %02d", i))
	}
	switch m.IntN(5) {
	case 0:
		slices.Reverse(classes)
	case 1:
		classes = append(classes, "class 00")
		slices.Sort(classes)
	case 2:
		classes = append(classes, pick(m, oddTexts...))
		slices.Sort(classes)
	}
	return classes
}

func TestValidateAgreesWithTheRoundTrip(t *testing.T) {
	const cases = 50_000
	m := mutator{rand.New(rand.NewPCG(4262, 1)), validPassports()}
	accepted := 0
	for range cases {
		p := pick(m, m.valid...)
		for range 1 + m.IntN(3) {
			m.mutate(t, &p)
		}
		classes := slices.Clone(p.Provenance)
		want := roundTrip(p)
		got := anchor.Claim{Source: "app", Passport: p}.Validate()
		switch {
		case !slices.Equal(p.Provenance, classes):
			t.Fatalf("Validate changed the provenance from %q to %q", classes, p.Provenance)
		case (got == nil) != (want == nil):
			t.Fatalf("%#v:\ngot  %v\nwant %v", p, got, want)
		case got == nil:
			accepted++
		case !errors.Is(want, errNotJSON) && got.Error() != "passport: "+want.Error():
			t.Fatalf("%#v is refused for another reason:\ngot  %v\nwant %v", p, got, want)
		}
	}
	if accepted < cases/10 || accepted > cases*9/10 {
		t.Errorf("%d of %d passports were accepted, so one side is hardly tested", accepted, cases)
	}
}

func BenchmarkValidate(b *testing.B) {
	full := must(anchor.BuiltIn(anchor.AER1SeqReceiptHash))
	full.LeafCount = 1000
	full.ManifestDigest = &digest.Digest{1}
	full.RecordSchema = "aer1/receipt"
	full.Provenance = []string{"declared", "observed"}
	for _, c := range []struct {
		name      string
		passports []anchor.Passport
	}{
		{"one built-in", []anchor.Passport{must(anchor.BuiltIn(anchor.RFC6962))}},
		{"one with statements", []anchor.Passport{full}},
		{"many in turn", validPassports()},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				claim := anchor.Claim{Source: "app", Scope: "run/1", Passport: c.passports[i%len(c.passports)]}
				if err := claim.Validate(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
