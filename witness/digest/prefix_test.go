package digest_test

import (
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

func TestAPrefixIsReadAsPeopleCopyIt(t *testing.T) {
	const whole = "7c4817ca249edfeae259b98abf63ed38a31d9dbeebf5ee23139410a7a7f63b37"
	for written, want := range map[string]digest.Prefix{
		"7c48":                         "7c48",
		"7c481":                        "7c481",
		"7c4817ca…":                    "7c4817ca",
		"7C4817CA...\r\n":              "7c4817ca",
		"“0x7c4817ca”":                 "7c4817ca",
		"`sha256:7c4817ca`.":           "7c4817ca",
		"\ufeff7c:48:17:CA":            "7c4817ca",
		`"` + whole + `",`:             whole,
		whole[:40] + "\n" + whole[40:]: whole,
		"'fEgXyiSe3+riWbmKv2PtOKMdnb7r9e4jE5QQp6f2Ozc='": whole,
	} {
		if got, err := digest.ParsePrefix(written); got != want {
			t.Errorf("%q: got %q (%v), want %q", written, got, err, want)
		}
	}
	for written, want := range map[string]string{"": "has 0", "7c4": "has 3", whole + "0": "has 65", "run/17": "not hex", "7c48…3b37": "not hex"} {
		if _, err := digest.ParsePrefix(written); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", written, err, want)
		}
	}
}
