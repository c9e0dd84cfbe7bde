package bunker

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/relay/keyfile"
)

// A URI says where a signer is. NIP-46 writes it as
//
//	bunker://<hex key>?relay=wss%3A%2F%2Frelay.example&secret=…
type URI struct {
	// Peer is the key that the signer talks with. It may sign events with another.
	Peer   relay.PublicKey
	Relays []relay.URL
	secret *string // a pointer, so that no way of printing a URI shows it
}

const (
	maxRelays = 8
	uriForm   = "bunker://KEY?relay=URL&secret=SECRET"
)

// ReadURI returns the URI in a file that others cannot read.
func ReadURI(file string) (URI, error) {
	data, err := keyfile.ReadSecret(file)
	if err != nil {
		return URI{}, err
	}
	uri, err := ParseURI(string(data))
	if err != nil {
		return URI{}, fmt.Errorf("%s: %w", file, err)
	}
	return uri, nil
}

// ParseURI ignores space and quotes around the URI. Its errors never repeat the input.
func ParseURI(s string) (URI, error) {
	s = strings.Trim(strings.TrimSpace(s), `"'`)
	scheme, rest, _ := strings.Cut(s, "://")
	switch {
	case strings.EqualFold(scheme, "nostrconnect"):
		return URI{}, errors.New("a nostrconnect:// URI is one that a client gives to a signer; ask the signer for its bunker:// URI")
	case !strings.EqualFold(scheme, "bunker"):
		return URI{}, errors.New("not a signer's URI, which looks like " + uriForm)
	case strings.ContainsFunc(s, unicode.IsSpace):
		return URI{}, errors.New("write one URI, on one line and with no space in it")
	}

	key, query, _ := strings.Cut(rest, "?")
	peer, err := relay.ParsePublicKey(strings.TrimSuffix(key, "/"))
	if err != nil {
		return URI{}, fmt.Errorf("the key after bunker://: %w", err)
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return URI{}, errors.New(`the part after "?" is not validly percent-encoded; write "%" as %25 and ";" as %3B`)
	}
	relays, err := parseRelays(values["relay"])
	return URI{Peer: peer, Relays: relays, secret: new(values.Get("secret"))}, err
}

func parseRelays(addresses []string) (relays []relay.URL, err error) {
	switch {
	case len(addresses) == 0:
		return nil, errors.New("the URI names no relay; it should look like " + uriForm)
	case len(addresses) > maxRelays:
		return nil, fmt.Errorf("the URI names %d relays; the limit is %d", len(addresses), maxRelays)
	}
	for i, address := range addresses {
		parsed, err := relay.ParseURL(address)
		if err != nil {
			return nil, fmt.Errorf("the URI's relay %d: %w", i+1, err)
		}
		isSame := func(earlier relay.URL) bool { return earlier.String() == parsed.String() }
		if !slices.ContainsFunc(relays, isSame) {
			relays = append(relays, parsed)
		}
	}
	return relays, nil
}

// redact takes the secret out of the signer's own words.
func (u URI) redact(words string) string {
	secret := *u.secret
	if secret == "" {
		return words
	}
	const mark = "[secret]"
	return strings.NewReplacer(secret, mark, url.QueryEscape(secret), mark, url.PathEscape(secret), mark).Replace(words)
}
