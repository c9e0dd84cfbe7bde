// Package intake turns each request into a record: pending if it is good, and
// rejected if it is not.
package intake

import (
	"context"
	"errors"
	"log/slog"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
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
	Index   *index.Index
	Terms   lifecycle.Terms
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
	var records []record.Record
	store := func() error {
		stored, err := in.store(ctx, records)
		entries, records = append(entries, stored...), nil
		return err
	}
	for _, item := range items {
		if item.Fault == nil && item.Request.Supersedes != nil {
			// Its predecessor may be an earlier element of this array.
			if err := store(); err != nil {
				return nil, false, err
			}
		}
		r, err := in.admit(ctx, m, item)
		if err != nil {
			return nil, false, err
		}
		records = append(records, r)
	}
	err = store()
	return entries, items[0].Index != nil, err
}

// Anchor accepts a claim of the daemon's own, which rests on the evidence.
func (in *Intake) Anchor(ctx context.Context, claim anchor.Claim, basis record.Evidence) error {
	r, err := in.sign(claim, basis)
	if err == nil {
		_, err = in.store(ctx, []record.Record{r})
	}
	return err
}

// admit returns the first record that the request would have.
func (in *Intake) admit(ctx context.Context, m Message, item request.Item) (record.Record, error) {
	if item.Fault != nil {
		return in.reject(ctx, m.Source, item)
	}
	r, err := in.sign(item.Request.Claim(anchor.Source(m.Source)), record.Request(m.Origin, item.Bytes))
	r.OnBehalfOf = item.Request.OnBehalfOf
	if err == nil && r.Claim.Supersedes != nil {
		err = in.succeed(ctx, r)
	}
	if errors.As(err, &item.Fault) {
		return in.reject(ctx, m.Source, item)
	}
	return r, err
}

func (in *Intake) sign(claim anchor.Claim, basis record.Evidence) (record.Record, error) {
	now := in.Journal.Now().UTC()
	ev, err := claim.Sign(in.Key, now)
	if err != nil {
		return record.Record{}, err
	}
	return lifecycle.Begin(claim, ev, in.Terms, basis, now), nil
}

// store is the write that makes an anchor. A crash before it loses only a
// signature that nobody saw. After it, the stored event is the anchor's for
// ever: a repeat is signed afresh, loses the compare-and-swap, and is thrown away.
func (in *Intake) store(ctx context.Context, records []record.Record) ([]journal.Entry, error) {
	return in.Journal.Create(ctx, records, func(e journal.Entry) {
		if e.State == record.Rejected {
			in.Log.Warn("request rejected", "source", e.Source, "id", e.AnchorID, "code", e.Error.Code, "reason", e.Error.Message)
			return
		}
		in.Log.Debug("anchor pending", "source", e.Source, "id", e.AnchorID)
		in.Deliver(e)
	})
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
		AnchorID: key.ID, Source: key.Source, State: record.Rejected, At: in.Journal.Now().UTC(),
		Request: new(item.Echo()), Error: item.Fault,
		Evidence: []record.Evidence{{Role: record.Observation, Ref: "dead-letter:" + subject, Digest: digest.Sum(item.Bytes)}},
	}, err
}
