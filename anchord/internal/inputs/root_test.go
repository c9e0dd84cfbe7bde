package inputs

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func TestRootsAsProducersWriteThem(t *testing.T) {
	input := func(name string) string {
		data, err := os.ReadFile("../../../witness/testdata/inputs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	passport, err := anchor.BuiltIn(anchor.RFC6962)
	if err != nil {
		t.Fatal(err)
	}
	const root = "2daebf74cac80122544e112e481fa5feecd03b30d1f5281e729cf7f232853b58"
	head := func(root string) string { return `{"root": ` + root + `, "size": 5}` }
	for _, c := range []struct {
		encoding      RootEncoding
		under         jsontext.Pointer
		message, want string
	}{
		{Base58, "", input("input-base58.json"), "0d366afac77e8101334226c08f8e2d0f759b2376deeaa910641389285832fe25 118"},
		// With no encoding, the same message must keep the anchor that it has.
		{"", "", input("input-base58.json"), "b5a4680a949068231e6eaba233607226b3f9ef71daa58f544788f24b9d6a0e7e 118"},
		{Hex, "", input("input-base58.json"), `is not 32 bytes as hex; if the producer writes base58, set root_encoding = "base58"`},
		{Base64, "", head(`"` + root + `"`), `is not 32 bytes as base64; if the producer writes hex`},
		{Base58, "", head(`"é` + strings.Repeat("z", 40) + `"`), "is not 32 bytes as base58"},
		{Hex, "", head(`"` + root + `"`), root + " 5"},

		{"", "", input("input-byte-array.json"), root + " 5"},
		{"", "", head(`{"type": "Buffer", "data": [` + strings.Repeat("255,", 31) + `1]}`), strings.Repeat("ff", 31) + "01 5"},
		{"", "", head(`[` + strings.Repeat("-1,", 31) + `1]`), strings.Repeat("ff", 31) + "01 5"},
		{"", "", head(`[` + strings.Repeat("256,", 31) + `1]`), "not one of 32 bytes"},
		{"", "", head(`[` + strings.Repeat("null,", 31) + `1]`), "not one of 32 bytes"},
		{"", "", head(`{"hex": "ab"}`), "not an object"},

		{"", "/data", input("input-cloudevent-base64.json"), root + " 5"},
		{"", "/data", fmt.Sprintf(`{"data": %q}`, head(`"`+root+`"`)), root + " 5"},
		{"", "/body", fmt.Sprintf(`{"body": %q}`, base64.StdEncoding.EncodeToString([]byte(head(`"`+root+`"`)))), root + " 5"},

		{Base64, "", input("input-empty-head.json"), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 0"},
		{"", "", `{"root": "` + root + `", "size": 0}`, "not that of an empty list"},
	} {
		m := Mapping{Source: "ledger", Passport: passport, RootEncoding: c.encoding, Root: c.under + "/root", Size: c.under + "/size"}
		item := m.Item([]byte(c.message))
		got := fmt.Sprint(item.Request.Root, item.Request.Passport.LeafCount)
		if item.Fault != nil {
			got = item.Fault.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.message, got, c.want)
		}
	}
}
