package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/anchord/internal/index"
	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/lifecycle"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const (
	defaultTTL = 60
	maxTTL     = 3600
	// freshRead bounds the wait for a quorum of relays to serve the event.
	freshRead = 5 * time.Second
)

// Use reads the relays afresh and, if the quorum serves the event, issues a
// token for one execution. A ttlSeconds of zero means a minute.
func (c *Control) Use(ctx context.Context, e journal.Entry, execution string, once record.Once, ttlSeconds int) (token string, _ journal.Entry, err error) {
	if ttlSeconds < 0 || ttlSeconds > maxTTL {
		return "", e, record.Errorf(record.CodeInvalidRequest, "ttl_seconds: must be from 1 to %d", maxTTL)
	}
	if err := cmp.Or(checkExecution(execution), checkOnce(e.Record, once)); err != nil {
		return "", e, err
	}
	if once == record.OnceForScope {
		if err := c.mayActForScope(ctx, e, execution); err != nil {
			return "", e, err
		}
	}
	e, carrier, err := c.Members.Current(ctx, e)
	if err := cmp.Or(err, lifecycle.Usable(e.Record)); err != nil {
		return "", e, err
	}
	token = rand.Text()
	use := record.Use{ExecutionID: execution, TokenHash: hashToken(token), CompleteSince: e.CompleteSince, Once: once}

	reading, cancel := context.WithTimeout(ctx, freshRead)
	defer cancel()
	policy := e.Policy
	heard := c.Delivery.Survey(reading, carrier.Record, func(heard []record.Relay) bool { return policy.Serving(heard) >= policy.Quorum })
	// The token's life runs from the read, however long the writes take.
	use.ExpiresAt = c.Journal.Now().UTC().Add(time.Duration(cmp.Or(ttlSeconds, defaultTTL)) * time.Second)
	if carrier, err = c.Delivery.Note(ctx, carrier, heard); e.Batch == nil {
		e = carrier
	} else if err == nil {
		e, _, err = c.Members.Current(ctx, e)
	}
	if err != nil {
		return "", e, err
	}
	e, err = c.Journal.Update(ctx, e, func(prev journal.Entry, now time.Time) (*record.Record, error) {
		if err := c.unredeemed(ctx, prev, execution); err != nil {
			return nil, err
		}
		// The other anchors of the scope are looked at again when the token is redeemed.
		if once == record.OnceForScope && prev.Successor != nil {
			return nil, lifecycle.Superseded(prev.Record)
		}
		return lifecycle.Issue(prev.Record, carrier.Event, use, heard, now)
	})
	return token, e, err
}

// Redeem spends a token. Every check is of the records up to the one that the
// write is conditional on, so of any number of attempts one succeeds at most.
func (c *Control) Redeem(ctx context.Context, e journal.Entry, execution, token string) (journal.Entry, error) {
	if err := checkExecution(execution); err != nil {
		return e, err
	}
	return c.Journal.Update(ctx, e, func(prev journal.Entry, _ time.Time) (*record.Record, error) {
		grant, err := c.Index.Grant(ctx, prev, hashToken(token))
		if errors.Is(err, journal.ErrNotFound) {
			return nil, record.Errorf(record.CodeUnknownToken, "no such token was issued for this anchor")
		}
		if err != nil {
			return nil, err
		}
		if grant.Use.Once == record.OnceForScope {
			err = c.mayActForScope(ctx, prev, execution)
		} else {
			err = c.unredeemed(ctx, prev, execution)
		}
		if err != nil {
			return nil, err
		}
		if prev.Batch != nil { // it may not have heard yet that its batch has dropped
			batch, err := c.Journal.Carrier(ctx, prev)
			if err == nil && lifecycle.Lapsed(prev.Record, batch.Record) {
				err = record.Errorf(record.CodeTokenStale, "the anchor's batch has been below its quorum since the token was issued; ask for another")
			}
			if err != nil {
				return nil, err
			}
		}
		// The clock is read only now, after the wait for the index.
		return lifecycle.Redeem(prev.Stored, grant.Stored, execution, c.Journal.Now().UTC())
	})
}

func (c *Control) unredeemed(ctx context.Context, latest journal.Entry, execution string) error {
	return refuseRedeemed(c.Index.Redemption(ctx, latest, execution))
}

// refuseRedeemed turns the look-up of a redemption into a refusal, or nil if there is none.
func refuseRedeemed(r index.Redemption, err error) error {
	if errors.Is(err, journal.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	progress := "is not marked done"
	if r.IsDone() {
		progress = "is done"
	}
	refusal := record.Errorf(record.CodeAlreadyRedeemed, "this execution redeemed a token for the anchor %s, and %s", r.AnchorID, progress)
	refusal.AnchorID = &r.AnchorID
	refusal.Done = new(r.IsDone())
	return refusal
}

func hashToken(token string) digest.Digest {
	return digest.Sum([]byte(strings.ToUpper(strings.TrimSpace(token))))
}

func checkExecution(id string) error {
	if id == "" {
		return record.Errorf(record.CodeInvalidRequest, "execution_id: missing")
	}
	return checkText("execution_id", id)
}
