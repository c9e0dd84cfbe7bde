package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

var aer1Trees = []anchor.Construction{anchor.AER1ReceiptID, anchor.AER1SeqOutput, anchor.AER1SeqReceiptHash}

func isAER1Tree(p anchor.Passport) bool { return slices.Contains(aer1Trees, p.Construction) }

// ErrOtherVersion is wrapped by the error for steps that follow the passport, in a
// workflow that names another of AER-1's constructions as its own.
var ErrOtherVersion = errors.New("the passport names")

// CheckConstruction applies what a named construction demands of its steps
// beyond what [Manifest.Root] needs of them.
func (m *Manifest) CheckConstruction(p anchor.Passport) error {
	switch {
	case isAER1Tree(p):
		return cmp.Or(m.checkWorkflow(p), m.checkSelector(p))
	case p.Construction == anchor.AER1Timeline:
		f, err := m.fold(p)
		if err == nil && !m.open && !f.timeline.Closed() {
			err = errors.New(`no step has "close": true, so the timeline may have been cut short`)
		}
		return err
	case p.Construction == anchor.FuseOneLedger:
		_, err := m.ExportKey(p)
		return err
	case p.Name() == anchor.LogLines:
		return m.checkLines()
	default:
		return nil
	}
}

// ExportKey checks the signature of a FuseOne export, and returns its key's
// fingerprint. For steps without such a signature, it returns "".
func (m *Manifest) ExportKey(p anchor.Passport) (string, error) {
	if p.Construction != anchor.FuseOneLedger {
		return "", nil
	}
	f, err := m.fold(p)
	if err != nil || !slices.ContainsFunc([]string{"format", "publicKey", "signature"}, m.header.Has) {
		return "", err
	}
	return f.ledger.CheckExport(m.header)
}

// checkSelector holds a workflow to its own merkle_version and merkle_root.
// The version describes that root. A workflow that gives its own root may also
// be anchored under another construction, as it is during a migration.
func (m *Manifest) checkSelector(p anchor.Passport) error {
	own, hasRoot := aer1Trees, m.header.Has("merkle_root")
	if stated := m.header["merkle_version"]; m.header.Has("merkle_version") {
		version := cmp.Or(idText(stated), string(stated))
		name := anchor.Construction("aer1/" + version)
		if own = []anchor.Construction{name}; !slices.Contains(aer1Trees, name) {
			return fmt.Errorf("the manifest's merkle_version is %s, which AER-1 does not define", text.Quote(version))
		} else if !hasRoot && name != p.Construction {
			return fmt.Errorf("the manifest's merkle_version is %s, but %w %q", text.Quote(version), ErrOtherVersion, p.Construction)
		}
	}
	if !hasRoot {
		return nil
	}
	stated, err := digest.Parse(idText(m.header["merkle_root"]))
	if err != nil {
		return strictjson.In("merkle_root", err)
	}
	for _, name := range own {
		passport, _ := anchor.BuiltIn(name)
		if root, err := m.Root(passport); err == nil && root == stated {
			return nil
		}
	}
	return fmt.Errorf("the manifest states the merkle_root %s, which its steps do not give under %s", stated, own)
}

func (m *Manifest) checkWorkflow(p anchor.Passport) error {
	if len(m.steps) == 0 {
		return errors.New("an AER-1 workflow has at least one step")
	}
	// A repeated last step leaves the root unchanged, so AER-1 forbids repeats.
	seen := map[string]uint64{}
	for i, s := range m.steps {
		place := uint64(i + 1)
		id, err := aer1Step(s, place, p.LeafRule)
		if first, ok := seen[id]; ok && id != "" {
			err = fmt.Errorf("repeats step %d's receipt_id %s, which AER-1 forbids", first, text.Quote(id))
		}
		if err != nil {
			return &StepError{Step: place, Err: err}
		}
		seen[id] = place
	}
	return nil
}

// aer1Step checks the step at the given place, and returns its receipt id if
// it shows one.
func aer1Step(s step, place uint64, rule anchor.LeafRule) (receiptID string, err error) {
	data, err := s.leafText(rule)
	if err != nil {
		return "", err
	}
	due, members := strconv.FormatUint(place, 10), s.members()
	errSeq := fmt.Errorf("its seq is not %d; AER-1 numbers steps 1, 2, … in order", place)
	if leaf := string(data); strings.HasPrefix(string(rule), "seq:") {
		if sum, ok := strings.CutPrefix(leaf, due+":"); !ok {
			return "", errSeq
		} else if len(sum) != 64 {
			return "", fmt.Errorf("its hash has %d digits; AER-1 needs 64", len(sum))
		}
	} else if receiptID = leaf; leaf == "" {
		return "", errors.New("receipt_id is empty")
	}
	if members == nil {
		return receiptID, nil
	}
	if receiptID, err = members.Text("receipt_id"); err == nil && members.Has("seq") {
		if seq, seqErr := strictjson.Integer(members["seq"]); seqErr != nil || seq.String() != due {
			err = errSeq
		}
	}
	return receiptID, err
}

// ShowsLeafRule reports whether the manifest shows the passport's leaf rule at
// work. It does not if it gives finished leaves where the rule names members.
func (m *Manifest) ShowsLeafRule(p anchor.Passport) bool {
	return p.LeafRule == anchor.Raw || !slices.ContainsFunc(m.steps, func(s step) bool { return s.form == finished })
}
