package config

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A key that the decoder takes, and no setting reads, would be ignored in silence.
func TestEveryKeyHasASetting(t *testing.T) {
	var c Config
	var read []string
	for _, s := range slices.Concat(
		new(file).settings(&c),
		tableSettings("relays", make([]relayTable, 1), &c.Relays),
		tableSettings("inputs", make([]inputTable, 1), &c.Inputs),
		tableSettings("api.clients", make([]clientTable, 1), &c.API.Clients),
	) {
		read = append(read, strings.ReplaceAll(s.key, "[1]", ""))
	}
	decoded := leafKeys("", reflect.TypeFor[file]())
	slices.Sort(read)
	slices.Sort(decoded)
	if !slices.Equal(read, decoded) {
		t.Errorf("the settings read\n%v\nand the decoder takes\n%v", read, decoded)
	}
}

func leafKeys(prefix string, table reflect.Type) (keys []string) {
	for i, key := range keysOf(table) {
		if inner := leafKeys(prefix+key+".", tableOf(table).Field(i).Type); inner != nil {
			keys = append(keys, inner...)
		} else {
			keys = append(keys, prefix+key)
		}
	}
	return keys
}
