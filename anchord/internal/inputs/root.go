package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A RootEncoding is how a producer writes its roots as text. With none, they may
// be hex or base64.
type RootEncoding string

// The encodings.
const (
	Hex    RootEncoding = "hex"
	Base64 RootEncoding = "base64"
	Base58 RootEncoding = "base58"
)

// UnmarshalText reads an encoding's name.
func (e *RootEncoding) UnmarshalText(name []byte) error {
	known := []RootEncoding{Hex, Base64, Base58}
	*e = RootEncoding(strings.ToLower(strings.TrimSpace(string(name))))
	if *e != "" && !slices.Contains(known, *e) {
		return fmt.Errorf("unknown encoding %s; %s", text.Quote(string(name)), text.Suggest(string(name), known))
	}
	return nil
}

// read takes text in the encoding, or the bytes themselves as numbers.
func (e RootEncoding) read(value jsontext.Value) (digest.Digest, error) {
	if buffer := child(value, "data"); value.Kind() == '{' && buffer.Kind() == '[' { // as Node.js writes a Buffer
		value = buffer
	}
	if value.Kind() == '[' {
		return rootOfNumbers(value)
	}
	written, err := textOf(value)
	if err != nil {
		return digest.Digest{}, err
	}
	if root, ok := e.decode(written); ok {
		return root, nil
	}
	err = fmt.Errorf("%s is not 32 bytes as %s", text.Quote(written), cmp.Or(e, "hex or base64"))
	for _, other := range []RootEncoding{Hex, Base58, Base64} {
		if _, ok := other.decode(written); ok {
			return digest.Digest{}, fmt.Errorf("%w; if the producer writes %s, set root_encoding = %q", err, other, other)
		}
	}
	return digest.Digest{}, err
}

func (e RootEncoding) decode(written string) (digest.Digest, bool) {
	if e == Base58 {
		root, err := digest.ParseBase58(written)
		return root, err == nil
	}
	_, notHex := digest.Parse(written)
	root, err := digest.ParseRoot(written)
	isOther := e == Hex && notHex != nil || e == Base64 && notHex == nil
	return root, err == nil && !isOther
}

// rootOfNumbers also takes Java's bytes, which run from -128.
func rootOfNumbers(array jsontext.Value) (root digest.Digest, err error) {
	var numbers []*int
	isNoByte := func(n *int) bool { return n == nil || *n < -128 || *n > 255 }
	if json.Unmarshal(array, &numbers) != nil || len(numbers) != len(root) || slices.ContainsFunc(numbers, isNoByte) {
		return root, errors.New("it is an array, and not one of 32 bytes as numbers")
	}
	for i, n := range numbers {
		root[i] = byte(*n)
	}
	return root, nil
}
