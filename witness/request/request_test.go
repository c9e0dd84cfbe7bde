package request_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
	"github.com/nostranchor/nostr-anchor/witness/text"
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
			swap(`: 1,`, `: 3, "new": 1,`):        "version 3 is not supported",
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

// FuzzParse holds Parse against the standard library's decoder, which it does not use.
func FuzzParse(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("[" + with(`"manifest": {"steps": [{"id": "a"}]}`) + ", 7,\n" + clean + " ]"))
	f.Add([]byte("\ufeff" + swap(root, " 0x"+strings.ToUpper(root))))
	f.Add([]byte(with(`"scope": " Run/\u00e9 ", "on_behalf_of": "someone", "supersedes": "sha256:` + strings.Repeat("01", 32) + `"`)))
	f.Add([]byte(`{"series": "log", ` + withRule(`"leaf_count": "2", "provenance": ["b", "a"], "node_prefix": "0xAB"`)[1:]))
	f.Fuzz(func(t *testing.T, message []byte) {
		items := request.Parse("app", message)
		data, err := text.Decode(message)
		if err != nil || len(message) > request.MaxBytes {
			data = nil // nothing in it may be accepted
		}
		// Parse passes over what an element nests too deeply; the other decoder cannot.
		mayNestTooDeeply := bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > strictjson.MaxDepth
		if mayNestTooDeeply && !json.Valid(data) {
			t.Skip()
		}

		var elements []json.RawMessage
		err = json.Unmarshal(data, &elements)
		if err != nil || len(elements) == 0 || len(elements) > request.MaxItems {
			if len(items) != 1 || items[0].Index != nil || !bytes.Equal(items[0].Bytes, message) {
				t.Fatalf("got %+v, want one item for the whole message", items)
			}
			checkItem(t, items[0], data)
			return
		}
		if len(items) != len(elements) {
			t.Fatalf("got %d items for %d elements", len(items), len(elements))
		}
		for i, item := range items {
			if item.Index == nil || *item.Index != i || !bytes.Equal(item.Bytes, elements[i]) {
				t.Fatalf("item %d is %+v, but the element is %s", i, item, elements[i])
			}
			checkItem(t, item, elements[i])
		}
	})
}

// checkItem requires an accepted item to say what its JSON says, and to be the
// same when it is written out and sent again.
func checkItem(t *testing.T, item request.Item, data []byte) {
	t.Helper()
	if item.Fault != nil {
		if echo := item.Echo(); !utf8.ValidString(echo.Root) || !utf8.ValidString(echo.Scope) {
			t.Errorf("the echo %+v is not UTF-8, so no record could hold it", echo)
		}
		return
	}
	var sent struct {
		Root, Scope, Series, Supersedes string
		OnBehalfOf                      string `json:"on_behalf_of"`
	}
	if err := json.Unmarshal(data, &sent); err != nil {
		t.Fatalf("accepted %q, which is no request: %v", data, err)
	}
	got := item.Request
	if got.Scope != sent.Scope || got.Series != sent.Series || got.OnBehalfOf != sent.OnBehalfOf {
		t.Errorf("got %+v from %s", got, data)
	}
	if !spells(sent.Root, got.Root.String()) {
		t.Errorf("got the root %s from %q", got.Root, sent.Root)
	}
	if (got.Supersedes == nil) != (sent.Supersedes == "") || got.Supersedes != nil && !spells(sent.Supersedes, got.Supersedes.String()) {
		t.Errorf("got the predecessor %v from %q", got.Supersedes, sent.Supersedes)
	}

	written, err := json.Marshal(got)
	if err != nil {
		t.Fatal(err)
	}
	again := request.Parse("app", written)[0]
	if again.Fault != nil || again.ID != item.ID || !reflect.DeepEqual(again.Request, got) {
		t.Errorf("%s was read as %+v, not as %+v", written, again, item)
	}
}

// spells reports whether a digest, as it was sent, ends in these hex digits.
func spells(sent, digits string) bool {
	return strings.HasSuffix(strings.ToLower(strings.TrimSpace(sent)), digits)
}
