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
	// namesTool and namesClass are set if the payload has those, so that its hash covers them.
	namesTool, namesClass bool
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
	r.all = append(r.all, receipt{item: item, output: output, whole: whole, namesTool: checked.ToolInPayload, namesClass: checked.ClassInPayload})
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
