package config

import (
	"errors"
	"fmt"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

// API says where the calls are served over HTTP, and to whom.
type API struct {
	Listen  OptionalAddress `toml:"listen"`
	TLSCert string          `toml:"tls_cert"`
	TLSKey  string          `toml:"tls_key"`
	Clients []Client        `toml:"clients"`
}

// IsOn reports whether the calls are served over HTTP.
func (a API) IsOn() bool { return a.Listen.Address != "" }

// HasTLS reports whether they are served over HTTPS.
func (a API) HasTLS() bool { return a.TLSCert != "" }

// A Client is the holder of one bearer token.
type Client struct {
	Source    Source    `toml:"source"`
	TokenHash TokenHash `toml:"token_sha256"`
	Rate      Rate      `toml:"rate"`
}

// defaultClientGap is a rate of 200 requests a second.
const defaultClientGap = time.Second / 200

// Gap returns the average time that must pass between two of the client's requests.
func (c Client) Gap() time.Duration {
	if c.Rate.Gap == 0 {
		return defaultClientGap
	}
	return c.Rate.Gap
}

// A TokenHash is the SHA-256 of a bearer token's text.
type TokenHash struct{ sum digest.Digest }

// HashToken returns the hash by which a token is known.
func HashToken(token string) TokenHash { return TokenHash{digest.Sum([]byte(token))} }

func (h TokenHash) String() string { return h.sum.String() }

// UnmarshalText reads hex. Its errors never repeat the value, which may be the token itself.
func (h *TokenHash) UnmarshalText(value []byte) (err error) {
	if h.sum, err = digest.Parse(string(value)); err != nil {
		return errors.New("must be the token's SHA-256 as 64 hex digits, and not the token itself; anchord token SOURCE prints both")
	}
	if *h == HashToken("") || *h == HashToken("\n") {
		return errors.New("is the SHA-256 of an empty token; make a token with anchord token SOURCE")
	}
	return nil
}

// An OptionalAddress is an [Address], or empty for a server that is off.
type OptionalAddress struct{ Address }

// UnmarshalText reads an address, or nothing.
func (a *OptionalAddress) UnmarshalText(value []byte) error {
	if fold(value) == "" {
		a.Address = ""
		return nil
	}
	return a.Address.UnmarshalText(value)
}

func (a API) validate() (key string, err error) {
	if (a.TLSCert == "") != (a.TLSKey == "") {
		return "tls_cert", errors.New("give both tls_cert and tls_key, or neither")
	}
	first := map[TokenHash]int{}
	for i, client := range a.Clients {
		table := fmt.Sprintf("clients[%d]", i+1)
		switch {
		case client.Source == "":
			return table + ".source", errors.New(`missing; name the source that the token stands for, as in "ci"`)
		case client.TokenHash == TokenHash{}:
			return table + ".token_sha256", fmt.Errorf("missing; anchord token %s makes a token and prints this table", client.Source)
		case first[client.TokenHash] > 0:
			return table + ".token_sha256", fmt.Errorf("api.clients[%d] has it too, and a token stands for one client", first[client.TokenHash])
		}
		first[client.TokenHash] = i + 1
	}
	return "", nil
}

// warnings describes what is allowed, but is unlikely to be meant.
func (a API) warnings() (warnings []string) {
	switch {
	case !a.IsOn() && len(a.Clients) > 0:
		warnings = append(warnings, `api.clients are listed, but the HTTP API is off; set api.listen, such as to "127.0.0.1:8464"`)
	case a.IsOn() && len(a.Clients) == 0:
		warnings = append(warnings, "the HTTP API has no client, so it refuses every request; add one with anchord token SOURCE")
	}
	if a.IsOn() && !a.Listen.IsLoopback() && !a.HasTLS() {
		warnings = append(warnings, fmt.Sprintf("the HTTP API listens on %s without TLS, so its tokens cross the network unencrypted, and anyone who reads one can use it; "+
			"set api.tls_cert and api.tls_key, or listen on loopback behind a proxy that has TLS", a.Listen.Address))
	}
	return warnings
}
