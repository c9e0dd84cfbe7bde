package claims_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/claims"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// listOf returns a batch's id and list, with one member for each scope.
func listOf(scopes ...string) (batch anchor.ID, canonical [][]byte) {
	for _, scope := range scopes {
		c := anchor.Claim{Source: "billing", Scope: scope, Root: digest.Sum([]byte(scope)), Passport: must(anchor.BuiltIn(anchor.RFC6962))}
		canonical = append(canonical, must(c.Canonical()))
	}
	return must(must(record.NewMembers(canonical, nil)).Batch().ID()), canonical
}

// frozenScopes are those of testdata/claims-v1.jsonl, by line.
var frozenScopes = [][]string{{"run/1", "Zürich <&> \"😀\"", "\u202eright to left"}, {"run/2"}}

func TestListsAreWrittenAsTheFrozenSample(t *testing.T) {
	var file bytes.Buffer
	for _, scopes := range frozenScopes {
		batch, canonical := listOf(scopes...)
		if err := claims.Write(&file, batch, canonical); err != nil {
			t.Fatal(err)
		}
	}
	if file.String() != string(must(os.ReadFile("testdata/claims-v1.jsonl"))) {
		t.Errorf("got\n%s", &file)
	}
}

func TestAListThatNoAuditorCouldUseIsNotWritten(t *testing.T) {
	batch, canonical := listOf("a", "b")
	for want, list := range map[string][][]byte{
		"its 0 claims do not give": nil,
		"its 1 claims do not give": canonical[:1],
		"its 2 claims do not give": {canonical[1], canonical[0]},
		"limit of 32768 claims":    slices.Repeat(canonical[:1], record.MaxMembers+1),
		"limit of 33554432 bytes":  {make([]byte, record.MaxListBytes+1)},
	} {
		var file bytes.Buffer
		err := claims.Write(&file, batch, list)
		if !strings.Contains(fmt.Sprint(err), want) || file.Len() > 0 {
			t.Errorf("wrote %d bytes, with the error %v; want %q", file.Len(), err, want)
		}
	}
}
