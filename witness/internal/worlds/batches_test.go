package worlds_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nostranchor/nostr-anchor/witness"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func (w *world) isBatch(f *fact) bool { return f.Tags.FindWithValue("t", "_batch") != nil }

func batchOf(members ...*claim) (anchor.Claim, []record.Membership) {
	var ids []anchor.ID
	for _, c := range members {
		ids = append(ids, c.id)
	}
	batch, places, err := record.NewBatch(ids)
	return must(batch, err), places
}

func (f *fact) has(id anchor.ID) bool {
	return slices.ContainsFunc(f.claims, func(c *claim) bool { return c.id == id })
}

// fileOf returns the question that hands the auditor a claim's record.
func (w *world) fileOf(f *fact, c *claim) question {
	q := question{event: f.Event, steps: c.list, withLists: w.hasLists}
	if w.isBatch(f) {
		_, places := batchOf(f.claims...)
		q.member = &witness.Member{Claim: c.Claim, Batch: places[slices.Index(f.claims, c)]}
	}
	return q
}

// batch has the operator anchor a claim in a batch. Beside it are the claims that
// were waiting, another tenant's, and perhaps repeats.
func (w *world) batch(c *claim, born time.Time) *fact {
	members := append([]*claim{c, w.bystander()}, w.waiting...)
	w.waiting = nil
	if earlier := w.operatorsAnchors(); len(earlier) > 0 && w.chance(0.2) {
		members = append(members, oneOf(w, oneOf(w, earlier...).claims...))
	}
	if w.chance(0.1) {
		members = append(members, c)
	}
	w.dice.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })

	batch, _ := batchOf(members...)
	f := w.sign(operator, w.keyAt(born), born, anchorEvent(batch, born))
	f.claims = members
	w.publish(f)
	w.observe(f)
	return f
}

// bystander returns a claim that has nothing to do with any other.
func (w *world) bystander() *claim {
	c := claim{tenant: "bystander", list: list{ids: "bystander's", notes: "true", length: 1}}
	c.Source, c.Scope = "bystander", fmt.Sprint("secret/", len(w.facts))
	return c.seal()
}

// listLine follows docs/evidence.md.
func listLine(version int, batch []*claim, listed []*claim) string {
	var canonical [][]byte
	for _, c := range listed {
		canonical = append(canonical, must(c.Canonical()))
	}
	claim, _ := batchOf(batch...)
	return fmt.Sprintf(`{"claims_version":%d,"batch":"%s","claims":[%s]}`, version, must(claim.ID()), bytes.Join(canonical, []byte(",")))
}

// handOverLists writes the file of claims lists, and notes which batches it truly covers.
func (w *world) handOverLists() {
	var lines []string
	for _, f := range w.facts {
		if f.by != operator || !w.isBatch(f) {
			continue
		}
		f.listed = w.honest || w.chance(0.75)
		if f.listed {
			lines = append(lines, listLine(1, f.claims, f.claims))
		}
		if !f.listed || !w.honest && w.chance(0.1) { // a bad copy costs a good one nothing
			lines = append(lines, w.badList(f))
		}
	}
	if !w.honest && w.chance(0.2) { // nobody signed this batch, so its rival is nobody's
		unsigned := []*claim{w.subject.with(func(c *claim) { c.list.ids = "unsigned" })}
		lines = append(lines, listLine(1, unsigned, unsigned))
	}
	w.dice.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	w.lists = must(claims.Read(strings.NewReader(strings.Join(lines, "\n")), "claims.jsonl"))
}

// badList returns what an operator might give in place of a batch's list. Most of
// these hide whatever it has of the subject's tenant.
func (w *world) badList(f *fact) string {
	isOurs := func(c *claim) bool { return c.tenant != "bystander" }
	without := slices.DeleteFunc(slices.Clone(f.claims), isOurs)
	replaced := slices.Clone(f.claims)
	for i, c := range replaced {
		if isOurs(c) {
			replaced[i] = c.with(func(c *claim) { c.Scope, c.Series = "harmless", "" })
		}
	}
	whole := listLine(1, f.claims, f.claims)
	return oneOf(w,
		"",
		whole[:w.dice.IntN(len(whole))],
		listLine(1, f.claims, without),
		listLine(1, f.claims, replaced),
		listLine(1, replaced, replaced), // a good list, of another batch
		listLine(2, f.claims, f.claims),
	)
}

// listsFor returns what the auditor gives with a question.
func (w *world) listsFor(q question) *claims.Lists {
	if q.withLists {
		return w.lists
	}
	return nil
}
