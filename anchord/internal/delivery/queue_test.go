package delivery

import (
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
)

func TestALaneThatWasEmptyGoesFirst(t *testing.T) {
	// A letter queues an attempt of that source, and a dot takes one.
	for _, c := range []struct{ name, script, want string }{
		{"backlogs alternate", "aaabbb......", "ababab"},
		{"a newcomer goes ahead of every backlog", "aaabbb...c..", "abacb"},
		{"newcomers keep their order", "aaa.bc...", "abca"},
		{"one that keeps coming back starves no backlog", "aaa.b.b.b.b..", "ababab"},
	} {
		q := newFairQueue()
		var got strings.Builder
		for _, step := range c.script {
			if source := anchor.Source(step); step != '.' {
				q.push(lane{source: source}, &attempt{key: journal.Key{Source: source}})
			} else {
				got.WriteString(string(q.pop().key.Source))
			}
		}
		if got.String() != c.want {
			t.Errorf("%s: got %s, want %s", c.name, &got, c.want)
		}
	}
}
