package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/nostranchor/nostr-anchor/anchord/internal/inputs"
	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// An Input is a subject on which a producer already publishes its roots.
type Input struct {
	Subject string
	// Stream is someone else's that holds the subject, if there is one.
	Stream   names.Name
	Source   anchor.Source
	Passport Passport
	// Size and Scope may be empty, for none.
	Root  Pointer
	Size  Pointer
	Scope Pointer
	// RootEncoding may be empty, for hex or base64.
	RootEncoding inputs.RootEncoding
}

// A Pointer is an RFC 6901 JSON pointer.
type Pointer struct{ jsontext.Pointer }

// UnmarshalText reads a pointer. A plain name stands for that member.
func (p *Pointer) UnmarshalText(value []byte) error {
	s := strings.TrimSpace(string(value))
	if s != "" && !strings.ContainsAny(s, "/.$[#") {
		s = "/" + s
	}
	p.Pointer = jsontext.Pointer(s)
	if !p.IsValid() {
		return fmt.Errorf(`%s is not a JSON pointer such as "/tree/root"`, text.Quote(s))
	}
	return nil
}

// A Passport is written as a built-in's name, or as a table.
type Passport struct{ anchor.Passport }

// UnmarshalText reads a built-in's name.
func (p *Passport) UnmarshalText(value []byte) error {
	return p.readTable(map[string]any{"construction": string(value)})
}

func (p *Passport) set(v value) error {
	if table, ok := v.(map[string]any); ok {
		return p.readTable(table)
	}
	return parsed{p}.set(v)
}

func (p *Passport) readTable(table map[string]any) error {
	data, err := json.Marshal(table)
	if err == nil {
		p.Passport, err = anchor.ParsePassport(data)
	}
	return err
}

func (c *Config) inputWarnings() (warnings []string) {
	for i, in := range c.Inputs {
		if in.RootEncoding == "" {
			warnings = append(warnings, fmt.Sprintf("inputs[%d] names no root_encoding, so a root in base58 may be taken for base64 and signed wrongly; "+
				`set root_encoding to "hex", "base64" or "base58"`, i+1))
		}
	}
	return warnings
}

const maxInputs = 32

func (c *Config) validateInputs() (key string, err error) {
	first := map[string]int{}
	for i, in := range c.Inputs {
		key, err := in.validate(c.NATS.Prefix)
		// In lower case, since a stream is named after it, and is a folder.
		source := strings.ToLower(string(in.Source))
		switch {
		case err != nil:
		case first[source] > 0:
			key, err = "source", fmt.Errorf("inputs[%d] has it too; choose another, or cover both subjects with a wildcard", first[source])
		case i == maxInputs:
			key, err = "subject", fmt.Errorf("more than %d inputs", maxInputs)
		}
		if err != nil {
			return fmt.Sprintf("inputs[%d].%s", i+1, key), err
		}
		first[source] = i + 1
	}
	return "", nil
}

func (in Input) validate(prefix names.Prefix) (key string, err error) {
	switch {
	case !server.IsValidSubject(in.Subject):
		return "subject", errors.New(`must be a NATS subject, such as "ledger.sealed" or "ledger.*.sealed"`)
	case server.SubjectsCollide(in.Subject, prefix.Under(">")), strings.HasPrefix(in.Subject, "$"), strings.HasPrefix(in.Subject, "_INBOX."):
		return "subject", errors.New("takes in the daemon's or the server's own subjects; narrow it")
	case in.Passport.SchemaVersion == 0:
		return "passport", errors.New(`missing; a root does not say how it was built, so add one, such as "rfc6962"`)
	case in.Root.Pointer == "":
		return "root", errors.New(`missing; say where the root is, as in "/tree/root"`)
	case in.Size.Pointer != "" && in.Passport.LeafCount != 0:
		return "size", errors.New("contradicts the passport, which fixes leaf_count")
	case in.Source == "":
		return "source", errors.New(`missing; name the producer, as in "ledger"`)
	}
	if _, err := anchor.ParseSource(string(in.Source)); err != nil {
		return "source", errors.New(strings.TrimPrefix(err.Error(), "source: "))
	}
	return "", nil
}
