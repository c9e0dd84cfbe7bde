// Package base64text reads base64 as producers write it.
package base64text

import (
	"encoding/base64"
	"strings"
)

// Decode takes either alphabet, padded or not: no text decodes in two ways.
func Decode(s string) ([]byte, error) {
	s = strings.ReplaceAll(s, "-", "+")
	s = strings.ReplaceAll(s, "_", "/")
	return base64.RawStdEncoding.Strict().DecodeString(strings.TrimRight(s, "="))
}
