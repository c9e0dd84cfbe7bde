package trail_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/nostranchor/nostr-anchor/witness/record"
	"github.com/nostranchor/nostr-anchor/witness/trail"
)

// sample is a frozen journal that the daemon wrote. Its lines are:
//
//	1-9     an anchor that is refused, retried, lost, complete again, and used
//	10      a rejection
//	11-16   a successor, noted and then cancelled
//	17-21   another anchor's cancellation
//	22-26   a second successor, and the first anchor's retirement
//	27-29   a checkpoint of lines 1 to 26
func sample(t testing.TB) [][]byte {
	t.Helper()
	data, err := os.ReadFile("../record/testdata/v1-journal.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Split(bytes.TrimSpace(data), []byte("\n"))
}

func audit(t *testing.T, lines [][]byte) *trail.Trail {
	t.Helper()
	got, err := trail.Audit(bytes.NewReader(bytes.Join(lines, []byte("\n"))))
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func expectFault(t *testing.T, lines [][]byte, line int, reason string) {
	t.Helper()
	if f := audit(t, lines).Fault; f == nil || f.Line != line || !strings.Contains(f.Reason, reason) {
		t.Errorf("got %v, want line %d: %s", f, line, reason)
	}
}

func TestTheSampleFitsHoweverItWasSaved(t *testing.T) {
	clean := string(bytes.Join(sample(t), []byte("\n")))
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	want := map[record.State]int{record.Retired: 1, record.Rejected: 1, record.Cancelled: 2, record.Complete: 2}
	for _, saved := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", " \r\n\r\n"), string(wide)} {
		got, err := trail.Audit(strings.NewReader(saved))
		if err != nil || got.Fault != nil || got.Records != 29 || !maps.Equal(got.States, want) || len(got.Signers) != 1 {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestARecordThatDoesNotFitIsNamed(t *testing.T) {
	lines := sample(t)
	at := func(line int) record.Stored {
		r, err := record.Parse(lines[line-1])
		if err != nil {
			t.Fatal(err)
		}
		return record.Stored{Record: r, Bytes: lines[line-1]}
	}
	type rec = *record.Record
	for name, c := range map[string]struct {
		line   int
		forge  func(rec)
		reason string
	}{
		"a forged signature":  {1, func(r rec) { r.Event.Sig = at(12).Event.Sig }, "signature"},
		"another claim":       {1, func(r rec) { r.Claim.Scope = "other" }, "not those of its event"},
		"a second event":      {2, func(r rec) { r.Event.CreatedAt++ }, "not that of revision 1"},
		"a lowered quorum":    {5, func(r rec) { r.Policy.Quorum = 1 }, "cites no retry"},
		"a reworded refusal":  {3, func(r rec) { r.Relays[1].Message = "" }, `cites "refusal:`},
		"no evidence":         {3, func(r rec) { r.Evidence = nil }, "no evidence"},
		"an uncited relay":    {5, func(r rec) { r.Evidence = r.Evidence[:2] }, "shows 1 of a quorum of 2"},
		"a hidden completion": {7, func(r rec) { r.State, r.CompleteSince = record.Partial, 0 }, "its quorum counts"},
		"a hidden loss":       {6, func(r rec) { r.State, r.CompleteSince = record.Complete, 5 }, "shows 1 of a quorum of 2"},
		"a false failure":     {2, func(r rec) { r.State = record.Failed }, "not every relay"},
		"first twice":         {7, func(r rec) { r.FirstComplete = true }, "first_complete"},
		"an unknown state":    {2, func(r rec) { r.State = "verified" }, "cannot follow"},

		"a token on one read":     {8, func(r rec) { r.Evidence = r.Evidence[:5] }, "1 fresh reads"},
		"a late redemption":       {9, func(r rec) { r.At = r.Use.ExpiresAt }, "expired"},
		"EBT-1 an older revision": {9, func(r rec) { r.Use.CompleteSince = 5 }, "not bound to the revision"},
		"EBT-2 another execution": {9, func(r rec) { r.Use.ExecutionID = "ship" }, "another execution"},
		"EBT-3 a second use":      {11, func(r rec) { r.Use = at(9).Use }, "has redeemed a token before"},

		"EBT-4 a drain that does not exist":  {16, func(r rec) { r.Evidence[1].Ref += "0" }, "not in the journal"},
		"EBT-4 an end with no drain":         {15, func(r rec) { r.State, r.Evidence = record.Cancelled, r.Evidence[:1] }, "acceptance and its drain"},
		"EBT-6 another cancellation's drain": {21, func(r rec) { r.Evidence[1] = at(15).Cite(record.Settlement) }, "acceptance and its drain"},
		"another cancellation's acceptance":  {21, func(r rec) { r.Evidence[0] = at(14).Cite(record.Authorization) }, "which accepted"},
		"more than the two":                  {16, func(r rec) { r.Evidence = append(r.Evidence, at(13).Evidence[0]) }, "exactly"},
		"EBT-7 a cancellation with no call":  {14, func(r rec) { r.Evidence = at(13).Evidence }, "cites the call"},
		"an event called recalled":           {15, func(r rec) { r.Cancellation.Drain.Has = nil }, "not what its relays show"},

		"a live successor dropped": {22, func(r rec) { r.Evidence = r.Evidence[:4] }, "drops the successor"},
		"an early retirement":      {26, func(r rec) { r.Evidence[1] = at(24).Cite(record.Settlement) }, "complete record of its successor"},
		"another anchor's record":  {26, func(r rec) { r.Evidence[1] = at(7).Cite(record.Settlement) }, "complete record of its successor"},
	} {
		t.Run(name, func(t *testing.T) {
			forged, r := slices.Clone(lines), at(c.line).Record
			c.forge(&r)
			forged[c.line-1], _ = r.Marshal()
			expectFault(t, forged, c.line, c.reason)
		})
	}
}

func TestChangesToTheFile(t *testing.T) {
	without := func(from, to int) [][]byte { return slices.Delete(sample(t), from-1, to) }
	expectFault(t, without(3, 3), 3, "revision 3 should come next")
	expectFault(t, without(11, 11), 11, "names it as successor")
	expectFault(t, without(17, 21), 22, "checkpoint was signed over other records")
	expectFault(t, without(26, 26), 26, "checkpoint was signed over other records")

	lines := sample(t)
	lines[1] = bytes.Replace(lines[1], []byte(`"at":"2`), []byte(`"at":"1`), 1)
	expectFault(t, lines, 3, "one of the two was changed")
	lines[1] = lines[1][:100]
	expectFault(t, lines, 2, "not a record")
}

func TestWhatIsNoJournalIsRefused(t *testing.T) {
	for in, want := range map[string]string{
		"\n":                       "holds no record",
		"{\n":                      "one record to a line",
		`{"record_version": 3}`:    "a newer release",
		strings.Repeat("x", 9<<20): "longer than the limit",
	} {
		if _, err := trail.Audit(strings.NewReader(in)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Any line may stand in any place without a panic, and a changed one that a
// checkpoint covers never passes.
func FuzzAudit(f *testing.F) {
	lines := sample(f)
	for i, line := range lines {
		f.Add(uint8(i+1), line)
	}
	f.Fuzz(func(t *testing.T, place uint8, line []byte) {
		changed, i := slices.Clone(lines), int(place)%26
		changed[i] = line
		got, err := trail.Audit(bytes.NewReader(bytes.Join(changed, []byte("\n"))))
		if err == nil && got.Fault == nil && !bytes.Contains(line, lines[i]) {
			t.Errorf("line %d passed as %s", i+1, line)
		}
	})
}

func TestAFrozenJournalOfBatchesAndTokensFits(t *testing.T) {
	data, err := os.ReadFile("../record/testdata/v1-batches.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	if audit, err := trail.Audit(bytes.NewReader(data)); err != nil || audit.Fault != nil || audit.States[record.Complete] != 5 {
		t.Errorf("%+v, %v", audit, err)
	}
}
