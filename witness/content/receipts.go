package content

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/internal/aer1"
	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
	"github.com/nostranchor/nostr-anchor/witness/text"
)

// Receipts are the AER-1 receipts and tombstones of one folder.
type Receipts struct {
	// all is in the order of the files' names. The maps hold indexes into it.
	all      []receipt
	byID     map[string]int // in lower case, so that an upper-case id fails and is not missing
	byOutput map[digest.Digest]int
	erased   tombstones
}

type receipt struct {
	item Item
	// output is the hash of its payload, and whole that of the file's text.
	output, whole digest.Digest
}

// ReadReceipts reads each *.json file in and below dir. A receipt that fails
// its checks is no error, but a file that is not JSON is one, and so are two
// different receipts with one id. JSON with neither id nor canonical_bytes is
// passed over.
func ReadReceipts(dir fs.FS) (*Receipts, error) {
	r := &Receipts{byID: map[string]int{}, byOutput: map[digest.Digest]int{}, erased: tombstones{}}
	return r, walk(dir, func(name string, f fs.File, _ int64) error {
		if !strings.EqualFold(filepath.Ext(name), ".json") {
			return nil
		}
		data, err := text.Read(f, MaxReceiptBytes)
		if err != nil {
			return err
		}
		return r.add(name, data)
	})
}

func (r *Receipts) add(name string, data []byte) error {
	// A repeated member makes a receipt invalid, and its step must be told so.
	repeated := strictjson.Check(data)
	if repeated != nil && !errors.Is(repeated, strictjson.ErrRepeated) {
		return repeated
	}
	var o strictjson.Object
	if err := json.Unmarshal(data, &o, jsontext.AllowDuplicateNames(true)); err != nil {
		return repeated
	}
	if taken, err := r.erased.take(o, data); taken || !o.Has("id") && !o.Has("canonical_bytes") {
		return err
	}

	checked, fault := aer1.CheckReceipt(o)
	whole := digest.Sum(data)
	canonical, err := aer1.Hash(data)
	if err != nil {
		canonical = whole
	}
	item := Item{
		State: Present, File: name, Ref: checked.ID, Name: checked.Tool, Provenance: checked.Provenance, Caveats: checked.Caveats,
		Digest: &canonical, Private: &Private{Principal: checked.Caller, Payload: shown(checked.Payload)},
	}
	if fault = cmp.Or(repeated, fault); fault != nil {
		item.Fault = fmt.Sprintf("%s: %v", name, fault)
	} else if len(checked.Payload) == 0 {
		item.State = Empty
	}

	id := strings.ToLower(checked.ID)
	if i, seen := r.byID[id]; seen && id != "" {
		if *r.all[i].item.Digest != canonical {
			return fmt.Errorf("it has the id of %s, and differs from it; keep one of the two", r.all[i].item.File)
		}
		return nil
	}
	output := digest.Sum(checked.Payload)
	r.byID[id], r.byOutput[output] = len(r.all), len(r.all)
	r.all = append(r.all, receipt{item: item, output: output, whole: whole})
	return nil
}

// All returns an item for each receipt, and then for each tombstone.
func (r *Receipts) All() (items []Item) {
	for _, rc := range r.all {
		items = append(items, rc.item)
	}
	for _, ref := range slices.Sorted(maps.Keys(r.erased)) {
		if _, present := r.byID[strings.ToLower(ref)]; !present {
			items = append(items, Item{State: Erased, Ref: ref, Tombstone: new(r.erased[ref])})
		}
	}
	return items
}

// A commitment is what a step says of its receipt.
type commitment struct {
	Item
	// output and whole are the step's output_hash and receipt_hash, as written.
	output, whole string
}

func (r *Receipts) forStep(step jsontext.Value, p anchor.Passport) Item {
	members, _ := strictjson.ReadObject(step)
	leaf, err := strictjson.String(step)
	if names, parts := strings.Split(string(p.LeafRule), ":"), strings.Split(leaf, ":"); err == nil {
		// A finished leaf stands for the members that the rule joined.
		if members = (strictjson.Object{}); len(names) == 1 || len(parts) != len(names) {
			names, parts = names[:1], []string{leaf}
		}
		for i, name := range names {
			members[name], _ = jsontext.AppendQuote(nil, parts[i])
		}
	}
	member := func(name string) string { s, _ := members.Text(name); return s }
	item := r.match(commitment{
		Item:   Item{Ref: member("receipt_id"), Name: member("tool"), Provenance: member("provenance_class")},
		output: member("output_hash"), whole: member("receipt_hash"),
	})
	bound := func(name string) bool {
		return member(name) != "" && (p.ManifestDigest != nil || slices.Contains(strings.Split(string(p.LeafRule), ":"), name))
	}
	if item.File != "" && !bound("output_hash") && !bound("receipt_hash") {
		item.Unbound, item.Caveats = true, append(slices.Clip(item.Caveats), "the anchor binds no hash of it, so any receipt with this id would do")
	}
	return item
}

// forEntry prefers the entry's own bytes: a timeline carries its content.
func (r *Receipts) forEntry(e aer1.Entry) Item {
	sum := digest.Sum(e.Payload)
	own := Item{State: Present, Ref: e.ID, Name: e.Tool, Provenance: e.Provenance, Digest: &sum, Private: &Private{Payload: shown(e.Payload)}}
	if len(e.Payload) == 0 {
		own.State = Empty
	}
	if item := r.match(commitment{Item: own, output: sum.String()}); item.State == Present || item.State == Empty {
		return item
	}
	return own
}

func (r *Receipts) match(c commitment) Item {
	if r == nil {
		return c.Item
	}
	i, found := r.byID[strings.ToLower(c.Ref)]
	if c.Ref == "" {
		output, err := digest.Parse(cmp.Or(c.output, c.whole))
		i, found = r.byOutput[output]
		found = found && err == nil
	}
	stone, erased := r.erased[c.Ref]
	switch {
	case !found && erased:
		c.State, c.Tombstone = Erased, &stone
		return c.Item
	case !found:
		c.State = Missing
		return c.Item
	}
	item := r.all[i].item
	if erased {
		item.Caveats = append(slices.Clip(item.Caveats), "a tombstone says that it was erased, yet it is here")
	}
	if item.Fault == "" {
		item.Mismatch = r.all[i].mismatch(c)
	}
	return item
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
