package config

import (
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// readEnvironment lays the variables over the file. Each key has one, such as
// ANCHORD_NATS_URL for nats.url.
func (c *Config) readEnvironment(getenv func(string) string) error {
	if err := c.doc.override(reflect.ValueOf(c).Elem(), "", getenv); err != nil {
		return err
	}
	c.doc.warnings = unknownVariables(c.doc.variables, getenv)
	if c.DataDir == "" {
		if state := getenv("XDG_STATE_HOME"); state != "" {
			c.DataDir = filepath.Join(state, "anchord")
		} else if home, err := os.UserHomeDir(); err == nil {
			c.DataDir = filepath.Join(home, ".local", "state", "anchord")
		}
	}
	return nil
}

func (d *document) override(target reflect.Value, key string, getenv func(string) string) error {
	if _, parses := parserOf(target); !parses && target.Kind() == reflect.Struct {
		fields := fieldsOf(target)
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if err := d.override(fields[name], join(key, name), getenv); err != nil {
				return err
			}
		}
		return nil
	}
	variable := variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
	d.variables = append(d.variables, variable)
	value := getenv(variable)
	if value == "" {
		return nil
	}
	maps.DeleteFunc(d.places, func(k, _ string) bool { return strings.HasPrefix(k, key+"[") })
	d.places[key] = variable
	if target.Kind() != reflect.Slice {
		return d.set(target, key, value)
	}
	var list []any
	for item := range strings.FieldsSeq(strings.ReplaceAll(value, ",", " ")) {
		if key == "relays" {
			list = append(list, map[string]any{"url": item})
		} else {
			list = append(list, item)
		}
	}
	return d.set(target, key, list)
}

// NeedsRestart lists the keys in which next differs, bar those that a reload
// applies.
func (c *Config) NeedsRestart(next *Config) (keys []string) {
	reloaded := []string{"relays", "quorum", "require", "api"}
	was := fieldsOf(reflect.ValueOf(*c))
	for name, value := range fieldsOf(reflect.ValueOf(*next)) {
		if !slices.Contains(reloaded, name) && !reflect.DeepEqual(value.Interface(), was[name].Interface()) {
			keys = append(keys, name)
		}
	}
	if c.API.Listen != next.API.Listen {
		keys = append(keys, "api.listen")
	}
	if c.API.HasTLS() != next.API.HasTLS() {
		keys = append(keys, "api.tls_cert")
	}
	slices.Sort(keys)
	return keys
}
