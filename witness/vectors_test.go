package witness_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/manifest"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/vectors"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func readJSON[T any](t *testing.T, name string) (v T) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(name)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// The published vectors were computed by a separate program. They are frozen:
// if this fails, the code is wrong.
func TestPublishedVectors(t *testing.T) {
	file := must(vectors.Read(bytes.NewReader(must(os.ReadFile("../docs/vectors.json")))))
	var covered []anchor.Construction
	for _, v := range file.Vectors {
		covered = append(covered, v.Construction)
		if err := file.Check(v); err != nil {
			t.Errorf("%s: %v", v.Construction, err)
		}
	}
	if slices.Sort(covered); !slices.Equal(covered, anchor.BuiltIns()) {
		t.Errorf("there are vectors for %v; want one for each of %v", covered, anchor.BuiltIns())
	}
}

// These too were computed by a separate program, which writes out all the padding.
func TestPublishedVectorsOfSchema2(t *testing.T) {
	file := must(vectors.Read(bytes.NewReader(must(os.ReadFile("../docs/vectors-schema2.json")))))
	for i, v := range file.Vectors {
		if err := file.Check(v); err != nil {
			t.Errorf("vector %d: %v", i+1, err)
		}
	}
}

// outside returns the path of a file of other projects' vectors.
func outside(t *testing.T, path ...string) string {
	t.Helper()
	dir := os.Getenv("NOSTR_ANCHOR_VECTORS")
	if dir == "" {
		t.Skip("NOSTR_ANCHOR_VECTORS does not name a folder of outside vectors")
	}
	return filepath.Join(append([]string{dir}, path...)...)
}

// These roots come from other projects' test suites and libraries.
func TestOutsideVectors(t *testing.T) {
	dir, checked := outside(t), 0
	for _, name := range must(filepath.Glob(filepath.Join(dir, "merkle", "*.json"))) {
		file := readJSON[struct {
			Vectors []struct {
				Name   string            `json:"name"`
				Rules  map[string]string `json:"construction"`
				Leaves []string          `json:"leaves"`
				Root   digest.Digest     `json:"root"`
			} `json:"vectors"`
		}](t, name)
		for _, v := range file.Vectors {
			v.Rules["odd_node_rule"] = v.Rules["shape"]
			delete(v.Rules, "shape")
			v.Rules["schema_version"], v.Rules["leaf_rule"], v.Rules["encoding"] = "1", "raw", "hex"
			p := must(anchor.ParsePassport(must(json.Marshal(v.Rules))))
			m := must(manifest.Read(strings.NewReader(string(must(json.Marshal(v.Leaves))))))
			if root, err := m.Root(p); err != nil || root != v.Root {
				t.Errorf("%s: %s: got %s, %v; want %s", filepath.Base(name), v.Name, root, err, v.Root)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Errorf("no vectors under %s", dir)
	}
	t.Logf("checked %d roots", checked)
}

func TestTheExamplesInTheDocuments(t *testing.T) {
	example := func(page string) []byte {
		_, rest, _ := strings.Cut(string(must(os.ReadFile("../docs/"+page))), "```json\n")
		block, _, _ := strings.Cut(rest, "```")
		return []byte(block)
	}
	if _, err := anchor.ParsePassport(example("passport.md")); err != nil {
		t.Error(err)
	}
	if fault := request.Parse("app", example("nats.md"))[0].Fault; fault != nil {
		t.Error(fault)
	}
	ev := must(relay.DecodeEvent(example("event.md")))
	again := must(must(anchor.ReadEvent(ev)).Sign(must(relay.ParseKey(strings.Repeat("0", 63)+"3")), ev.CreatedAt.Time()))
	if again.String() != ev.String() {
		t.Errorf("signing that claim gives %s", again)
	}
}
