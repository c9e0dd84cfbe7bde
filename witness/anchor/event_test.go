package anchor_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gowebpki/jcs"
	"github.com/nbd-wtf/go-nostr"
	"pgregory.net/rapid"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var key = must(relay.GenerateKey())

func fullClaim() anchor.Claim {
	p := must(anchor.BuiltIn(anchor.RFC6962))
	p.LeafCount = 3
	return anchor.Claim{
		Source: "Billing", Root: digest.Sum([]byte("root")), Passport: p,
		Scope: "a", Series: "b", Supersedes: &anchor.ID{1},
	}
}

func TestTags(t *testing.T) {
	c := fullClaim()
	ev := must(c.Sign(key, time.Unix(1_700_000_000, 0)))
	want := nostr.Tags{
		{"x", c.Root.String()},
		{"i", "anchor:" + digest.Sum([]byte(ev.Content)).String()},
		{"t", "billing"},
		{"s", "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb"},
		{"i", "series:3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d"},
		{"i", "supersedes:01" + strings.Repeat("0", 62)},
		{"alt", "Merkle root anchor with its construction passport"},
		{"b", "shard:" + digest.Sum([]byte(ev.Content)).String()[:2]},
	}
	if ev.Kind != 4262 || ev.CreatedAt != 1_700_000_000 || !reflect.DeepEqual(ev.Tags, want) {
		t.Errorf("got %v", ev)
	}
}

func TestTheShardTagIsNotChecked(t *testing.T) {
	ev := must(fullClaim().Sign(key, time.Now()))
	ev.Tags = slices.DeleteFunc(ev.Tags, func(tag nostr.Tag) bool { return tag[0] == "b" })
	if _, err := anchor.ReadEvent(ev); err != nil {
		t.Errorf("without it: %v", err)
	}
	ev.Tags = append(ev.Tags, nostr.Tag{"b", "anything"})
	if _, err := anchor.ReadEvent(ev); err != nil {
		t.Errorf("with another value: %v", err)
	}
}

func TestAnyScopeSurvivesTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := fullClaim()
		c.Scope = rapid.StringMatching(`[\PC<>&"\\\x{2028}]{1,60}`).Draw(t, "scope")
		ev := must(relay.DecodeEvent([]byte(must(c.Sign(key, time.Now())).String())))
		if err := relay.Verify(ev); err != nil {
			t.Fatal(err)
		}
		if got, err := anchor.ReadEvent(ev); err != nil || !reflect.DeepEqual(got, c) {
			t.Fatalf("got %v, %v", got, err)
		}
		if other := string(must(jcs.Transform([]byte(ev.Content)))); other != ev.Content {
			t.Fatalf("another RFC 8785 implementation writes %s, not %s", other, ev.Content)
		}
	})
}

func TestMalformedEvents(t *testing.T) {
	content := func(old, replacement string) func(*nostr.Event) {
		return func(ev *nostr.Event) { ev.Content = strings.Replace(ev.Content, old, replacement, 1) }
	}
	for name, c := range map[string]struct {
		damage func(*nostr.Event)
		want   string
	}{
		"another kind":    {func(ev *nostr.Event) { ev.Kind = 1 }, "kind 1"},
		"not JSON":        {content(`{`, `hello`), "not a claim"},
		"spaced":          {content(`:`, `: `), "RFC 8785"},
		"extra member":    {content(`{`, `{"a":1,`), "RFC 8785"},
		"rule left out":   {content(`"byte_order":"natural",`, ``), "spell out"},
		"contradiction":   {content(`promote`, `duplicate`), "contradicts"},
		"newer schema":    {content(`"schema_version":1`, `"schema_version":3`), "version 3"},
		"needless schema": {content(`"schema_version":1`, `"schema_version":2`), "normal form"},
		"wrong root tag":  {func(ev *nostr.Event) { ev.Tags[0][1] = strings.Repeat("0", 64) }, `"x" tag`},
		"second root tag": {func(ev *nostr.Event) { ev.Tags = append(ev.Tags, nostr.Tag{"x", "00"}) }, `"x" tag`},
		"no scope tag":    {func(ev *nostr.Event) { ev.Tags = slices.Delete(ev.Tags, 3, 4) }, "missing"},
		"no alt tag":      {func(ev *nostr.Event) { ev.Tags = ev.Tags[:6] }, `"alt"`},
	} {
		ev := must(fullClaim().Sign(key, time.Now()))
		c.damage(ev)
		if _, err := anchor.ReadEvent(ev); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestSignRefusesAnInvalidClaim(t *testing.T) {
	c := fullClaim()
	c.Passport = anchor.Passport{Construction: anchor.RFC6962, LeafCount: 3}
	if _, err := c.Sign(key, time.Now()); err == nil {
		t.Error("signed a passport whose rules are not spelled out")
	}
}
