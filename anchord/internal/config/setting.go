package config

import (
	"encoding"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A setting is one key, what it was given, and where that belongs in a [Config].
type setting struct {
	key    string
	stated value
	target target
}

// A target checks a value and keeps it. Its errors never repeat a secret.
type target interface{ set(value) error }

// apply stops at the first setting that is at fault.
func (d *document) apply(settings ...setting) error {
	for _, s := range settings {
		if s.stated == nil {
			continue
		}
		err := s.target.set(s.stated)
		if item, ok := errors.AsType[itemError](err); ok {
			return d.errorAt(fmt.Sprintf("%s[%d]", s.key, item.number), item.error)
		} else if err != nil {
			return d.errorAt(s.key, err)
		}
	}
	return nil
}

var errNotText = errors.New("must be text in quotes")

// plain takes text as it is.
type plain struct{ to *string }

func (p plain) set(v value) error {
	s, ok := v.(string)
	if !ok {
		return errNotText
	}
	*p.to = s
	return nil
}

// path takes the name of a file or a folder.
type path struct{ to *string }

func (p path) set(v value) error { return plain(p).set(v) }

// resolve makes a path in the file mean the same from any working directory.
func (p path) resolve(dir string) {
	if rest, ok := strings.CutPrefix(*p.to, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			*p.to = filepath.Join(home, rest)
			return
		}
	}
	if *p.to != "" && !filepath.IsAbs(*p.to) {
		*p.to = filepath.Join(dir, *p.to)
	}
}

// parsed takes text or a number: TOML lets people quote a number or not.
type parsed struct{ to encoding.TextUnmarshaler }

func (p parsed) set(v value) error {
	switch v.(type) {
	case string, int64, float64:
		return p.to.UnmarshalText(fmt.Append(nil, v))
	}
	return errNotText
}

// A list takes an array, each of whose items is parsed. A variable joins them by commas.
type list[T any, P unmarshaler[T]] struct {
	to      *[]T
	example string
}

type unmarshaler[T any] interface {
	*T
	encoding.TextUnmarshaler
}

func listOf[T any, P unmarshaler[T]](to *[]T, example string) target { return list[T, P]{to, example} }

// An itemError is the fault of one item of a list, counted from 1.
type itemError struct {
	error
	number int
}

func (l list[T, P]) set(v value) error {
	items, ok := v.([]any)
	if !ok {
		return fmt.Errorf("must be a list, such as %s", l.example)
	}
	*l.to = nil
	for i, stated := range items {
		var item T
		if err := (parsed{P(&item)}).set(stated); err != nil {
			return itemError{err, i + 1}
		}
		*l.to = append(*l.to, item)
	}
	return nil
}

func (list[T, P]) isList() {}
