package config

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/nostranchor/nostr-anchor/witness/text"
)

const maxFile = 1 << 20

// A document remembers where each key was set. Keys are written as
// "nats.listen" and "relays[2].url".
type document struct {
	file   string
	places map[string]string
	// variables are those that stand for a key, whether they are set or not.
	variables []string
	warnings  []string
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

// decode lays the file over c. go-toml checks the syntax. The values are placed
// here, so that every fault names its line and key, and none repeats a secret.
func (d *document) decode(c *Config) error {
	data, err := text.ReadFile(d.file, maxFile)
	if err != nil {
		return err
	}
	var table map[string]any
	if err := toml.Unmarshal(data, &table); err != nil {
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
	d.locate(data)
	return d.set(reflect.ValueOf(c).Elem(), "", table)
}

var leadingKey = regexp.MustCompile(`^\s*([a-z_.]+)\s*=`)

// locate finds the line of each key in a document that is known to parse.
func (d *document) locate(data []byte) {
	var p unstable.Parser
	p.Reset(data)
	mark := func(key string, line int) {
		d.places[key] = cmp.Or(d.places[key], fmt.Sprintf("%s:%d", d.file, line))
	}
	table, seen := "", map[string]int{}
	for p.NextExpression() {
		node, key, line := p.Expression(), "", 0
		if node.Kind == unstable.KeyValue {
			key = table
		}
		for parts := node.Key(); parts.Next(); {
			key, line = join(key, string(parts.Node().Data)), p.Shape(parts.Node().Raw).Start.Line
			mark(key, line)
		}
		if node.Kind == unstable.ArrayTable {
			seen[key]++
			key = fmt.Sprintf("%s[%d]", key, seen[key])
			mark(key, line)
		}
		if node.Kind != unstable.KeyValue {
			table = key
		}
	}
}

func join(table, key string) string { return strings.TrimPrefix(table+"."+key, ".") }

func parserOf(target reflect.Value) (encoding.TextUnmarshaler, bool) {
	return reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr())
}

func (d *document) set(target reflect.Value, key string, value any) error {
	parser, parses := parserOf(target)
	var err error
	switch v := value.(type) {
	case map[string]any:
		if passport, ok := parser.(*Passport); ok {
			return d.errorAt(key, passport.readTable(v))
		}
		if !parses && target.Kind() == reflect.Struct {
			return d.setTable(target, key, v)
		}
	case []any:
		if target.Kind() == reflect.Slice {
			target.Set(reflect.MakeSlice(target.Type(), len(v), len(v)))
			for i := 0; i < len(v) && err == nil; i++ {
				err = d.set(target.Index(i), fmt.Sprintf("%s[%d]", key, i+1), v[i])
			}
			return err
		}
	case string, int64, float64:
		if parses {
			return d.errorAt(key, parser.UnmarshalText(fmt.Append(nil, v)))
		}
		if s, ok := v.(string); ok && target.Kind() == reflect.String {
			target.SetString(s)
			return nil
		}
	}
	switch name, _, inList := strings.Cut(key, "["); {
	case parses || target.Kind() == reflect.String:
		return d.errorAt(key, errors.New("must be text in quotes"))
	case target.Type() == reflect.TypeFor[[]Host]():
		return d.errorAt(key, errors.New(`must be a list, such as ["anchors.example"]`))
	case target.Type() == reflect.TypeFor[[]Source]():
		return d.errorAt(key, errors.New(`must be a list, such as ["ledger"]`))
	case inList || target.Kind() == reflect.Slice:
		return d.errorAt(key, fmt.Errorf("write each one as its own table, headed [[%s]]", name))
	default:
		return d.errorAt(key, fmt.Errorf("must be a table, headed [%s]", key))
	}
}

func (d *document) setTable(target reflect.Value, table string, values map[string]any) error {
	fields := fieldsOf(target)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, ok := fields[name]
		if !ok {
			hint := text.Suggest(name, slices.Sorted(maps.Keys(fields)))
			if _, top := fieldsOf(reflect.ValueOf(Config{}))[name]; top {
				hint = "it belongs above the first [table]"
			}
			return d.errorAt(join(table, name), errors.New("unknown key; "+hint))
		}
		if err := d.set(field, join(table, name), values[name]); err != nil {
			return err
		}
	}
	return nil
}

func fieldsOf(v reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		if field.IsExported() {
			fields[field.Tag.Get("toml")] = value
		}
	}
	return fields
}
