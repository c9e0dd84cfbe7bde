package config

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

const variablePrefix = "ANCHORD_"

// Warnings describes each ANCHORD_* variable that is set and has no effect, each
// input that may misread a root, and an HTTP API that is of no use or exposes its tokens.
// It never repeats a variable's value, which may be a secret.
func (c *Config) Warnings() []string {
	return slices.Concat(c.doc.warnings, c.inputWarnings(), c.API.warnings())
}

// unknownVariables takes the names from the process, since getenv cannot list
// them, and keeps to those that getenv has too.
func unknownVariables(keys []string, getenv func(string) string) (warnings []string) {
	// The commands read ANCHORD_CONFIG.
	known := append(slices.Clone(keys), "ANCHORD_CONFIG")
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(entry, "=")
		value := getenv(name)
		if !strings.HasPrefix(name, variablePrefix) || value == "" || slices.Contains(known, name) || forAnotherProgram(name, value) {
			continue
		}
		advice := "remove it, or name it after a key, as ANCHORD_NATS_URL is after nats.url"
		if near := nearest(name, known); near != "" {
			advice = "did you mean " + near + "?"
		}
		warnings = append(warnings, fmt.Sprintf("the variable %s is unknown, and is ignored; %s", text.Clip(name, 80), advice))
	}
	return warnings
}

// Kubernetes sets these for each Service whose name starts with "anchord".
var serviceVariable = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)$`)

func forAnotherProgram(name, value string) bool {
	switch {
	case name == "ANCHORD_PASSWORD": // configs/nats-accounts.conf gives it to the server
		return true
	case strings.HasSuffix(name, "_PORT") && strings.Contains(value, "://"): // a Service's, not a port number
		return true
	}
	return serviceVariable.MatchString(name)
}

// nearest returns the known name that is closest, or "" if none is close.
func nearest(name string, known []string) (best string) {
	word := strings.ToUpper(strings.TrimPrefix(name, variablePrefix))
	limit := max(2, len(word)/3)
	for _, candidate := range known {
		key := strings.TrimPrefix(candidate, variablePrefix)
		distance := levenshtein.ComputeDistance(word, key)
		// A part was left off or added, as in ANCHORD_TSA or ANCHORD_RELAYS_URL.
		if strings.HasPrefix(key, word+"_") || strings.HasSuffix(key, "_"+word) || strings.HasPrefix(word, key+"_") {
			distance = min(distance, 2)
		}
		if distance <= limit {
			best = candidate
			limit = distance - 1
		}
	}
	return best
}
