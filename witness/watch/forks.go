package watch

import (
	"fmt"
	"strings"
	"time"
	"unique"

	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/judge"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// A logName is equal for the heads whose roots can be compared.
type logName struct {
	operator, source, series string
	rules                    rival.Rules
}

// A logSize is a log at one length, where it can have only one root.
type logSize struct {
	log  unique.Handle[logName]
	size uint64
}

// A statedRoot is a root that a head has, or is proved to extend.
type statedRoot struct {
	root digest.Digest
	by   *kept
}

// A fork is a head with a bad proof, or one that cannot be one log with an earlier event's.
type fork struct {
	head, other *kept
	detail      string
}

// keepHead notes the roots that a head states, and any fork. Unlike a rival, a fork
// needs no waiting, since no later anchor can excuse it.
func (m *memory) keepHead(ev *nostr.Event, claim *anchor.Claim, k *kept) {
	if claim.Series == "" || !claim.Passport.HasRFC6962Tree() || m.signer(k, time.Now()) == judge.Fail {
		return
	}
	log := unique.Make(logName{k.claim.Operator, strings.ToLower(string(claim.Source)), claim.Series, rival.RulesOf(claim.Passport)})
	found := m.stateRoot(logSize{log, claim.Passport.LeafCount}, claim.Root, k)
	proofs, fault := anchor.ReadConsistency(ev)
	for _, proof := range proofs {
		if err := proof.Verify(claim.Passport.LeafCount, claim.Root); err != nil {
			fault = err
			continue
		}
		contradiction := m.stateRoot(logSize{log, proof.LeafCount}, proof.Root, k)
		if found == nil {
			found = contradiction
		}
	}
	if found == nil && fault != nil {
		found = &fork{head: k, detail: fmt.Sprintf("It was signed with a bad proof: %v.", fault)}
	}
	if found != nil {
		m.forks = append(m.forks, *found)
	}
}

func (m *memory) stateRoot(at logSize, root digest.Digest, by *kept) *fork {
	first, stated := m.roots[at]
	if !stated {
		m.roots[at] = statedRoot{root, by}
	}
	if !stated || first.root == root {
		return nil
	}
	const format = "By this head, the series had the root %s at %d leaves, and by anchor %s, the root %s. They cannot be one log."
	return &fork{head: by, other: first.by, detail: fmt.Sprintf(format, root, at.size, first.by.claim.ID, first.root)}
}

// forks returns an alert for each fork that has none yet.
func (k *keeper) forks() (alerts []entry) {
	now := time.Now()
	for _, f := range k.memory.forks[k.forksJudged:] {
		if f.head.forkReported {
			continue
		}
		alert := &Alert{Kind: Fork, At: k.clock.date(now), Signer: f.head.signer, EventID: f.head.id, AnchorID: f.head.anchorID(), Detail: f.detail}
		isCertain := k.memory.signer(f.head, now) == judge.Pass
		if f.other != nil {
			alert.Others = []string{f.other.id}
			isCertain = isCertain && k.memory.signer(f.other, now) == judge.Pass
		}
		if !isCertain {
			alert.Detail += " This rests on a key whose period has ended, so a check may leave it unknown."
		}
		alerts = append(alerts, entry{Alert: alert})
	}
	k.forksJudged = len(k.memory.forks)
	return alerts
}
