package content

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/aer1"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// A commitment is what a step says of its receipt.
type commitment struct {
	Item
	// output and whole are the step's output_hash and receipt_hash, as written.
	output, whole string
}

// commitmentOf reads what a step says in the members that are wanted.
func commitmentOf(members strictjson.Object, wanted func(name string) bool) commitment {
	member := func(name string) string {
		if !wanted(name) {
			return ""
		}
		s, _ := members.Text(name)
		return s
	}
	return commitment{
		Item:   Item{Ref: member("receipt_id"), Name: member("tool"), Provenance: member("provenance_class")},
		output: member("output_hash"), whole: member("receipt_hash"),
	}
}

// membersOf returns a step's members. A finished leaf stands for those that the
// rule joined.
func membersOf(step jsontext.Value, rule anchor.LeafRule) strictjson.Object {
	leaf, err := strictjson.String(step)
	if err != nil {
		members, _ := strictjson.ReadObject(step)
		return members
	}
	names, parts := strings.Split(string(rule), ":"), strings.Split(leaf, ":")
	if len(names) == 1 || len(parts) != len(names) {
		names, parts = names[:1], []string{leaf}
	}
	members := strictjson.Object{}
	for i, name := range names {
		members[name], _ = jsontext.AppendQuote(nil, parts[i])
	}
	return members
}

func (r *Receipts) forStep(step jsontext.Value, p anchor.Passport) Item {
	members := membersOf(step, p.LeafRule)
	stated := commitmentOf(members, func(string) bool { return true })
	bound := commitmentOf(members, func(name string) bool {
		return p.ManifestDigest != nil || p.LeafRule == anchor.Raw || slices.Contains(strings.Split(string(p.LeafRule), ":"), name)
	})
	return r.match(stated, bound)
}

// forEntry prefers the entry's own bytes: a timeline carries its content.
func (r *Receipts) forEntry(e aer1.Entry) Item {
	sum := digest.Sum(e.Payload)
	own := Item{State: Present, Ref: e.ID, Name: e.Tool, Provenance: e.Provenance, Digest: &sum, Private: &Private{Payload: shown(e.Payload)}}
	if len(e.Payload) == 0 {
		own.State = Empty
	}
	all := commitment{Item: own, output: sum.String()} // an entry's digest covers all of these
	if item := r.match(all, all); item.State == Present || item.State == Empty {
		return item
	}
	return own
}

// match returns what is known of a step's receipt. Of what the step has stated,
// bound is the part that the anchor covers.
func (r *Receipts) match(stated, bound commitment) Item {
	item := stated.Item
	item.NotBound = notBound(item, bound.Item)
	if r == nil {
		return item
	}
	stone, erased := r.erased[stated.Ref]
	rc, found := r.find(stated)
	switch {
	case !found && erased:
		item.State = Erased
		item.Tombstone = &stone
		return item
	case !found:
		item.State = Missing
		return item
	}

	item = rc.item
	caveat := func(s string) { item.Caveats = append(slices.Clip(item.Caveats), s) }
	if item.Fault == "" {
		item.Mismatch = rc.mismatch(stated)
		item.MismatchIsBound = rc.mismatch(bound) != ""
	}
	if erased {
		caveat("a tombstone says that it was erased, yet it is here")
	}
	if stated.Name != "" && stated.Name != item.Name {
		caveat(fmt.Sprintf("the step names the tool %s, and its receipt names %s", text.Quote(stated.Name), text.Quote(item.Name)))
	}
	if bound.output == "" && bound.whole == "" {
		item.Unbound = true
		caveat("the anchor binds no hash of it, so any receipt with this id would do")
	} else if item.Fault == "" && item.Mismatch == "" {
		bound.Item = rc.coveredBy(bound)
	}
	item.NotBound = notBound(item, bound.Item)
	return item
}

func (r *Receipts) find(c commitment) (rc receipt, found bool) {
	i, found := r.byID[strings.ToLower(c.Ref)]
	if c.Ref == "" {
		output, err := digest.Parse(cmp.Or(c.output, c.whole))
		i, found = r.byOutput[output]
		found = found && err == nil
	}
	if !found {
		return receipt{}, false
	}
	return r.all[i], true
}

// coveredBy adds to what the anchor binds of a step all that its hashes cover of
// the receipt. A receipt's metadata_hash covers nothing: anyone can recompute it.
func (rc receipt) coveredBy(bound commitment) Item {
	if whole, err := digest.Parse(bound.whole); err == nil && whole != rc.output {
		return rc.item
	}
	if rc.namesTool {
		bound.Name = rc.item.Name
	}
	if rc.namesClass {
		bound.Provenance = rc.item.Provenance
	}
	return bound.Item
}

// notBound names what is shown of an item and is not what the anchor binds.
func notBound(shown, bound Item) (names []string) {
	if shown.Ref != "" && !strings.EqualFold(shown.Ref, bound.Ref) {
		names = append(names, "ref")
	}
	if shown.Name != "" && shown.Name != bound.Name {
		names = append(names, "name")
	}
	if shown.Provenance != "" && shown.Provenance != bound.Provenance {
		names = append(names, "provenance")
	}
	return names
}

func (rc receipt) mismatch(c commitment) string {
	oneOf := func(stated string, digests ...digest.Digest) bool {
		d, err := digest.Parse(stated)
		return stated == "" || err == nil && slices.Contains(digests, d)
	}
	switch {
	case !oneOf(c.output, rc.output):
		return "the step commits to other output than " + rc.item.File + " holds"
	// AER-1 does not settle what receipt_hash covers, and producers differ.
	case !oneOf(c.whole, rc.output, rc.whole, *rc.item.Digest):
		return "the step's receipt_hash is the hash neither of " + rc.item.File + " nor of its output"
	case c.Provenance != "" && c.Provenance != rc.item.Provenance:
		return fmt.Sprintf("the step has the class %s, and its receipt has %s", text.Quote(c.Provenance), text.Quote(rc.item.Provenance))
	default:
		return ""
	}
}
