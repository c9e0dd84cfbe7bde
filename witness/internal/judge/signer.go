package judge

import (
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// signer answers whether a key that the auditor trusts signed what they asked about.
func (c *check) signer() Finding {
	switch {
	case c.event != nil && c.subject == nil:
		return c.nothingSigned()
	case len(c.trust.keys) == 0:
		return finding(Unchecked, "No signer was named, and anyone can publish any root.")
	case c.event == nil:
		return c.noOneEvent()
	}
	e, standing := c.subject, c.standing(c.subject)
	var claim anchor.Claim
	if e.Claim != nil {
		claim = *e.Claim
	}
	t, stated := c.Target, c.File.Asked
	switch {
	case standing == unnamedKey:
		return finding(Fail, "It is signed by %s, which you did not name.", e.PubKey)
	case standing == outsidePeriod:
		return finding(Fail, "The event is dated %s, and your policy does not trust its key at that time.", date(e.Date()))
	case standing == otherSource:
		return finding(Fail, "It is a claim of the source %q, and your policy does not trust its key for that source.", claim.Source)
	case e.Kind != anchor.Kind && (c.Source != "" || c.trust.limitsSources(e.PubKey)):
		return finding(Fail, "You keep this key to certain sources, and this event is no anchor of any source.")
	case t.Scope != "" && t.Scope != claim.Scope:
		return finding(Fail, "You asked about the scope %s, and what was signed has %s.", text.Quote(t.Scope), describeName("scope", claim.Scope))
	case t.Series != "" && t.Series != claim.Series:
		return finding(Fail, "You asked about the series %s, and what was signed has %s.", text.Quote(t.Series), describeName("series", claim.Series))
	case t.Scope == "" && stated.Scope != "" && stated.Scope != claim.Scope:
		return finding(Fail, "The bundle was made for the scope %s, and what was signed has %s.", text.Quote(stated.Scope), describeName("scope", claim.Scope))
	case t.Series == "" && stated.Series != "" && stated.Series != claim.Series:
		return finding(Fail, "The bundle was made for the series %s, and what was signed has %s.", text.Quote(stated.Series), describeName("series", claim.Series))
	case standing == undated:
		return finding(Unknown, "The key's period has ended, and whoever holds the key can backdate. No independent evidence puts the event inside the period.")
	case standing == datedInPeriod:
		return finding(Pass, "It is signed by a key that you named. That key's period has ended, and independent evidence puts the event inside it.")
	default:
		return finding(Pass, "It is signed by a key that you named.")
	}
}

// describeName writes `the scope "run/1"` or "no scope".
func describeName(kind, name string) string {
	if name == "" {
		return "no " + kind
	}
	return "the " + kind + " " + text.Quote(name)
}
