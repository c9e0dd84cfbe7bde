package request_test

import (
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// root is the SHA-256 of "a": the root of that one leaf under the rules.
const (
	root  = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"
	rules = `"schema_version": 1, "leaf_rule": "id", "odd_node_rule": "duplicate", "encoding": "utf-8"`
	clean = `{"root": "` + root + `",` + "\n" + `"passport": {` + rules + `}}`
)

func swap(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
func with(members string) string          { return "{" + members + ", " + clean[1:] }
func withRule(members string) string      { return swap(rules, rules+", "+members) }

func idOf(t *testing.T, message string) anchor.ID {
	t.Helper()
	item := request.Parse("app", []byte(message))[0]
	if item.Fault != nil {
		t.Fatalf("%s: %v", message, item.Fault)
	}
	id, err := item.Request.Claim("app").ID()
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestOrdinarySpellingsGiveOneID(t *testing.T) {
	want := idOf(t, clean)
	for _, message := range []string{
		swap(root, strings.ToUpper(root)),
		swap(root, "0x"+root),
		swap(root, "sha256:"+root),
		swap(root, `  `+root+`\n`),
		swap(`: 1,`, `: "1",`),
		swap(`: 1,`, `: 1.0,`),
		swap("utf-8", "UTF-8"),
		swap("utf-8", "utf8"),
		withRule(`"hash": "SHA-256"`),
		withRule(`"leaf_count": null, "provenance": [], "construction": "", "leaf_prefix": ""`),
		"\ufeff" + clean,
		swap("\n", "\r\n") + "\r\n",
		with(`"scope": "", "series": null, "supersedes": ""`),
		with(`"on_behalf_of": "someone"`),
		with(`"manifest": {"steps": [{"id": "a"}]}`),
		with(`"manifest": {"leaves": ["a"]}`),
		"[" + clean + "]",
	} {
		if got := idOf(t, message); got != want {
			t.Errorf("%s has another id", message)
		}
	}
	if idOf(t, with(`"scope": "счёт/日本"`)) == want {
		t.Error("a scope does not change the id")
	}
	if idOf(t, withRule(`"provenance": ["b", "a", "b"]`)) != idOf(t, withRule(`"provenance": ["a", "b"]`)) {
		t.Error("the order of provenance classes changes the id")
	}
}

func TestFreeRules(t *testing.T) {
	own := idOf(t, `{"manifest": {"leaves": ["b"]}, `+withRule(`"hash": "x-blake3"`)[1:])
	if own == idOf(t, clean) {
		t.Error("the producer's own hash was not kept")
	}
	if idOf(t, swap(rules, `"construction": "rfc6962", "leaf_rule": "id", "encoding": "hex"`)) == idOf(t, swap(rules, `"construction": "rfc6962"`)) {
		t.Error("rfc6962 did not take the stated leaf rule")
	}
}

func TestRejections(t *testing.T) {
	for code, cases := range map[record.Code]map[string]string{
		record.CodeInvalidJSON: {
			"":                            "empty",
			clean[:90]:                    "line 2, column 14: broken JSON: it ends too soon",
			clean + clean:                 "put several values in an array",
			with(`"root": "00"`):          `member "root" is repeated`,
			withRule(`"encoding": "hex"`): `member "passport.encoding" is repeated`,
			with("\"scope\": \"\xff\""):   "invalid UTF-8",
			"[" + clean + ",":             "ends too soon",
		},
		record.CodeInvalidRequest: {
			`"` + root + `"`:                      "must be a JSON object",
			"[]":                                  "no request",
			`{"root": "` + root + `"}`:            "passport: missing",
			`{"passport": {` + rules + `}}`:       "root: missing",
			swap(root, root[2:]):                  "root: has 62 hex digits",
			swap(`"leaf_rule": "id", `, ""):       "passport: leaf_rule: missing",
			swap(`"schema_version": 1, `, ""):     "passport: schema_version: missing",
			swap(`: 1,`, `: 2, "new": 1,`):        "version 2 is not supported",
			swap("duplicate", "duplicat"):         `odd_node_rule: unknown value "duplicat"`,
			withRule(`"construction": "bitcoin"`): `leaf_rule: "id" contradicts construction "bitcoin"`,
			withRule(`"construction": "rfc6692"`): `did you mean "rfc6962"?`,
			withRule(`"leafcount": 1`):            `unknown member "leafcount"; did you mean "leaf_count"?`,
			withRule(`"leaf_count": 0`):           "leaf_count: 0 is not between",
			withRule(`"leaf_count": 1.5`):         "leaf_count: must be a whole number",
			with(`"scop": "a"`):                   `did you mean "scope"?`,
			with(`"scope": "a\u001b"`):            "scope: holds the control character U+001B",
			with(`"series": "log"`):               "series: needs leaf_count",
			with(`"supersedes": "abc"`):           "supersedes: has 3 hex digits",
			with(`"manifest": {"step": []}`):      `manifest: has neither`,

			with(`"scope": "` + strings.Repeat("é", 257) + `"`): "scope: is 514 bytes long; the limit is 512",
		},
		record.CodeManifestMismatch: {
			with(`"manifest": {"leaves": ["b"]}`):                    "manifest: its steps give the root 3e23e816",
			with(`"manifest": {"steps": [{"name": "a"}]}`):           `manifest: step 1: has no "id"`,
			`{"manifest": ["a"], ` + withRule(`"leaf_count": 2`)[1:]: "leaf_count is 2",
		},
		record.CodeTooLarge: {
			clean + strings.Repeat(" ", request.MaxBytes):         "the limit is 1048576",
			"[" + strings.Repeat("{},", request.MaxItems) + "{}]": "the limit is 1000",
			with(`"manifest": ` + strings.Repeat("[", 50_000)):    "nested more than 32 deep",
		},
	} {
		for message, want := range cases {
			items := request.Parse("app", []byte(message))
			if f := items[0].Fault; len(items) != 1 || f == nil || f.Code != code || !strings.Contains(f.Message, want) {
				t.Errorf("%.200s:\ngot  %+v\nwant %s: %s", message, f, code, want)
			}
		}
	}
	for _, source := range []string{"_batch", "a.b", "-a", "", strings.Repeat("a", 65)} {
		if f := request.Parse(source, []byte(clean))[0].Fault; f == nil || f.Code != record.CodeInvalidSource {
			t.Errorf("source %q: got %v", source, f)
		}
	}
}

func TestABadElementSparesItsNeighbours(t *testing.T) {
	items := request.Parse("app", []byte("["+clean+","+with(`"scope": "s", "scope": "s"`)+", 7,"+clean+"]"))
	if len(items) != 4 || items[0].Fault != nil || items[1].Fault == nil || items[2].Fault == nil || items[3].Fault != nil {
		t.Fatalf("got %+v", items)
	}
	if echo := items[1].Echo(); echo.Root != root || echo.Scope != "s" || *echo.Index != 1 {
		t.Errorf("the echo is %+v", echo)
	}
}

func TestNestingOfAnyDepthSparesItsNeighbours(t *testing.T) {
	for _, depth := range []int{32, 33, 50_000} {
		deep := with(`"manifest": ` + strings.Repeat("[", depth) + `"]\"]"` + strings.Repeat("]", depth))
		items := request.Parse("app", []byte("["+clean+","+deep+","+clean+"]"))
		if len(items) != 3 || items[0].Fault != nil || items[2].Fault != nil {
			t.Fatalf("depth %d: %d items, the first with %v", depth, len(items), items[0].Fault)
		}
		if f := items[1].Fault; f == nil || f.Code != record.CodeTooLarge || string(items[1].Bytes) != deep {
			t.Errorf("depth %d: got %v", depth, f)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("[" + with(`"manifest": {"steps": [{"id": "a"}]}`) + ", 7]"))
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, item := range request.Parse("app", message) {
			if item.Fault != nil {
				item.Echo()
			} else if err := item.Request.Claim("app").Validate(); err != nil {
				t.Errorf("accepted a claim that cannot be signed: %v", err)
			}
		}
	})
}
