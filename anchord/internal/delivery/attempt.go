package delivery

import (
	"context"
	"log/slog"
	"time"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// ackGrace is how long an acknowledgement waits for its read-back, so that the
// two usually make one record.
const ackGrace = 250 * time.Millisecond

// deliver makes one attempt to get the relay to serve the anchor's event, and
// then its time-stamp. It sends nothing once wanted has ended.
func (c *courier) deliver(ctx context.Context, e *errand, p *parcel) {
	if known, ok := c.standing(p.began); ok && known.Status != record.Served && lifecycle.Owed(p.began, known) {
		c.deliverAnchor(ctx, e, p, known)
	}
	p.answered(c.url)
	latest := p.current()
	if known, ok := c.standing(latest); ok && lifecycle.TimestampOwed(latest, known) {
		c.deliverTimestamp(ctx, e.wanted, p, latest.Timestamp.Event)
	}
}

func (c *courier) deliverTimestamp(ctx, wanted context.Context, p *parcel, ev *nostr.Event) {
	switch answer := c.publish(ctx, wanted, ev); {
	case answer.Class == relay.Refused:
		c.log.Warn("relay refused a time-stamp", "relay", c.url, "id", p.key.ID, "text", answer.Text)
		c.note(ctx, p, record.Relay{URL: c.url, TimestampStatus: record.Refused})
	case (answer.Class == relay.Accepted || answer.Class == relay.Duplicate) && (<-c.reader.ask(ev)).Status == relay.Served:
		c.note(ctx, p, record.Relay{URL: c.url, TimestampStatus: record.Served})
	case wanted.Err() == nil:
		c.complain(ctx, p, "relay does not serve a time-stamp yet", slog.String("text", answer.Text), slog.Any("err", answer.Err))
	}
}

func (c *courier) deliverAnchor(ctx context.Context, e *errand, p *parcel, heard record.Relay) {
	wanted := e.wanted
	// A relay that acknowledged it earlier may only have been slow to serve it.
	if heard.Status == record.Acked && c.noteServed(ctx, p, heard, <-c.reader.ask(p.began.Event)) {
		return
	}

	answer := c.publish(ctx, wanted, p.began.Event)
	for answer.Class == relay.RateLimited { // the client paces the retry
		c.complain(ctx, p, "relay asks us to slow down", slog.String("text", answer.Text))
		c.note(ctx, p, record.Relay{URL: c.url, Status: record.Waiting, Message: answer.Text})
		answer = c.publish(ctx, wanted, p.began.Event)
	}
	heard = record.Relay{URL: c.url, Status: record.Waiting, Message: answer.Text}
	switch answer.Class {
	case relay.Accepted:
		heard.Status, heard.AckedAt = record.Acked, answer.At
		if p.began.Timestamp == nil { // or its token is still to be sent
			c.leaveWindow(e)
		}
		c.readBack(ctx, p, heard)
	case relay.Duplicate:
		c.readBack(ctx, p, heard)
	case relay.Refused:
		c.log.Warn("relay refused an event", "relay", c.url, "id", p.key.ID, "text", answer.Text)
		heard.Status = record.Refused
		c.note(ctx, p, heard)
	case relay.Unanswered:
		// Silence is neither yes nor no, so there is nothing to record.
		if wanted.Err() == nil {
			c.complain(ctx, p, "no answer from relay", slog.Any("err", answer.Err))
		}
	default:
		c.complain(ctx, p, "relay turned an event away for now", slog.String("text", answer.Text))
		c.note(ctx, p, heard)
	}
}

// publish counts the answer. A paced send is not timed, since most of that would
// be our own wait.
func (c *courier) publish(ctx, wanted context.Context, ev *nostr.Event) relay.Answer {
	began, paced := time.Now(), c.client.Gap() > 0
	answer := c.client.PublishWhile(ctx, wanted, ev)
	if answer.Class != relay.Unanswered || wanted.Err() == nil {
		c.meter.Answered(answer.Class)
	}
	if answer.Class != relay.Unanswered && !paced {
		c.meter.Publish.Observe(answer.At.Sub(began).Seconds())
	}
	if answer.Class == relay.Refused {
		c.trouble.Store(new("relay refused an event: " + answer.Text))
	}
	return answer
}

// readBack asks for the event, and records what was heard whatever comes of it.
func (c *courier) readBack(ctx context.Context, p *parcel, heard record.Relay) {
	grace := ackGrace
	if p.began.Policy.Counts(heard.Status) {
		grace = 0
	}
	asked, result := time.Now(), c.reader.ask(p.began.Event)
	var presence relay.Presence
	select {
	case presence = <-result:
		if !c.noteServed(ctx, p, heard, presence) {
			c.note(ctx, p, heard)
		}
	case <-time.After(grace):
		c.note(ctx, p, heard)
		presence = <-result
		c.noteServed(ctx, p, heard, presence)
	}
	if presence.Status == relay.Served {
		c.meter.Read.Observe(presence.At.Sub(asked).Seconds())
	}
}

func (c *courier) noteServed(ctx context.Context, p *parcel, heard record.Relay, presence relay.Presence) bool {
	if presence.Status != relay.Served {
		c.complain(ctx, p, "relay did not serve an event", slog.Any("status", presence.Status), slog.Any("err", presence.Err))
		return false
	}
	c.trouble.Store(nil)
	heard.Status, heard.ServedAt = record.Served, presence.At
	c.note(ctx, p, heard)
	return true
}

func (c *courier) note(ctx context.Context, p *parcel, heard record.Relay) {
	p.gather(ctx, heard, len(c.queue) > 0)
	if err := p.record(ctx, c.journal, c.log); err != nil {
		c.log.Warn("a relay's answer was not recorded; it will be asked again", "relay", c.url, "id", p.key.ID, "err", err)
	}
}

// complain logs a setback, since a record keeps few of them.
func (c *courier) complain(ctx context.Context, p *parcel, message string, details ...slog.Attr) {
	trouble := message
	for _, detail := range details {
		if detail.Value.Any() != nil && detail.Value.String() != "" {
			trouble += ": " + detail.Value.String()
		}
	}
	c.trouble.Store(&trouble)

	level := slog.LevelDebug
	c.complaints.Do(func() { level = slog.LevelWarn })
	c.log.LogAttrs(ctx, level, message, append([]slog.Attr{slog.String("relay", c.url), slog.Any("id", p.key.ID)}, details...)...)
}
