package trail

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/ots"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A proofStage is how far an anchor's Bitcoin proof has come.
type proofStage uint8

const (
	noProof proofStage = iota
	pendingProof
	finishedProof
)

// A proofMark is what a later record needs of an earlier one's Bitcoin proof.
type proofMark struct {
	stage proofStage
	sum   digest.Digest
}

func proofIn(r record.Record) proofMark {
	switch {
	case r.OTS == nil:
		return proofMark{}
	case r.OTS.Event != nil:
		return proofMark{finishedProof, digest.Sum(fmt.Append(nil, r.OTS.Height, r.OTS.Event.String()))}
	case r.OTS.Pending != nil:
		return proofMark{pendingProof, digest.Sum(r.OTS.Pending)}
	default:
		return proofMark{}
	}
}

// bitcoinProofHolds leaves it to "witness check" whether the block is in the chain.
func (s step) bitcoinProofHolds() error {
	switch mark := proofIn(s.Record); {
	case mark == s.proof:
		return nil
	case mark.stage <= s.proof.stage:
		return errors.New("its Bitcoin proof is not the one that was recorded")
	case s.Event == nil:
		return errors.New("it has a Bitcoin proof, and no event")
	case mark.stage == pendingProof:
		proof, err := ots.Parse(s.OTS.Pending)
		if err != nil {
			return err
		}
		return proof.Start().Check(s.Event)
	}
	proof, err := ots.ReadEvent(s.OTS.Event)
	if err = cmp.Or(relay.Verify(s.OTS.Event), err); err != nil {
		return fmt.Errorf("its Bitcoin proof: %w", err)
	}
	if blocks := proof.Blocks(); len(blocks) == 0 || blocks[0].Height != s.OTS.Height {
		return errors.New("its Bitcoin proof does not name the block that it states")
	}
	return proof.Start().Check(s.Event)
}
