package text_test

import (
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

func TestDecode(t *testing.T) {
	for in, want := range map[string]string{
		"é":                                "é",
		"\xef\xbb\xbfé":                    "é",
		"\xff\xfe\xe9\x00\x3d\xd8\x00\xde": "é😀",
		"\xff\xfe":                         "",
		"\xff\xfe\xfd\xff\xff\xfe":         "\ufffd\ufeff",
		"\xef\xbb\xbf\xe9":                 "\xe9",
		"\xfe\xff\x00\xe9":                 "é",
	} {
		if got, err := text.Decode([]byte(in)); err != nil || string(got) != want {
			t.Errorf("Decode(%q) = %q, %v", in, got, err)
		}
	}
	for _, in := range []string{"\xff\xfea", "\xff\xfe\x00\xde\x3d\xd8", "\xfe\xff\xdc\x00", "\xff\xfe\x3d\xd8", "\xff\xfe\x3d\xd8a\x00"} {
		if got, err := text.Decode([]byte(in)); err == nil {
			t.Errorf("Decode(%q) = %q", in, got)
		}
	}
}

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		"naïve 日本語":          "naïve 日本語",
		"\x1b[2Jok\r\n":      `\u001b[2Jok\u000d\u000a`,
		"\u009b\u202e\u2028": `\u009b\u202e\u2028`,
		"a\x9bb":             "a\ufffdb",
	} {
		if got := text.Escape(in); got != want {
			t.Errorf("Escape(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	if got := text.Clip("aéé", 4); got != "aé…" {
		t.Errorf("got %q", got)
	}
}

func TestSuggest(t *testing.T) {
	for word, want := range map[string]string{
		"pasport":     `did you mean "passport"?`,
		"ROOT":        `did you mean "root"?`,
		"merkle_root": `did you mean "root"?`,
		"zzzzz":       "the choices are root, passport",
	} {
		if got := text.Suggest(word, []string{"root", "passport"}); got != want {
			t.Errorf("Suggest(%q) = %q", word, got)
		}
	}
}
