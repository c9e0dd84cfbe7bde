package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A visit is what one relay showed.
type visit struct {
	chart
	// offset is how far its clock is ahead of ours, if it said.
	offset *time.Duration
}

func (e Exam) visit(ctx context.Context, r config.Relay) visit {
	v := visit{chart: chart{subject: r.URL.String()}}
	// Without a key first, as an auditor would come.
	stranger := relay.NewClient(r.URL.URL, relay.Options{Patience: patience})
	defer stranger.Close()
	_, strangersErr := read(ctx, stranger)
	if connected, _ := stranger.State(); strangersErr != nil && !connected {
		v.note(Fail, strangersErr.Error(), connectionAdvice(strangersErr))
		return v
	}
	client := relay.NewClient(r.URL.URL, relay.Options{Signer: e.Key, Patience: patience})
	defer client.Close()

	if strangersErr == nil {
		v.pass("it is reachable, and answers a read")
	} else if _, err := read(ctx, client); err == nil {
		v.note(Warn, "it answers reads only after authentication (NIP-42); the daemon's key passed", "make sure that your auditors can read from it too")
	} else {
		v.note(Fail, "it does not answer a read, so it can never be seen to serve an anchor: "+err.Error(), "ask its operator to admit your public key, or replace it")
	}
	if offset, err := client.ClockOffset(ctx); err == nil {
		v.offset = &offset
	}
	if info, err := client.Info(ctx); err != nil {
		v.note(Unknown, "it states no limits (NIP-11): "+err.Error(), "--publish shows whether it takes your events")
	} else {
		v.limits(info.Limits)
	}
	if e.Publish {
		v.publish(ctx, client, e.Key)
	}
	return v
}

// patience is short, since someone is waiting for the findings.
const patience = 3 * time.Second

// connectionAdvice says what to do about a relay that could not be reached.
func connectionAdvice(err error) string {
	const asTheDaemon = ", for the daemon and for this command"
	_, unknownCA := errors.AsType[x509.UnknownAuthorityError](err)
	_, noRoots := errors.AsType[x509.SystemRootsError](err)
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	dial, _ := errors.AsType[*net.OpError](err)
	switch {
	case unknownCA || noRoots:
		return "if it or your proxy has a private CA, set SSL_CERT_FILE to a PEM file with that CA's certificate" + asTheDaemon
	case badCertificate:
		return "check the URL's host name and this machine's clock, or tell the relay's operator"
	case dial != nil && dial.Op == "proxyconnect":
		return "check the proxy that HTTPS_PROXY or HTTP_PROXY names, or list the relay in NO_PROXY"
	case errors.Is(err, relay.ErrBusy):
		return "try again after that time; the daemon waits by itself"
	default:
		return "check the URL and the network, or replace the relay; if this machine needs a proxy, set HTTPS_PROXY" + asTheDaemon
	}
}

func read(ctx context.Context, client *relay.Client) (relay.Page, error) {
	return client.Query(ctx, nostr.Filter{Kinds: []int{anchor.Kind}, Limit: 1})
}

// roomyMessage holds an anchor's event, a time-stamp's, or a read of 100 ids.
const roomyMessage = 16 << 10

func (v *visit) limits(l relay.Limits) {
	before := len(v.findings)
	if l.MinPowDifficulty > 0 {
		v.note(Fail, fmt.Sprintf("it demands proof of work (%d bits), which anchord does not do", l.MinPowDifficulty), "ask its operator to exempt your public key, or replace it")
	}
	if l.PaymentRequired {
		v.note(Warn, "it demands payment", "pay for your public key, and confirm with --publish")
	}
	if l.RestrictedWrites {
		v.note(Warn, "it restricts who may write", "ask its operator to admit your public key, and confirm with --publish")
	}
	if l.AuthRequired {
		v.note(Warn, "it demands authentication (NIP-42), which the daemon does with its signing key", "confirm with --publish that it admits that key")
	}
	if l.MaxMessageLength > 0 && l.MaxMessageLength < roomyMessage {
		v.note(Warn, fmt.Sprintf("it takes messages of only %d bytes, and ours may need %d", l.MaxMessageLength, roomyMessage), "ask its operator for more, or replace it")
	}
	if age := l.CreatedAtLowerLimit; age > 0 && age < 30*24*60*60 {
		v.note(Warn, fmt.Sprintf("it refuses events older than %s, so it cannot be caught up after a longer outage", time.Duration(age)*time.Second), "keep the quorum within reach without it")
	}
	if len(v.findings) == before {
		v.pass("it states no limit that is in the way (NIP-11)")
	}
}

// testEvent returns NIP-78 application data, which replaces that of the last run. A
// test anchor would stay for ever, and be in no journal.
func testEvent() *nostr.Event {
	return &nostr.Event{Kind: nostr.KindApplicationSpecificData, CreatedAt: nostr.Now(), Tags: nostr.Tags{{"d", "nostr-anchor/doctor"}}}
}

func (v *visit) publish(ctx context.Context, client *relay.Client, key relay.Signer) {
	if key == nil {
		v.note(Unknown, "no test event was sent, since there is no key", "mend the key first")
		return
	}
	ev := testEvent()
	signing, cancel := context.WithTimeout(ctx, signerPatience)
	defer cancel()
	if err := key.SignEvent(signing, ev); err != nil {
		v.note(Unknown, "no test event was sent: "+err.Error(), "mend the signer first")
		return
	}
	switch answer := client.Publish(ctx, ev); answer.Class {
	case relay.Accepted, relay.Duplicate:
		if client.Confirm(ctx, ev)[0].Status == relay.Served {
			v.pass("it took a test event of kind %d from this key, and served it", ev.Kind)
		} else {
			v.note(Fail, "it said OK to a test event, and did not serve it", "replace it; such a relay never counts")
		}
	case relay.Unanswered:
		v.note(Unknown, "it did not answer a test event: "+answer.Err.Error(), "try again")
	case relay.Refused:
		v.note(Fail, "it refused a test event: "+text.Quote(answer.Text), "ask its operator to admit your public key, or replace it")
	default:
		v.note(Warn, "it turned a test event away for now: "+text.Quote(answer.Text), "try again, and set its rate if it asks you to slow down")
	}
}

// clock goes by the median, so that one relay's wrong clock is not taken for ours.
func clock(visits []visit) []Finding {
	c := chart{subject: "clock"}
	dated := slices.DeleteFunc(slices.Clone(visits), func(v visit) bool { return v.offset == nil })
	if len(dated) == 0 {
		c.note(Unknown, "no relay gave its time", "see that timedatectl says the clock is synchronised")
		return c.findings
	}
	slices.SortFunc(dated, func(a, b visit) int { return cmp.Compare(a.offset.Abs(), b.offset.Abs()) })
	if median := *dated[(len(dated)-1)/2].offset; median.Abs() > anchor.ClockTolerance {
		c.note(Fail, "ours is "+gap(-median)+" most relays', and an event's date is never corrected", "synchronise it: timedatectl set-ntp true")
		return c.findings
	}
	agree := 0
	for _, v := range dated {
		if v.offset.Abs() <= anchor.ClockTolerance {
			agree++
		} else {
			c.note(Warn, "that of "+v.subject+" is "+gap(*v.offset)+" ours", "tell its operator; it may turn events away")
		}
	}
	c.pass("it is within %s of %d of the %d relays that gave their time", anchor.ClockTolerance, agree, len(dated))
	return c.findings
}

func gap(ahead time.Duration) string {
	if ahead < 0 {
		return ahead.Abs().Round(time.Second).String() + " behind"
	}
	return ahead.Round(time.Second).String() + " ahead of"
}
