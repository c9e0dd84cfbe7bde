// Package config reads the daemon's configuration. Every key is described in
// docs/configuration.md.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// Config is the daemon's configuration.
type Config struct {
	// DataDir holds the embedded server's streams, the index, and the local
	// relay's events. It is empty only if there is no home directory either.
	DataDir string
	// KeyFile holds the signing key. Without it, one is made in DataDir.
	KeyFile string
	// PassphraseFile opens the key, if that is encrypted.
	PassphraseFile string
	// Signer, if it is set, holds the key instead.
	Signer Signer

	Quorum  Quorum
	Require Requirement

	NATS NATS
	HTTP struct {
		Listen Address
		// Hosts are other names under which it is reached.
		Hosts []Host
	}
	// API serves the calls over HTTP, apart from the status page, which has no log-in.
	API API
	// LocalRelay runs only while Relays is empty.
	LocalRelay struct {
		Listen Address
	}
	Relays []Relay
	Inputs []Input

	// Reread is how relays are asked whether they still serve old anchors.
	Reread Reread
	// Checkpoint is how often the journal itself is anchored. Zero is never.
	Checkpoint struct {
		Interval Duration
	}

	Batch Batch
	// TSA is an RFC 3161 authority. Without one, anchors get no token.
	TSA struct {
		URL AuthorityURL
		// Rate bounds the requests to it.
		Rate Rate
	}
	OTS OTS

	doc *document
}

// Blame puts the key, and the place where it was set, ahead of err.
func (c *Config) Blame(key string, err error) error { return c.doc.errorAt(key, err) }

// Reread is the schedule and the budget for reading old anchors again.
type Reread struct {
	// Interval is from the start of one pass to the next. Zero is never.
	Interval Duration
	// Rate bounds the requests to each relay.
	Rate Rate
}

// NATS says which server to use, and under what names.
type NATS struct {
	// URL names an external server. Without it, one is embedded.
	URL    ServerURL
	Listen Address // embedded only
	Sync   Sync    // embedded only
	// Replicas is how many servers of a cluster keep each stream.
	Replicas Replicas
	// MaxBytes limits each stream that the daemon makes. Zero sets no limit.
	MaxBytes Size

	// The embedded server demands the token, or the user and password.
	Token           string
	User            string
	Password        string
	CredentialsFile string
	TLSCA           string
	TLSCert         string
	TLSKey          string

	Prefix           names.Prefix
	Domain           names.Name
	RootsStream      names.Name
	JournalStream    names.Name
	DeadLetterStream names.Name
	// DeadLetterTTL is how long a rejected request's bytes are kept.
	DeadLetterTTL Duration
}

// Embedded reports whether the daemon runs its own server.
func (n NATS) Embedded() bool { return n.URL.Secret() == "" }

// A Relay is one relay to publish to.
type Relay struct {
	URL RelayURL
	// Operator is who runs it. Relays with one operator count once.
	Operator string
	Rate     Rate
}

func defaults() Config {
	c := Config{
		Require: Requirement(record.RequireServed),
		NATS:    NATS{Listen: "127.0.0.1:4222", Replicas: 1, DeadLetterTTL: Duration{7 * 24 * time.Hour}},
		Reread:  Reread{Interval: Duration{24 * time.Hour}, Rate: Rate{Gap: 10 * time.Second}},
	}
	c.Batch.Records = RecordsEach
	c.OTS.Window = Duration{time.Minute}
	c.Checkpoint.Interval = Duration{time.Hour}
	c.HTTP.Listen, c.LocalRelay.Listen = "127.0.0.1:8462", "127.0.0.1:8463"
	return c
}

// Load reads the file, if one is named, and then the ANCHORD_* variables. Its
// errors name the file, line and key, and never repeat a credential.
func Load(file string, getenv func(string) string) (*Config, error) {
	c := defaults()
	c.doc = &document{file: file, places: map[string]string{}}
	if err := c.readFile(); err != nil {
		return nil, err
	}
	if err := c.readEnvironment(getenv); err != nil {
		return nil, err
	}
	c.NATS.RootsStream = cmp.Or(c.NATS.RootsStream, names.DefaultRoots)
	c.NATS.JournalStream = cmp.Or(c.NATS.JournalStream, names.DefaultJournal)
	c.NATS.DeadLetterStream = cmp.Or(c.NATS.DeadLetterStream, names.DefaultDeadLetter)
	if key, err := c.validate(); err != nil {
		return nil, c.Blame(key, err)
	}
	return &c, nil
}

