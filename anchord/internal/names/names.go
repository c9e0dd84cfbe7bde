// Package names spells the NATS subjects, streams and headers that the daemon
// and its clients share. They are specified in docs/nats.md.
package names

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// StateHeader holds a record's state, so that subscribers can skip its body.
const StateHeader = "Anchor-State"

// Any stands for every source or every anchor id.
const Any = "*"

// Defaults.
const (
	DefaultPrefix     Prefix = "anchord"
	DefaultRoots      Name   = "ANCHORD_ROOTS"
	DefaultJournal    Name   = "ANCHORD_JOURNAL"
	DefaultDeadLetter Name   = "ANCHORD_DEAD_LETTER"
)

// A Prefix is the first tokens of every subject. Empty means the default.
type Prefix string

var prefixForm = regexp.MustCompile(`^([\w-]{1,64}(\.[\w-]{1,64}){0,7})?$`)

// UnmarshalText refuses wildcards and spaces.
func (p *Prefix) UnmarshalText(text []byte) error {
	if !prefixForm.Match(text) {
		return errors.New(`must be tokens of letters, digits, "_" and "-", joined by dots`)
	}
	*p = Prefix(text)
	return nil
}

// Under returns the subject that has rest after the prefix.
func (p Prefix) Under(rest string) string { return string(cmp.Or(p, DefaultPrefix)) + "." + rest }

// Roots is where a source's requests are queued.
func (p Prefix) Roots(source string) string { return p.Under("roots." + source) }

// Submit is where a source's requests are answered.
func (p Prefix) Submit(source string) string { return p.Under("api.submit." + source) }

// A Call is one of the daemon's calls other than submit.
type Call string

// The calls.
const (
	Status   Call = "status"
	Find     Call = "find"
	List     Call = "list"
	Bundle   Call = "bundle"
	Overview Call = "overview"
	Retry    Call = "retry"
	RetryAll Call = "retry-all"
	Cancel   Call = "cancel"
	Retire   Call = "retire"
	Use      Call = "use"
	Redeem   Call = "redeem"
	Done     Call = "done"
)

// Replicas is where the daemons that share a journal compare their settings.
func (p Prefix) Replicas() string { return p.Under("api.replicas") }

// Call is where a call is answered.
func (p Prefix) Call(c Call) string { return p.Under("api." + string(c)) }

// Anchors is where an anchor's records are confirmed, once stored.
func (p Prefix) Anchors(source, id string) string { return p.Under("anchors." + source + "." + id) }

// Journal is where an anchor's records are stored.
func (p Prefix) Journal(source, id string) string { return p.Under("journal." + source + "." + id) }

// Claims is where a list is kept, for a batch whose members have records.
func (p Prefix) Claims(id string) string { return p.Under("claims." + id) }

// ClaimsStream names the stream of those lists.
func ClaimsStream(journal Name) string { return string(journal) + "_CLAIMS" }

// DeadLetter is where a rejected request's bytes are kept.
func (p Prefix) DeadLetter(source, id string) string { return p.Under("dead." + source + "." + id) }

// A Name is the name of a stream, consumer or JetStream domain.
type Name string

var nameForm = regexp.MustCompile(`^[\w-]{0,64}$`)

// UnmarshalText refuses what cannot be one token of a subject.
func (n *Name) UnmarshalText(text []byte) error {
	if !nameForm.Match(text) {
		return errors.New(`must be at most 64 letters, digits, "_" and "-"`)
	}
	*n = Name(text)
	return nil
}

// RootsConsumer is the daemons' consumer of queued requests.
const RootsConsumer = "anchord"

// Input names an input's consumer, and its stream if the daemon makes that.
func Input(roots Name, source string) string { return string(roots) + "_" + source }

// JetStream opens the named domain, or the connection's own if it is empty.
func JetStream(nc *nats.Conn, domain Name, opts ...jetstream.JetStreamOpt) (jetstream.JetStream, error) {
	if domain == "" {
		return jetstream.New(nc, opts...)
	}
	return jetstream.NewWithDomain(nc, string(domain), opts...)
}
