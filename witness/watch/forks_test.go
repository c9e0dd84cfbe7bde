package watch_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
	"github.com/nostranchor/nostr-anchor/witness/watch"
)

// headOf returns the head of a log that has a line for each letter.
func headOf(series, letters string) anchor.Claim {
	log := must(linelog.Scan(strings.NewReader(strings.Join(strings.Split(letters, ""), "\n") + "\n")))
	p := must(anchor.BuiltIn(anchor.LogLines))
	p.LeafCount = log.Lines
	return anchor.Claim{Source: "app", Series: series, Root: log.Root, Passport: p}
}

// provedHead signs a head with the proof that one line was added to two.
func provedHead(c anchor.Claim, firstTwo, added string) *nostr.Event {
	proof := anchor.Consistency{LeafCount: 2, Root: headOf("", firstTwo).Root, Path: []digest.Digest{headOf("", added).Root}}
	ev := must(c.Sign(signer, time.Now()))
	ev.Tags = append(ev.Tags, proof.Tag())
	return must(ev, signer.Sign(ev))
}

func TestAForkRaisesOneAlert(t *testing.T) {
	r := newRig(t)
	r.start()
	first := aged(headOf("log", "ab"), 0)
	honest := provedHead(headOf("log", "abc"), "ab", "c")
	r.publish(first, honest, aged(headOf("other", "xy"), 0), aged(headOf("rewritten", "ab"), 0))
	r.bound(honest)

	falseProof := provedHead(headOf("other", "abc"), "xy", "c")
	r.publish(falseProof)
	r.expect(watch.Fork, falseProof)

	successor := headOf("log", "zz")
	successor.Supersedes = new(anchor.IDOf(first))
	replacement := aged(successor, 0)
	r.publish(replacement)
	r.expect(watch.Fork, replacement)

	// A restart keeps the earlier heads, and repeats no alert.
	r.stop()
	otherStart := provedHead(headOf("rewritten", "xyc"), "xy", "c")
	r.publish(otherStart)
	r.start()
	r.expect(watch.Fork, otherStart)
	r.expectNoMore()
}
