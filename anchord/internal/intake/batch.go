package intake

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// storeCompact signs the batch, stores the lists and then the batch's record, and waits
// for the index.
//
// A crash before that record leaves pieces that state nothing. After it, the members
// are anchors: their requests come again, and find them in the index. If another
// daemon has listed one of them meanwhile, the first batch in the journal has it.
func (in *Intake) storeCompact(ctx context.Context, members []*member, absence index.Absence) (storedBatch, error) {
	lists, err := listsOf(members)
	if err != nil {
		return nil, err
	}
	signed, err := in.signBatch(ctx, lists.Batch())
	if err != nil {
		return nil, err
	}
	if signed.List, err = in.Journal.StoreLists(ctx, lists); err != nil {
		return nil, err
	}
	in.Index.ExpectBatch(signed.AnchorID, absence)
	batch, err := in.storeBatch(ctx, signed)
	if err != nil {
		return nil, err
	}
	// The same members make the same batch. One that a crash cut short, before the
	// settings were changed, still needs its members' records.
	if batch.List == nil {
		return in.storeEach(ctx, members, absence)
	}
	if err := in.Index.Reach(ctx, batch.Seq); err != nil {
		return nil, err
	}
	// These members made this batch before, and its list was then lost.
	if !in.Index.Has(lists.IDs[0]) {
		return in.storeCompact(ctx, forAnotherRoot(members), absence)
	}
	return in.deriveFrom(ctx, batch)
}

// forAnotherRoot returns the same members as other leaves. A repeated leaf states nothing.
func forAnotherRoot(members []*member) []*member {
	if len(members) == record.MaxMembers {
		return slices.Concat(members[1:], members[:1])
	}
	return slices.Concat(members, members[:1])
}

func listsOf(members []*member) (*record.Members, error) {
	private := make([][]byte, len(members))
	for i, m := range members {
		var err error
		if private[i], err = json.Marshal(&m.private, jsontext.AllowInvalidUTF8(true)); err != nil {
			return nil, err
		}
	}
	return record.NewMembers(claimsOf(members), private)
}

func claimsOf(members []*member) [][]byte {
	claims := make([][]byte, len(members))
	for i, m := range members {
		claims[i] = m.canonical
	}
	return claims
}

// deriveFrom makes a member's record only when it is asked for, as it never is for a
// queued request.
func (in *Intake) deriveFrom(ctx context.Context, batch journal.Entry) (storedBatch, error) {
	lists, err := in.Journal.Members(ctx, batch.Record)
	if err != nil {
		return nil, err
	}
	repeats, err := in.Index.Repeats(batch.AnchorID)
	if err != nil {
		return nil, err
	}
	leaves := sync.OnceValue(func() map[anchor.ID]int {
		leaves := make(map[anchor.ID]int, len(lists.IDs))
		for leaf, id := range lists.IDs {
			if !(record.List{Repeats: repeats}).IsRepeat(leaf) {
				leaves[id] = leaf
			}
		}
		return leaves
	})
	return func(id anchor.ID) (journal.Entry, bool, error) {
		leaf, ok := leaves()[id]
		if !ok {
			return journal.Entry{}, false, nil
		}
		r, err := lists.Derive(batch.Stored, leaf)
		return journal.Entry{Stored: r}, true, err
	}, nil
}

// storeEach stores the claims list, the batch, and then each member. A crash between
// the last two leaves a batch with members that no record cites. That is harmless:
// their requests were not acknowledged, and come again for another batch. So is a
// member that loses its compare-and-swap: it already cites a batch.
func (in *Intake) storeEach(ctx context.Context, members []*member, _ index.Absence) (storedBatch, error) {
	claim, places, err := record.NewBatch(idsOf(members))
	if err != nil {
		return nil, err
	}
	signed, err := in.signBatch(ctx, claim)
	if err != nil {
		return nil, err
	}
	if err := in.Journal.KeepClaims(ctx, places[0].AnchorID, claimsOf(members)); err != nil {
		in.warn("a claims list was not kept, so an export will rebuild it from its members' records", string(claim.Source), "err", err)
	}
	batch, err := in.storeBatch(ctx, signed)
	if err != nil {
		return nil, err
	}
	// The same members make the same batch, which may have come further since.
	if batch.Revision > 1 {
		if batch, err = in.Journal.First(ctx, journal.KeyOf(batch.Record)); err != nil {
			return nil, err
		}
	}

	now := in.Journal.Now().UTC()
	records := make([]record.Record, len(members))
	for i, m := range members {
		records[i] = lifecycle.Join(m.request(), places[i], batch.Stored, now)
	}
	entries, err := in.store(ctx, records)
	if err != nil {
		return nil, err
	}
	byID := make(map[anchor.ID]*journal.Entry, len(entries))
	for i := range entries {
		byID[entries[i].AnchorID] = &entries[i]
	}
	return func(id anchor.ID) (journal.Entry, bool, error) {
		if e := byID[id]; e != nil {
			return *e, true, nil
		}
		return journal.Entry{}, false, nil
	}, nil
}

// request returns a record that has only what the member's request gave.
func (m *member) request() record.Record {
	return record.Record{
		AnchorID: m.id, Source: m.claim.Source, Claim: &m.claim,
		OnBehalfOf: m.private.OnBehalfOf, Evidence: []record.Evidence{m.private.Request},
	}
}

// signBatch comes before any write, so that a signer that fails leaves no list behind.
func (in *Intake) signBatch(ctx context.Context, claim anchor.Claim) (record.Record, error) {
	basis := record.Evidence{Role: record.Authorization, Ref: fmt.Sprint("window:", claim.Passport.LeafCount), Digest: claim.Root}
	return in.sign(ctx, claim, basis)
}

// storeBatch returns the batch's current record.
func (in *Intake) storeBatch(ctx context.Context, signed record.Record) (journal.Entry, error) {
	entries, err := in.store(ctx, []record.Record{signed})
	if err != nil {
		return journal.Entry{}, err
	}
	return entries[0], nil
}
