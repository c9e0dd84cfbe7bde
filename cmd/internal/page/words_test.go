package page

import (
	"testing"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/content"
)

func TestEveryFindingHasItsWords(t *testing.T) {
	for _, q := range witness.Questions() {
		w := wordings[q]
		if w.Question == "" || w.Shown == "" || w.Failed == "" && q != witness.Effect {
			t.Errorf("%s has only %+v", q, w)
		}
	}
}

func TestOnlyAGoodStepLooksGood(t *testing.T) {
	for _, c := range []struct {
		fit  witness.Fit
		item content.Item
		want badge
	}{
		{witness.Anchored, content.Item{State: content.Present}, badge{witness.Pass, "Anchored"}},
		{witness.Anchored, content.Item{State: content.Present, Fault: "altered"}, badge{witness.Fail, "Wrong content"}},
		{witness.Anchored, content.Item{State: content.Present, Mismatch: "another's"}, badge{witness.Fail, "Wrong content"}},
		{witness.Anchored, content.Item{State: content.Present, Doubt: "a newer form"}, badge{witness.Unknown, "Content unclear"}},
		{witness.Anchored, content.Item{State: content.Missing}, badge{witness.Unknown, "Content missing"}},
		{witness.Unanchored, content.Item{State: content.Present}, badge{witness.Unknown, "Not shown to be anchored"}},
		{witness.Broken, content.Item{}, badge{witness.Fail, "Broken"}},
		{witness.Unread, content.Item{}, badge{witness.Unchecked, "Not read"}},
	} {
		if got := stepBadge(witness.Step{Fit: c.fit, Item: c.item}); got != c.want {
			t.Errorf("%s, %+v: got %v, want %v", c.fit, c.item, got, c.want)
		}
	}
}
