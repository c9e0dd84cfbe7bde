// Package intake turns each request into a record: pending if it is good, and
// rejected if it is not.
package intake

import (
	"context"
	"log/slog"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/request"
)

// invalidSource files the rejections of a source that cannot be a subject's
// token, or that would pass as one of the daemon's own.
const invalidSource anchor.Source = "_invalid"

// An Intake accepts requests. Its methods may be called concurrently.
type Intake struct {
	Journal *journal.Journal
	Key     *relay.Key
	Policy  record.Policy
	// LocalRelay is the URL of the daemon's own relay, if it runs one.
	LocalRelay string
	// Deliver is told of each new anchor once it is stored. It must not block.
	Deliver func(journal.Entry)
	Log     *slog.Logger
}

// A Message is one request, or an array of them.
type Message struct {
	// Source is the end of the subject, not yet checked.
	Source string
	Data   []byte
	// Origin says where the message arrived, for the record's evidence.
	Origin string
}

// Accept returns the current record of each request in the message, and whether
// it was an array. After an error some may have been stored; accepting the
// message again is safe.
func (in *Intake) Accept(ctx context.Context, m Message) (entries []journal.Entry, array bool, err error) {
	items := request.Parse(m.Source, m.Data)
	records := make([]record.Record, len(items))
	for i, item := range items {
		if item.Fault != nil {
			records[i], err = in.reject(ctx, m.Source, item)
		} else {
			records[i], err = in.sign(m, item)
		}
		if err != nil {
			return nil, false, err
		}
	}
	// A crash before this write loses only a signature that nobody saw. After
	// it, the stored event is the anchor's for ever: a repeat of the request is
	// signed afresh above, loses the compare-and-swap, and is thrown away.
	entries, err = in.Journal.Create(ctx, records, func(e journal.Entry) {
		if e.State == record.Rejected {
			in.Log.Warn("request rejected", "source", e.Source, "id", e.AnchorID, "code", e.Error.Code, "reason", e.Error.Message)
			return
		}
		in.Log.Debug("anchor pending", "source", e.Source, "id", e.AnchorID)
		in.Deliver(e)
	})
	return entries, items[0].Index != nil, err
}

func (in *Intake) sign(m Message, item request.Item) (record.Record, error) {
	claim, now := item.Request.Claim(anchor.Source(m.Source)), time.Now().UTC()
	ev, err := claim.Sign(in.Key, now)
	if err != nil {
		return record.Record{}, err
	}
	r := record.Record{
		AnchorID: anchor.IDOf(ev), Source: claim.Source, State: record.Pending, At: now,
		Claim: &claim, OnBehalfOf: item.Request.OnBehalfOf, Event: ev, Policy: &in.Policy,
		Evidence: []record.Evidence{{Role: record.Authorization, Ref: "request:" + m.Origin, Digest: digest.Sum(item.Bytes)}},
	}
	for _, named := range in.Policy.Relays {
		r.Relays = append(r.Relays, record.Relay{URL: named.URL, Status: record.Waiting, Local: named.URL == in.LocalRelay})
	}
	return r, nil
}

// reject keeps the request's bytes first, so that the record never cites bytes
// that were not stored.
func (in *Intake) reject(ctx context.Context, source string, item request.Item) (record.Record, error) {
	key := journal.Key{Source: invalidSource, ID: record.RejectionID(source, item.Bytes)}
	if valid, err := anchor.ParseSource(source); err == nil {
		key.Source = valid
	}
	subject, err := in.Journal.KeepDeadLetter(ctx, key, item.Bytes)
	return record.Record{
		AnchorID: key.ID, Source: key.Source, State: record.Rejected, At: time.Now().UTC(),
		Request: new(item.Echo()), Error: item.Fault,
		Evidence: []record.Evidence{{Role: record.Observation, Ref: "dead-letter:" + subject, Digest: digest.Sum(item.Bytes)}},
	}, err
}
