package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// readEnvironment lays the variables over the file. Each key has one, such as
// ANCHORD_NATS_URL for nats.url.
func (c *Config) readEnvironment(getenv func(string) string) error {
	var variables []string
	lookUp := func(key string) string {
		variable := variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		variables = append(variables, variable)
		stated := getenv(variable)
		if stated != "" {
			maps.DeleteFunc(c.doc.places, func(k, _ string) bool { return strings.HasPrefix(k, key+"[") })
			c.doc.places[key] = variable
		}
		return stated
	}

	var settings []setting
	for _, s := range new(file).settings(c) {
		stated := lookUp(s.key)
		if stated == "" {
			continue
		}
		s.stated = stated
		if _, ok := s.target.(interface{ isList() }); ok {
			s.stated = splitList(stated)
		}
		settings = append(settings, s)
	}
	if urls := lookUp("relays"); urls != "" {
		var tables []relayTable
		for _, url := range splitList(urls) {
			tables = append(tables, relayTable{URL: url})
		}
		settings = append(settings, tableSettings("relays", tables, &c.Relays)...)
	}
	for _, key := range []string{"inputs", "api.clients"} {
		if len(splitList(lookUp(key))) > 0 {
			return c.Blame(key, fmt.Errorf("no variable can hold these; write each one in the file as its own table, headed [[%s]]", key))
		}
	}
	if err := c.doc.apply(settings...); err != nil {
		return err
	}

	c.doc.warnings = unknownVariables(variables, getenv)
	if c.DataDir == "" {
		if state := getenv("XDG_STATE_HOME"); state != "" {
			c.DataDir = filepath.Join(state, "anchord")
		} else if home, err := os.UserHomeDir(); err == nil {
			c.DataDir = filepath.Join(home, ".local", "state", "anchord")
		}
	}
	return nil
}

func splitList(joined string) (items []any) {
	for item := range strings.FieldsSeq(strings.ReplaceAll(joined, ",", " ")) {
		items = append(items, item)
	}
	return items
}
