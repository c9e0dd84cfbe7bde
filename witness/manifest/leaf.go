package manifest

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/base64text"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// leaf returns the step's leaf bytes under the passport.
func (s step) leaf(p anchor.Passport) ([]byte, error) {
	if s.form == element && p.Name() == anchor.LogLines {
		return s.line()
	}
	leaf, err := s.leafText(p.LeafRule)
	if err != nil || p.Encoding == anchor.UTF8 {
		return leaf, err
	}
	return leafBytes(strings.TrimSpace(string(leaf)), p.Encoding)
}

func (s step) leafText(rule anchor.LeafRule) ([]byte, error) {
	switch {
	case s.form == finished, s.form == jsonLine && rule == anchor.Raw:
		return s.data, nil
	case rule == anchor.Raw:
		_, err := strictjson.String(s.data)
		return nil, fmt.Errorf(`under leaf_rule "raw" a step %w`, err)
	}
	members, err := strictjson.ReadObject(s.data)
	if err != nil {
		return nil, err
	}
	parts := strings.Split(string(rule), ":")
	for i, name := range parts {
		value, ok := members[name]
		if !ok || value.Kind() == 'n' {
			return nil, fmt.Errorf("has no %q, which leaf_rule %q needs", name, rule)
		}
		if parts[i], err = memberText(name, value); err != nil {
			return nil, strictjson.In(name, err)
		}
	}
	return []byte(strings.Join(parts, ":")), nil
}

func namesMember(rule anchor.LeafRule, name string) bool {
	return slices.Contains(strings.Split(string(rule), ":"), name)
}

func memberText(name string, value jsontext.Value) (string, error) {
	isHash := strings.HasSuffix(name, "_hash")
	if value.Kind() == '0' && !isHash {
		n, err := strictjson.Integer(value)
		return n.String(), err
	}
	s, err := strictjson.String(value)
	if err != nil || !isHash {
		return s, err
	}
	digits := strings.TrimPrefix(strings.ToLower(s), "sha256:")
	if _, err := hex.DecodeString(digits); err != nil || digits == "" {
		return "", fmt.Errorf("%s is not a hash in hex", text.Quote(s))
	}
	return digits, nil
}

// leafBytes decodes a leaf's text.
func leafBytes(leaf string, encoding anchor.Encoding) (b []byte, err error) {
	switch encoding {
	case anchor.Hex:
		b, err = hex.DecodeString(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(leaf), "sha256:"), "0x"))
	case anchor.Base64:
		b, err = base64text.Decode(leaf)
	default:
		return nil, fmt.Errorf("unknown encoding %q", encoding)
	}
	if err != nil {
		return nil, fmt.Errorf("the leaf is not valid %s", encoding) // its text may be private
	}
	return b, nil
}
