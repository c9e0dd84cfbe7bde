package manifest_test

import (
	"context"
	"encoding/base64"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
)

var (
	searches   = flag.Int("searches", 25, "how many random passports to search for")
	searchSeed = flag.Uint64("search-seed", 1, "the seed of the first")
)

// ruleValues are all that the search is documented to try, apart from the leaves.
var ruleValues = []struct {
	name   string
	values []string
}{
	{"odd_node_rule", []string{"promote", "duplicate", "heap", "zero", "pad"}},
	{"hash", []string{"sha256", "sha256d", "keccak256"}},
	{"leaf_hash", []string{"none", "once", "twice"}},
	{"leaf_prefix", []string{"", "00", "01"}},
	{"node_prefix", []string{"", "00", "01"}},
	{"node_encoding", []string{"bytes", "hex"}},
	{"leaf_order", []string{"given", "sorted"}},
	{"pair_order", []string{"positional", "sorted"}},
	{"byte_order", []string{"natural", "reversed"}},
	{"encoding", []string{"utf-8", "hex", "base64"}},
}

// rules is a passport as its members.
type rules map[string]string

func (r rules) passport() anchor.Passport {
	r["schema_version"] = "2"
	return must(anchor.ParsePassport(must(json.Marshal(r))))
}

func rulesOf(p anchor.Passport) rules {
	r := rules{"leaf_rule": string(p.LeafRule), "encoding": string(p.Encoding)}
	must(0, json.Unmarshal(must(json.Marshal(p.Rules)), &r))
	return r
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// drawProducer returns random steps, and random rules under which they have a root.
func drawProducer(random *rand.Rand) (*manifest.Manifest, anchor.Passport) {
	leafRule := pick(random, "raw", "raw", "seq", "blob", "out_hash", "out_hash", "seq:out_hash", "out_hash:blob")
	var lines strings.Builder
	for seq := range 1 + random.IntN(13) {
		hash := digest.Sum(fmt.Append(nil, random.Uint64()))
		blob := base64.StdEncoding.EncodeToString(hash[:1+random.IntN(32)])
		if leafRule == "raw" {
			fmt.Fprintf(&lines, "%s\n", hash)
		} else {
			fmt.Fprintf(&lines, `{"seq": %d, "blob": %q, "out_hash": %q, "tags": []}`+"\n", seq+1, blob, hash)
		}
	}
	format := manifest.JSONLines
	if leafRule == "raw" {
		format = manifest.Lines
	}
	m := must(manifest.ReadAs(strings.NewReader(lines.String()), format))
	for {
		r := rules{"leaf_rule": leafRule}
		for _, rule := range ruleValues {
			r[rule.name] = pick(random, rule.values...)
		}
		if _, err := m.Root(r.passport()); err == nil {
			return m, r.passport()
		}
	}
}

func TestTheSearchFindsRandomPassports(t *testing.T) {
	for seed := *searchSeed; seed < *searchSeed+uint64(*searches); seed++ {
		m, secret := drawProducer(rand.New(rand.NewPCG(seed, 0)))
		root := must(m.Root(secret))
		result := must(m.FindPassport(t.Context(), root, manifest.SearchOptions{}))
		about := fmt.Sprintf("-search-seed %d, %d steps under %s", seed, m.Len(), secret.Summary())
		switch found := result.Passport; {
		case found == nil || must(m.Root(*found)) != root:
			t.Errorf("%s: got %+v", about, result)
		case anchor.Claim{Source: "app", Passport: *found}.Validate() != nil:
			t.Errorf("%s: %+v cannot be signed", about, found)
		case len(result.Undecided) == 0 && !reflect.DeepEqual(*found, secret):
			t.Errorf("%s: found %s, and left nothing open", about, found.Summary())
		default:
			checkAlternatives(t, about, m, result, root)
		}
	}
}

func checkAlternatives(t *testing.T, about string, m *manifest.Manifest, result manifest.SearchResult, root digest.Digest) {
	t.Helper()
	for _, u := range result.Undecided {
		for _, values := range u.Others {
			other := rulesOf(*result.Passport)
			for i, name := range u.Rules {
				other[name] = values[i]
			}
			if must(m.Root(other.passport())) != root {
				t.Errorf("%s: %v as %v gives another root", about, u.Rules, values)
			}
		}
	}
}

func items(count int) *manifest.Manifest {
	var lines strings.Builder
	for i := range count {
		fmt.Fprintln(&lines, "item", i)
	}
	return read(lines.String())
}

func TestWhatASampleCannotShow(t *testing.T) {
	p := rules{"leaf_rule": "raw", "encoding": "utf-8", "odd_node_rule": "pad"}.passport()
	for count, want := range map[int]string{
		3:  "zero, or [[pad]]",
		4:  "promote, or [[duplicate] [zero] [pad]]",
		5:  "pad",
		13: "pad",
	} {
		result := must(items(count).FindPassport(t.Context(), must(items(count).Root(p)), manifest.SearchOptions{}))
		got := string(result.Passport.OddNode)
		for _, u := range result.Undecided {
			if slices.Equal(u.Rules, []string{"odd_node_rule"}) {
				got += fmt.Sprint(", or ", u.Others)
			}
		}
		if got != want || count == 13 && result.Undecided != nil {
			t.Errorf("%d steps: got %s in %+v, want %s", count, got, result.Undecided, want)
		}
	}
}

func TestAStepThatHoldsItsOwnLeafHash(t *testing.T) {
	var lines strings.Builder
	for i := range 13 {
		data := fmt.Sprint("item ", i)
		fmt.Fprintf(&lines, `{"checksum": %q, "data": %q}`+"\n", digest.Sum([]byte(data)), data)
	}
	m := read(lines.String())
	result := must(m.FindPassport(t.Context(), must(m.Root(passport("data", "utf-8"))), manifest.SearchOptions{}))
	if len(result.Undecided) != 1 || result.Passport.LeafRule != "data" || fmt.Sprint(result.Undecided[0].Others) != "[[checksum hex none]]" {
		t.Errorf("got %s, and %+v", result.Passport.Summary(), result.Undecided)
	}
}

func TestOnlyMembersThatALeafRuleCanNameAreTried(t *testing.T) {
	m := read(`[{"RAW": "a", "x-id": "a", "a:b": "a", "my id": "a", "z": "a"}, {"RAW": "b", "x-id": "b", "a:b": "b", "my id": "b", "z": "b"}]`)
	result := must(m.FindPassport(t.Context(), must(m.Root(passport("z", "utf-8"))), manifest.SearchOptions{}))
	if result.Passport.LeafRule != "z" || slices.ContainsFunc(result.Undecided, func(u manifest.Undecided) bool { return u.Rules[0] == "leaf_rule" }) {
		t.Errorf("got %s, and %+v", result.Passport.Summary(), result.Undecided)
	}
}

func TestASearchSaysHowFarItWent(t *testing.T) {
	m := read(`[{"a": "1", "b": "2"}, {"a": "3", "b": "4"}, {"a": "5", "b": "6"}]`)
	var done, total int
	whole := must(m.FindPassport(t.Context(), digest.Digest{1}, manifest.SearchOptions{Progress: func(d, t int) { done, total = d, t }}))
	if whole.Passport != nil || len(whole.Done) != 3 || whole.Left != nil || done != total || done == 0 {
		t.Errorf("a whole search gave %+v, after %d of %d", whole, done, total)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cut := must(m.FindPassport(ctx, digest.Digest{1}, manifest.SearchOptions{Progress: func(int, int) { cancel() }}))
	if cut.Done != nil || !slices.Equal(cut.Left, whole.Done) || cut.Tried >= whole.Tried {
		t.Errorf("a search that was stopped gave %+v", cut)
	}
}

func TestAReversedRoot(t *testing.T) {
	p := passport("raw", "utf-8")
	backwards := func(m *manifest.Manifest) digest.Digest {
		root := must(m.Root(p))
		slices.Reverse(root[:])
		return root
	}
	m := items(5)
	if result := must(m.FindPassport(t.Context(), backwards(m), manifest.SearchOptions{})); result.Passport != nil || !reflect.DeepEqual(result.IfReversed, &p) {
		t.Errorf("got %+v", result)
	}
	if got := m.Diagnose(passport("raw", "hex"), backwards(m)); got != `the root's bytes are reversed, and in the right order it would come from encoding "utf-8" in place of "hex"` {
		t.Error(got)
	}
	// A passport can state it if each leaf reads the same in both directions.
	m = read("a\nb\nc")
	if result := must(m.FindPassport(t.Context(), backwards(m), manifest.SearchOptions{})); result.Passport == nil || result.Passport.ByteOrder != "reversed" {
		t.Errorf("got %+v", result)
	}
}