// readFile lays the file, if there is one, over the defaults.
func (c *Config) readFile() error {
	if c.doc.file == "" {
		return nil
	}
	f, err := c.doc.decode()
	if err != nil {
		return err
	}
	settings := slices.Concat(
		f.settings(c),
		tableSettings("relays", f.Relays, &c.Relays),
		tableSettings("inputs", f.Inputs, &c.Inputs),
		tableSettings("api.clients", f.API.Clients, &c.API.Clients),
	)
	if err := c.doc.apply(settings...); err != nil {
		return err
	}
	for _, s := range settings {
		if p, ok := s.target.(path); ok {
			p.resolve(filepath.Dir(c.doc.file))
		}
	}
	return nil
}

// Policy returns the policy for new anchors over the given relays.
func (c *Config) Policy(relays []Relay) record.Policy {
	p := record.Policy{Require: record.Requirement(c.Require)}
	for _, r := range relays {
		// Records compare operators exactly, so each gets its first spelling.
		first := slices.IndexFunc(relays, func(other Relay) bool { return policy.SameOperator(other.Operator, r.Operator) })
		operator := strings.ToLower(strings.TrimSpace(relays[first].Operator))
		p.Relays = append(p.Relays, record.PolicyRelay{URL: r.URL.String(), Operator: operator})
	}
	p.Quorum = c.Quorum.of(p.Independent())
	return p
}

const maxRelays = 32

// validate checks what no one value shows, and returns the key at fault.
func (c *Config) validate() (key string, err error) {
	if key, err := c.validateSigner(); err != nil {
		return key, err
	}
	first := map[string]int{}
	for i, r := range c.Relays {
		key, url := fmt.Sprintf("relays[%d].url", i+1), r.URL.String()
		switch {
		case url == "":
			return key, errors.New("missing")
		case first[url] > 0:
			return key, fmt.Errorf("%s is the same relay as relays[%d], and can count only once", url, first[url])
		case i == maxRelays:
			return key, fmt.Errorf("more than %d relays", maxRelays)
		}
		first[url] = i + 1
	}
	// With no relays, the local one is the only voice.
	if p := c.Policy(c.Relays); p.Quorum > max(p.Independent(), 1) {
		return "quorum", fmt.Errorf("%d cannot be reached: %d relays are listed, and %d can count (those with one operator count once)", p.Quorum, len(p.Relays), p.Independent())
	}
	if key, err := c.Batch.validate(); err != nil {
		return "batch." + key, err
	}
	if key, err := c.OTS.validate(); err != nil {
		return "ots." + key, err
	}
	if key, err := c.validateInputs(); err != nil {
		return key, err
	}
	if key, err := c.API.validate(); err != nil {
		return "api." + key, err
	}
	if _, port := c.HTTP.Listen.Split(); port != 0 && c.API.Listen.Address == c.HTTP.Listen {
		return "api.listen", errors.New("is the status page's address, http.listen; the API needs a port of its own")
	}
	key, err = c.NATS.validate()
	return "nats." + key, err
}

func (n NATS) validate() (key string, err error) {
	switch {
	case n.Token != "" && (n.User != "" || n.CredentialsFile != ""):
		return "token", errors.New("give only one of token, user and credentials_file")
	case n.User != "" && n.CredentialsFile != "":
		return "user", errors.New("give only one of token, user and credentials_file")
	case n.User != "" && n.Password == "":
		return "user", errors.New("needs a password")
	case n.User == "" && n.Password != "":
		return "password", errors.New("needs a user")
	case (n.TLSCert == "") != (n.TLSKey == ""):
		return "tls_cert", errors.New("give both tls_cert and tls_key, or neither")
	case n.DeadLetterTTL.Duration < time.Second:
		return "dead_letter_ttl", errors.New(`must be at least "1s"`)
	case !n.Embedded():
		return "", nil
	case n.Replicas > 1:
		return "replicas", errors.New("needs a cluster; the embedded server is one machine, so set url")
	case cmp.Or(n.CredentialsFile, n.TLSCA, n.TLSCert) != "":
		return "url", errors.New("missing; credentials_file and tls_* are for an external server")
	case !n.Listen.IsLoopback() && n.Token == "" && n.User == "":
		return "listen", errors.New("is not on loopback, so anyone could write the journal; set token, or user and password")
	}
	return "", nil
}
