package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// CheckConstruction applies what a named construction demands of its steps
// beyond a leaf each, which [Manifest.Root] covers. Only AER-1 demands more.
func (m *Manifest) CheckConstruction(p anchor.Passport) error {
	if !slices.Contains([]anchor.Construction{anchor.AER1ReceiptID, anchor.AER1SeqOutput, anchor.AER1SeqReceiptHash}, p.Construction) {
		return nil
	}
	if m.merkleVersion != nil {
		if stated := cmp.Or(idText(m.merkleVersion), string(m.merkleVersion)); "aer1/"+stated != string(p.Construction) {
			return fmt.Errorf("the manifest's merkle_version is %s, but the passport names %q", text.Quote(stated), p.Construction)
		}
	}
	if len(m.steps) == 0 {
		return errors.New("an AER-1 workflow has at least one step")
	}
	// A repeated last step leaves the root unchanged, so AER-1 forbids repeats.
	seen := map[string]int{}
	for i, step := range m.steps {
		id, err := aer1Step(step, i+1, p.LeafRule)
		if err != nil {
			return atStep(i, err)
		}
		if first, ok := seen[id]; ok && id != "" {
			return atStep(i, fmt.Errorf("repeats step %d's receipt_id %s, which AER-1 forbids", first+1, text.Quote(id)))
		}
		seen[id] = i
	}
	return nil
}

// aer1Step checks the step at the given place, and returns its receipt id if
// it shows one.
func aer1Step(step jsontext.Value, place int, rule anchor.LeafRule) (receiptID string, err error) {
	leaf, err := leafText(step, rule)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(string(rule), "seq:") {
		if hash, ok := strings.CutPrefix(leaf, strconv.Itoa(place)+":"); !ok {
			return "", errSeq(place)
		} else if len(hash) != 64 {
			return "", fmt.Errorf("its hash has %d digits; AER-1 needs 64", len(hash))
		}
	} else if receiptID = leaf; leaf == "" {
		return "", errors.New("receipt_id is empty")
	}
	if step.Kind() != '{' {
		return receiptID, nil
	}

	members, err := strictjson.ReadObject(step)
	if err != nil {
		return "", err
	}
	if members.Has("seq") {
		if seq, err := strictjson.Integer(members["seq"]); err != nil || seq.String() != strconv.Itoa(place) {
			return "", errSeq(place)
		}
	}
	return members.Text("receipt_id")
}

func errSeq(place int) error {
	return fmt.Errorf("its seq is not %d; AER-1 numbers steps 1, 2, … in order", place)
}

// ShowsLeafRule reports whether the manifest shows the passport's leaf rule at
// work. It does not if it gives finished leaves where the rule names members.
func (m *Manifest) ShowsLeafRule(p anchor.Passport) bool {
	return p.LeafRule == anchor.Raw || !slices.ContainsFunc(m.steps, func(step jsontext.Value) bool { return step.Kind() == '"' })
}
