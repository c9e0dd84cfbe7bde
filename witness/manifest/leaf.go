package manifest

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// leafText applies a leaf rule to one step. A string is taken as finished.
func leafText(step jsontext.Value, rule anchor.LeafRule) (string, error) {
	if step.Kind() == '"' {
		return strictjson.String(step)
	}
	if rule == anchor.Raw {
		_, err := strictjson.String(step)
		return "", fmt.Errorf(`under leaf_rule "raw" a step %w`, err)
	}
	members, err := strictjson.ReadObject(step)
	if err != nil {
		return "", err
	}
	parts := strings.Split(string(rule), ":")
	for i, name := range parts {
		value, ok := members[name]
		if !ok || value.Kind() == 'n' {
			return "", fmt.Errorf("has no %q, which leaf_rule %q needs", name, rule)
		}
		if parts[i], err = memberText(name, value); err != nil {
			return "", strictjson.In(name, err)
		}
	}
	return strings.Join(parts, ":"), nil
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
	case anchor.UTF8:
		return []byte(leaf), nil
	case anchor.Hex:
		b, err = hex.DecodeString(strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(leaf), "sha256:"), "0x"))
	case anchor.Base64:
		b, err = decodeBase64(leaf)
	default:
		return nil, fmt.Errorf("unknown encoding %q", encoding)
	}
	if err != nil {
		return nil, fmt.Errorf("the leaf %s is not valid %s", text.Quote(leaf), encoding)
	}
	return b, nil
}

// decodeBase64 takes either alphabet, padded or not: no text decodes two ways.
func decodeBase64(s string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(s, "-_") {
		encoding = base64.RawURLEncoding
	}
	return encoding.Strict().DecodeString(strings.TrimRight(s, "="))
}
