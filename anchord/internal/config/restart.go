package config

import (
	"reflect"
	"slices"
)

// NeedsRestart lists the keys in which next differs, bar those that a reload
// applies.
func (c *Config) NeedsRestart(next *Config) (keys []string) {
	reloaded := []string{"quorum", "require"}
	// A certificate can be replaced, but TLS cannot be turned on or off.
	if c.API.HasTLS() == next.API.HasTLS() {
		reloaded = append(reloaded, "api.tls_cert", "api.tls_key")
	}
	was := new(file).settings(c)
	for i, s := range new(file).settings(next) {
		if !slices.Contains(reloaded, s.key) && !reflect.DeepEqual(s.target, was[i].target) {
			keys = append(keys, s.key)
		}
	}
	if !reflect.DeepEqual(c.Inputs, next.Inputs) {
		keys = append(keys, "inputs")
	}
	slices.Sort(keys)
	return keys
}
