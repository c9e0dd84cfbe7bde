package claims_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/internal/evidence"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func frozenLines() (first, second string) {
	lines := strings.Split(string(must(os.ReadFile("testdata/claims-v1.jsonl"))), "\n")
	return lines[0], lines[1]
}

// scopesIn returns the scopes that were read of each frozen batch.
func scopesIn(lists *claims.Lists) (scopes [][]string) {
	for _, frozen := range frozenScopes {
		batch, _ := listOf(frozen...)
		var found []string
		for _, m := range (*evidence.Lists)(lists).Members(batch, "") {
			found = append(found, m.Claim.Scope)
		}
		scopes = append(scopes, found)
	}
	return scopes
}

func TestTheSampleIsReadHoweverItWasSaved(t *testing.T) {
	first, second := frozenLines()
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(first + "\r\n" + second)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	// This sorts the members, and escapes other characters.
	var value any
	must(0, json.Unmarshal([]byte(first), &value))
	for name, file := range map[string]string{
		"as written":       first + "\n" + second + "\n",
		"by an editor":     "\ufeff" + first + " \r\n\r\n" + second,
		"as UTF-16":        string(wide),
		"joined and twice": second + "\n\ufeff" + first + "\n" + second,
		"encoded again":    string(must(json.Marshal(value))) + "\n" + second,
		"with fractions":   first + "\n" + strings.ReplaceAll(second, `version":1`, `version":1.0`),
		"with spaces":      first + "\n" + strings.NewReplacer(",", ", ", ":", ": ").Replace(second),
	} {
		lists := must(claims.Read(strings.NewReader(file), "f"))
		if got := scopesIn(lists); len(lists.Refused()) > 0 || fmt.Sprint(got) != fmt.Sprint(frozenScopes) {
			t.Errorf("%s: read %q, and refused %v", name, got, lists.Refused())
		}
	}
}

func TestABadListIsRefusedByNameAndCostsNoOther(t *testing.T) {
	first, second := frozenLines()
	start, _, _ := strings.Cut(first, "[")
	_, canonical := listOf(frozenScopes[0]...)
	with := func(list ...[]byte) string { return start + "[" + string(bytes.Join(list, []byte(","))) + "]}" }
	edited := func(from, to string) string { return strings.Replace(first, from, to, 1) }
	for name, c := range map[string]struct{ line, reason string }{
		"cut in a claim":     {first[:len(first)/2], "it was cut"},
		"cut between claims": {with(canonical[:2]...), "do not give the root and count"},
		"emptied":            {with(), "do not give the root and count"},
		"reordered":          {with(canonical[1], canonical[0], canonical[2]), "do not give the root and count"},
		"another scope":      {edited("run/1", "run/9"), "do not give the root and count"},
		"a further member":   {edited(`"scope"`, `"paid":true,"scope"`), `claim 1 cannot be read: "/paid" is unknown`},
		"a repeated member":  {edited(`"scope"`, `"scope":"x","scope"`), "duplicate"},
		"a reserved source":  {edited("billing", "_journal"), "is reserved"},
		"newer":              {edited(`"claims_version":1`, `"claims_version":2`), "upgrade to read it"},
		"newer, and unlike":  {`{"batch":[],"claims_version":2}`, "upgrade to read it"},
		"a record":           {`{"record_version":1}`, "not a claims list"},
		"in an array":        {"[" + first + "]", "a line of its own"},
		"ended by CR":        {first + "\r" + first, "carriage return"},
		"not JSON":           {"batch,claims", "not a claims list"},
		"too many":           {start + "[" + strings.Repeat("0,", record.MaxMembers) + "0]}", "limit of 32768 claims"},
		"a huge claim":       {edited("run/1", strings.Repeat("x", 1<<20)), "longer than the limit"},
	} {
		lists := must(claims.Read(strings.NewReader("\n"+c.line+"\n"+second), "lists.jsonl"))
		refused := fmt.Sprint(lists.Refused())
		if len(lists.Refused()) != 1 || !strings.HasPrefix(refused, "[lists.jsonl: line 2: ") || !strings.Contains(refused, c.reason) {
			t.Errorf("%s: refused %s, want %q", name, refused, c.reason)
		}
		if got := scopesIn(lists); got[0] != nil || got[1] == nil {
			t.Errorf("%s: read %q", name, got)
		}
	}
}

// endless repeats one text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestAFileWithNoEndIsNotReadForEver(t *testing.T) {
	_, second := frozenLines()
	for _, rest := range []endless{"x", "x\n", "\n"} {
		lists := must(claims.Read(io.MultiReader(strings.NewReader(second+"\n"), rest), "f"))
		refused := lists.Refused()
		if last := refused[len(refused)-1]; !strings.Contains(last.Error(), "the rest was not read") || scopesIn(lists)[1] == nil {
			t.Errorf("%q: %v", rest, last)
		}
	}
}

func TestAFileThatCannotBeReadIsAnError(t *testing.T) {
	broken := errors.New("the disk failed")
	if _, err := claims.Read(io.MultiReader(strings.NewReader("\n\n\n\n"), iotest.ErrReader(broken)), "f"); !errors.Is(err, broken) {
		t.Error(err)
	}
}
