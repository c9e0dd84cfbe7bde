package inputs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func TestItem(t *testing.T) {
	passport, err := anchor.BuiltIn(anchor.RFC6962)
	if err != nil {
		t.Fatal(err)
	}
	m := Mapping{Source: "ledger", Passport: passport, Root: "/heads/1/a~1b", Size: "/size", Scope: "/id"}
	message := func(root, size, id string) string {
		return fmt.Sprintf(`{"heads": [0, {"a/b": %s}], "size": %s, "id": %s, "other": true}`, root, size, id)
	}
	// The SHA-256 of nothing.
	const root = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	const quoted, good = `"` + root + `"`, root + " 7 17"
	for text, want := range map[string]string{
		message(quoted, `7`, `"17"`):                                           good,
		message(`"0x`+strings.ToUpper(root)+`"`, `"7"`, `17`):                  good,
		message(`"47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="`, `7.0`, `17`): good,
		message(`"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU"`, `7`, `17`):    good,
		"\ufeff " + message(quoted, `7`, `17`) + "\r\n":                        good,

		message(`"abcd"`, `7`, `17`):             `invalid_request root at /heads/1/a~1b: "abcd" is not 32 bytes`,
		message(`[1]`, `7`, `17`):                "invalid_request root at /heads/1/a~1b: it is an array",
		message(quoted, `-1`, `17`):              `invalid_request size at /size: "-1" is not`,
		message(quoted, `7`, `null`):             `invalid_request scope at /id: the message has no "id"`,
		message(quoted, `7`, `"a\nb"`):           "invalid_request scope",
		`{"heads": [0]}`:                         `invalid_request root at /heads/1/a~1b: the message has no "1"`,
		message(quoted, `7, "size": 8`, `17`):    "invalid_json",
		"sealed " + root:                         "invalid_json",
		`"` + strings.Repeat("x", 1<<20) + `"  `: "too_large",
	} {
		item := m.Item([]byte(text))
		got := fmt.Sprint(item.Request.Root, item.Request.Passport.LeafCount, " "+item.Request.Scope)
		if item.Fault != nil {
			got = fmt.Sprint(item.Fault.Code, " ", item.Fault)
		}
		if !strings.HasPrefix(got, want) || string(item.Bytes) != text {
			t.Errorf("%.200s: got %q, want %q", text, got, want)
		}
	}
}
