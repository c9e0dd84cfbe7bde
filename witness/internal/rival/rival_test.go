package rival_test

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/rival"
)

// An entry is a claim, and the place of its predecessor in the list, or -1.
type entry struct {
	claim       anchor.Claim
	short       *rival.Claim
	predecessor int
}

// oneScope draws claims of one scope. Most are in one line and agree, so that a
// rival is rare and hard to find.
func oneScope(dice *rand.Rand, n int) []*entry {
	var entries []*entry
	for i := range n {
		e := &entry{claim: anchor.Claim{Source: "app", Scope: "run"}, predecessor: i - 1}
		if i > 0 && dice.IntN(n) < 2 {
			e.predecessor = dice.IntN(i+1) - 1
		}
		switch dice.IntN(n) {
		case 0:
			e.claim.Root = digest.Digest{byte(dice.IntN(3))}
		case 1, 2:
			e.claim.Passport.LeafCount = uint64(dice.IntN(3))
		case 5:
			e.claim.Passport.LeafRule = "id"
		case 3, 4:
			e.claim.Passport.ManifestDigest = &digest.Digest{byte(dice.IntN(2))}
		}
		if e.predecessor >= 0 {
			e.claim.Supersedes = &entries[e.predecessor].short.ID
		}
		e.short = rival.Of("", anchor.ID(digest.Sum([]byte(strconv.Itoa(i)))), &e.claim)
		entries = append(entries, e)
	}
	return entries
}

func TestASetAgreesWithComparingEveryPair(t *testing.T) {
	withRival := 0
	for seed := range uint64(150) {
		dice := rand.New(rand.NewPCG(seed, 0))
		entries := oneScope(dice, 2+dice.IntN(200))
		set := rival.NewSet(entries, func(e *entry) *rival.Claim { return e.short })
		want := map[*entry]bool{}
		for later, a := range entries {
			ancestors := map[int]bool{}
			for at := a.predecessor; at >= 0; at = entries[at].predecessor {
				ancestors[at] = true
			}
			for earlier, b := range entries[:later] {
				if !ancestors[earlier] && a.claim.Contests(b.claim) {
					want[a], want[b] = true, true
				}
			}
		}
		for i, e := range entries {
			if got := len(set.Rivals(e)) > 0; got != want[e] {
				t.Fatalf("seed %d: claim %d of %d has a rival: got %v", seed, i, len(entries), got)
			}
		}
		withRival += min(1, len(want))
	}
	if withRival < 30 || withRival > 145 {
		t.Errorf("%d of the sets had a rival, so one outcome was hardly tested", withRival)
	}
}

func BenchmarkOneLine(b *testing.B) {
	for _, n := range []int{1_000, 10_000, 100_000} {
		entries := oneScope(rand.New(rand.NewPCG(1, 0)), n)
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			for b.Loop() {
				set := rival.NewSet(entries, func(e *entry) *rival.Claim { return e.short })
				for _, e := range entries {
					set.Rivals(e)
				}
			}
		})
	}
}
