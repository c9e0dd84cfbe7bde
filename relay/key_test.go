package relay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/nostranchor/nostr-anchor/relay"
)

// The first key of BIP-340's test vectors.
const (
	secretThree = "0000000000000000000000000000000000000000000000000000000000000003"
	publicThree = "f9308a019258c31049344f85f89d5229b531c845836f99b08601f113bce036f9"
)

func TestParseKey(t *testing.T) {
	nsec := must(nip19.EncodePrivateKey(secretThree))
	for _, in := range []string{secretThree, secretThree + "\r\n", "0x" + secretThree, nsec + "\n", strings.ToUpper(nsec)} {
		if k, err := relay.ParseKey(in); err != nil || k.Public().String() != publicThree || k.SecretHex() != secretThree {
			t.Errorf("ParseKey(%q) = %v, %v", in, k, err)
		}
	}
	for _, in := range []string{secretThree[2:], secretThree + "00", strings.Repeat("0", 64), strings.Repeat("f", 64), nsec[:40], "sesame" + secretThree} {
		if _, err := relay.ParseKey(in); err == nil || strings.Contains(err.Error(), in) {
			t.Errorf("ParseKey(%q): %v", in, err)
		}
	}
	if shown := fmt.Sprintf("%v %+v %#v", key, key, key); strings.Contains(shown, key.SecretHex()) {
		t.Errorf("formatting shows the secret: %s", shown)
	}
}

func TestParsePublicKey(t *testing.T) {
	npub := must(nip19.EncodePublicKey(publicThree))
	for _, in := range []string{publicThree, strings.ToUpper(publicThree), npub, "nostr:" + npub} {
		if p, err := relay.ParsePublicKey(in); err != nil || p.String() != publicThree {
			t.Errorf("ParsePublicKey(%q) = %v, %v", in, p, err)
		}
	}
	for _, in := range []string{must(nip19.EncodePrivateKey(secretThree)), strings.Repeat("f", 64), publicThree[1:]} {
		if _, err := relay.ParsePublicKey(in); err == nil || strings.Contains(err.Error(), in) {
			t.Errorf("ParsePublicKey(%q): %v", in, err)
		}
	}
}
