package signers_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/timestamp"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/signers"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/stamp/stamptest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Dates in this test are seconds after epoch.
const epoch = 1_700_000_000

func date(seconds int64) time.Time { return time.Unix(epoch+seconds, 0) }

func seconds(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return fmt.Sprint(t.Sub(date(0)).Seconds())
}

func TestPeriods(t *testing.T) {
	a, b, c := must(relay.GenerateKey()), must(relay.GenerateKey()), must(relay.GenerateKey())
	names := map[relay.PublicKey]string{a.Public(): "a", b.Public(): "b", c.Public(): "c"}
	authority := stamptest.New(t)
	authority.Edit = func(ts *timestamp.Timestamp) { ts.Accuracy = 1500 * time.Millisecond }

	signed := func(key *relay.Key, at int64) record.Record {
		ev := &nostr.Event{CreatedAt: nostr.Timestamp(epoch + at)}
		must(0, key.Sign(ev))
		return record.Record{Revision: 1, Event: ev}
	}
	revised := func(r record.Record) record.Record {
		r.Revision++
		return r
	}
	stamped := func(r record.Record, publisher *relay.Key, at int64) record.Record {
		carrier := must(authority.Token(r.Event, date(at)).Sign(publisher, r.Event, date(at)))
		r.Timestamp = &record.Timestamp{Event: carrier, Time: date(at)}
		return revised(r)
	}
	keyless := signed(c, 15)
	keyless.Event.PubKey = "\"\n[[signers]]"

	type journal = []record.Record
	now := date(99).Add(300 * time.Millisecond)
	for _, test := range []struct {
		name    string
		journal journal
		current *relay.Key
		want    string
	}{
		{"no record", nil, a, "a .."},
		{"one key", journal{signed(a, 10), signed(a, 20)}, a, "a .."},
		{"a rotation", journal{signed(a, 10), signed(a, 20), signed(b, 30), signed(b, 40)}, b, "a 10..30, b 30.."},
		{"the new key has not signed", journal{signed(a, 10)}, b, "a 10..100, b .."},
		{"an old anchor finishes", journal{signed(a, 10), signed(b, 30), revised(signed(a, 10)), signed(b, 40)}, b, "a 10..30, b 30.."},
		{"a key comes back", journal{signed(a, 10), signed(b, 20), signed(a, 30)}, a, "b 20..30, a 10.."},
		{"it has not signed since", journal{signed(a, 10), signed(b, 20)}, a, "b 20..100, a 10.."},
		{"it goes again", journal{signed(a, 10), signed(b, 20), signed(a, 30), signed(c, 40)}, c, "a 10..40, b 20..30, c 40.."},
		{"it comes back at an old date", journal{signed(a, 10), signed(b, 20), signed(a, 10), signed(c, 40)}, c, "a 10..40, b 20..20, c 40.."},
		{"the clock went back", journal{signed(a, 20), signed(a, 50), signed(a, 10), signed(b, 30), signed(b, 25)}, b, "a 10..50, b 25.."},
		{"the old key's clock was fast", journal{signed(a, 500), signed(a, 10), signed(b, 30)}, b, "a 10..500, b 30.."},
		{"the new key's clock was fast", journal{signed(a, 10), signed(b, 500)}, b, "a 10..100, b 99.."},
		{"a token in time", journal{signed(a, 10), stamped(signed(a, 10), a, 11), signed(b, 30)}, b, "a 10..30, b 30.."},
		{"a late token", journal{signed(a, 10), signed(b, 30), stamped(signed(a, 10), b, 40)}, b, "a 10..42, b 30.."},
		{"a key that signed only a token", journal{signed(a, 10), stamped(signed(a, 10), b, 20), signed(c, 30)}, c, "a 10..22, b 20..30, c 30.."},
		{"records without a usable event", journal{signed(a, 10), {Revision: 1}, keyless, signed(c, 1<<40), signed(b, 30)}, b, "a 10..30, b 30.."},
	} {
		var history signers.History
		for _, r := range test.journal {
			history.Add(r)
		}
		var periods []string
		for _, p := range history.Periods(test.current.Public(), now) {
			periods = append(periods, fmt.Sprintf("%s %s..%s", names[p.Key], seconds(p.NotBefore), seconds(p.NotAfter)))
		}
		if got := strings.Join(periods, ", "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
