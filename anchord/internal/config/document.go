package config

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

const maxFile = 1 << 20

// A document remembers where each key was set. Keys are written as
// "nats.listen" and "relays[2].url".
type document struct {
	file string
	// places has a file and line, or a variable.
	places   map[string]string
	warnings []string
}

// errorAt blames the key, or if it was not set, the nearest table that was. It
// keeps nil.
func (d *document) errorAt(key string, err error) error {
	if err == nil {
		return nil
	}
	for k := key; k != ""; k = k[:max(0, strings.LastIndexAny(k, ".["))] {
		if place, ok := d.places[k]; ok {
			return fmt.Errorf("%s: %s: %w", place, key, err)
		}
	}
	if d.file == "" {
		return fmt.Errorf("%s: %w", key, err)
	}
	return fmt.Errorf("%s: %s: %w", d.file, key, err)
}

// decode reads the file with go-toml's strict decoder. It never passes on the decoder's
// picture of a faulty line, which may hold a secret.
func (d *document) decode() (f file, err error) {
	data, err := text.ReadFile(d.file, maxFile)
	if err != nil {
		return f, err
	}
	// With the syntax known to be good, any other fault can be traced to a key.
	if err := toml.Unmarshal(data, new(map[string]any)); err != nil {
		return f, d.syntaxError(data, err)
	}
	keys := locate(data)
	for _, k := range slices.Backward(keys) {
		d.places[k.name] = fmt.Sprintf("%s:%d", d.file, k.line)
	}

	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&f)
	_, hasUnknown := errors.AsType[*toml.StrictMissingError](err)
	// The decoder ignores case, so that a later "Quorum" would quietly replace "quorum".
	if hasUnknown || slices.ContainsFunc(keys, hasCapitals) {
		if err := d.unknownKey(keys); err != nil {
			return f, err
		}
	}
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		return f, d.notATable(keys, fault)
	}
	if err != nil {
		return f, fmt.Errorf("%s: %w", d.file, err)
	}
	return f, nil
}

func hasCapitals(k locatedKey) bool { return k.name != strings.ToLower(k.name) }

var leadingKey = regexp.MustCompile(`^\s*([a-z0-9_.]+)\s*=`)

func (d *document) syntaxError(data []byte, err error) error {
	place := d.file
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		place = fmt.Sprintf("%s:%d", place, line)
		if key := leadingKey.FindStringSubmatch(strings.Split(string(data), "\n")[line-1]); key != nil {
			place += ": " + key[1]
		}
	}
	return fmt.Errorf("%s: not valid TOML: %s", place, strings.TrimPrefix(err.Error(), "toml: "))
}

// unknownKey names the first key that its table lacks, and suggests another. The
// decoder's own error does not say which part of a dotted key it means, or which
// table of an array.
func (d *document) unknownKey(keys []locatedKey) error {
	for _, k := range keys {
		table, name := k.parts[:len(k.parts)-1], k.parts[len(k.parts)-1]
		known := keysOf(typeAt(table))
		if known == nil || slices.Contains(known, name) {
			continue
		}
		return d.errorAt(k.name, errors.New("unknown key; "+hint(name, known)))
	}
	return nil
}

// hint suggests one of the table's own keys. A key that was added at the end of the file
// often lies below the wrong table, so it also names the tables that have this one.
func hint(name string, known []string) string {
	top := keysOf(typeAt(nil))
	if slices.Contains(top, name) {
		return "it belongs above the first [table]"
	}
	var headers []string
	for _, table := range top {
		if t := typeAt([]string{table}); t.Kind() == reflect.Struct && slices.Contains(keysOf(t), name) {
			headers = append(headers, "["+table+"]")
		}
	}
	suggestion := text.Suggest(name, known)
	if headers == nil || slices.ContainsFunc(known, func(key string) bool { return strings.HasPrefix(key, name) }) {
		return suggestion
	}
	return fmt.Sprintf("%s (there is such a key under %s)", suggestion, strings.Join(headers, " and "))
}

// notATable explains the one other fault that the decoder can find, since every key
// but a table's takes any value.
func (d *document) notATable(keys []locatedKey, fault *toml.DecodeError) error {
	k := keyAt(keys, fault)
	// An array within an array has no place of its own, so only the decoder's key names it.
	if keysOf(typeAt(k.parts)) == nil && len(fault.Key()) > 0 {
		k = locatedKey{name: strings.Join(fault.Key(), "."), parts: fault.Key()}
	}
	header := strings.Join(k.parts, ".")
	if t := typeAt(k.parts); t != nil && t.Kind() == reflect.Slice {
		return d.errorAt(k.name, fmt.Errorf("write each one as its own table, headed [[%s]]", header))
	}
	return d.errorAt(header, fmt.Errorf("must be a table, headed [%s]", header))
}

// typeAt returns the type that [file] has for a key, or nil.
func typeAt(parts []string) reflect.Type {
	t := reflect.TypeFor[file]()
	for _, part := range parts {
		i := slices.Index(keysOf(t), part)
		if i < 0 {
			return nil
		}
		t = tableOf(t).Field(i).Type
	}
	return t
}

// keysOf returns the keys of a table or of an array's tables, and otherwise nil.
func keysOf(t reflect.Type) (keys []string) {
	if t == nil || tableOf(t).Kind() != reflect.Struct {
		return nil
	}
	for field := range tableOf(t).Fields() {
		keys = append(keys, field.Tag.Get("toml"))
	}
	return keys
}

func tableOf(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Slice {
		return t.Elem()
	}
	return t
}
