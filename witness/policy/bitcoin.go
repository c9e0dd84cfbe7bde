package policy

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

// DefaultBitcoinMargin allows for a block whose time is earlier than the truth.
const DefaultBitcoinMargin = 3 * time.Hour

// A HeaderSourceKind is a way to get Bitcoin's block headers. Its value is the policy's key.
type HeaderSourceKind string

// The kinds.
const (
	BitcoinRPC     HeaderSourceKind = "bitcoin_rpc"     // a node's JSON-RPC URL
	Esplora        HeaderSourceKind = "esplora"         // the URL of an Esplora API
	BitcoinHeaders HeaderSourceKind = "bitcoin_headers" // a file's name
)

// A HeaderSource is whom an auditor trusts to say which block is at each height. It
// prints as a URL's scheme and host alone, since any other part may be a secret. The
// zero value is no source.
type HeaderSource struct {
	kind          HeaderSourceKind
	secret, shown string
}

// ParseHeaderSource reads a URL, or for [BitcoinHeaders], a file's name. Its error does not repeat it.
func ParseHeaderSource(kind HeaderSourceKind, location string) (HeaderSource, error) {
	location = strings.TrimSpace(location)
	if kind == BitcoinHeaders {
		if strings.Contains(location, "://") {
			return HeaderSource{}, errors.New("must be a file's name, and not a URL")
		}
		return HeaderSource{kind, location, filepath.Base(location)}, nil
	}
	u, err := url.Parse(location)
	// An "@" past the host means that a password was cut in two, and part of it taken for the host.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return HeaderSource{}, errors.New("not a URL; write it as http://host:port or https://host/path, with any user and password percent-encoded")
	}
	return HeaderSource{kind, location, u.Scheme + "://" + u.Host}, nil
}

// Kind is empty for no source.
func (s HeaderSource) Kind() HeaderSourceKind { return s.kind }

// Secret returns the whole URL, or the file's name.
func (s HeaderSource) Secret() string { return s.secret }

func (s HeaderSource) String() string { return s.shown }

// Margin returns what is added to a block's time to give a bound.
func (p *Policy) Margin() time.Duration {
	if p.BitcoinMargin == nil {
		return DefaultBitcoinMargin
	}
	return *p.BitcoinMargin
}

func (f file) bitcoin(p *Policy) error {
	for kind, location := range map[HeaderSourceKind]string{BitcoinRPC: f.Time.BitcoinRPC, Esplora: f.Time.Esplora, BitcoinHeaders: f.Time.BitcoinHeaders} {
		if location == "" {
			continue
		}
		if p.Headers.kind != "" {
			return fmt.Errorf("time: give only one of %s, %s and %s", BitcoinRPC, Esplora, BitcoinHeaders)
		}
		var err error
		if p.Headers, err = ParseHeaderSource(kind, location); err != nil {
			return strictjson.In("time."+string(kind), err)
		}
	}
	if p.Headers.kind == BitcoinHeaders && !filepath.IsAbs(p.Headers.secret) {
		p.Headers.secret = filepath.Join(f.dir, p.Headers.secret)
	}
	return f.bitcoinMargin(p)
}

func (f file) bitcoinMargin(p *Policy) error {
	if f.Time.BitcoinMargin == nil {
		return nil
	}
	if d, err := time.ParseDuration(spelling(f.Time.BitcoinMargin)); err == nil && d == 0 {
		p.BitcoinMargin = &d
		return nil
	}
	margin, err := duration("bitcoin_margin", f.Time.BitcoinMargin)
	p.BitcoinMargin = &margin
	return err
}

// hasSecret reports whether the source is a URL with more than it prints.
func (s HeaderSource) hasSecret() bool {
	return s.kind != BitcoinHeaders && strings.TrimSuffix(s.secret, "/") != s.shown
}
