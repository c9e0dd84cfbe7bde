package checker

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nbd-wtf/go-nostr/nip19"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/policy"
	"github.com/nostranchor/nostr-anchor/witness/stamp"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Trust is whose word counts in a check. It is empty if any part of it cannot be read.
type Trust struct {
	Keys []Key `json:"keys"`
	// Time has a sentence for each source of evidence of time.
	Time []string `json:"time"`
}

// A Key is a trusted signer, in both spellings.
type Key struct {
	Hex  string `json:"hex"`
	Npub string `json:"npub"`
	// Operator and Limits are what the policy says of it.
	Operator string `json:"operator"`
	Limits   string `json:"limits"`
}

func (c *check) readTrust() {
	q := &c.query
	q.Policy = read(c, Policy, "a policy", c.readPolicy)
	q.TSARoots = read(c, Roots, "an authority's certificates", stamp.ReadRoots)
	if typed := c.typed(Signer); typed != "" {
		key, err := relay.ParsePublicKey(typed)
		if err != nil { // it is not repeated, since it may be a secret
			c.answer.Problems[Signer] = fmt.Sprintf("This key cannot be used: %v.", err)
		}
		q.Signers = []relay.PublicKey{key}
	}
	leftOut := c.chooseHeaders()
	if missing := c.answer.Missing; missing != nil {
		const request = "The policy names the file “%s”. Add it under “More evidence”."
		c.answer.Problems[Policy] = text.Escape(fmt.Sprintf(request, filepath.Base(missing.Path)))
	}
	if len(c.answer.Problems) > 0 {
		return
	}
	trusted, err := q.Trust()
	if err != nil {
		c.refuse(Policy, "cannot be used", err)
		return
	}
	c.answer.Trust = describe(trusted, leftOut)
}

// readPolicy notes a file of roots that the policy names, and the page was not given.
func (c *check) readPolicy(r io.Reader) (*policy.Policy, error) {
	p, err := policy.Read(r)
	if named, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		c.answer.Missing = &MissingFile{Roots, named.Path}
	}
	return p, err
}

// chooseHeaders leaves out, and returns, a source of Bitcoin headers that is a server.
// The command asks one even offline, and that would tell it what is being checked.
func (c *check) chooseHeaders() (leftOut policy.HeaderSource) {
	q := &c.query
	switch {
	case c.Fields[Headers] != "":
		var err error
		q.Headers, err = policy.ParseHeaderSource(policy.BitcoinHeaders, c.Fields[Headers])
		if err != nil {
			c.refuse(Headers, "cannot be used", err)
		}
	case q.Policy == nil:
	case q.Policy.Headers.Kind() == policy.BitcoinHeaders:
		path := q.Policy.Headers.Secret()
		if _, err := os.Stat(path); err != nil {
			c.answer.Missing = &MissingFile{Headers, path}
		}
	default:
		leftOut = q.Policy.Headers
		q.Policy.Headers = policy.HeaderSource{}
	}
	return leftOut
}

func describe(p *policy.Policy, leftOut policy.HeaderSource) (t Trust) {
	for _, s := range p.Signers {
		npub, _ := nip19.EncodePublicKey(s.Key.String()) // the key is good hex
		t.Keys = append(t.Keys, Key{Hex: s.Key.String(), Npub: npub, Operator: text.Escape(s.Operator), Limits: limitsOf(s)})
	}
	say := func(format string, subject any) { t.Time = append(t.Time, text.Escape(fmt.Sprintf(format, subject))) }
	for _, watcher := range p.Watchers {
		say("For time, it trusts the watcher %s.", watcher)
	}
	for _, root := range p.TSARoots {
		say("For time, it trusts authorities under “%s”.", root.Subject)
	}
	if p.Headers.Kind() != "" {
		say("For time, it trusts the Bitcoin headers in “%s”.", p.Headers)
	}
	if leftOut.Kind() != "" {
		say("The policy takes Bitcoin headers from %s, which this page does not ask. A Bitcoin proof counts only if you add a file of headers.", leftOut)
	}
	return t
}

func limitsOf(s policy.Signer) string {
	var limits []string
	if s.Sources != nil {
		var names []string
		for _, source := range *s.Sources {
			names = append(names, string(source))
		}
		limits = append(limits, "only for "+strings.Join(names, " and "))
	}
	if !s.NotBefore.IsZero() {
		limits = append(limits, "from "+s.NotBefore.UTC().Format(time.DateOnly))
	}
	if !s.NotAfter.IsZero() {
		limits = append(limits, "until "+s.NotAfter.UTC().Format(time.DateOnly))
	}
	return strings.Join(limits, ", ")
}
