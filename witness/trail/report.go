package trail

import (
	"context"
	"fmt"
	"slices"

	"github.com/nostranchor/nostr-anchor/relay"
	"github.com/nostranchor/nostr-anchor/witness"
)

// The questions that are asked of a journal.
const (
	Records     witness.Question = "records"     // does each follow from those before it, and from its evidence?
	Signers     witness.Question = "signers"     // was every event signed by a key that the auditor named?
	Checkpoints witness.Question = "checkpoints" // does every checkpoint on the relays fit these records?
)

// Questions lists the questions in the order in which they are reported.
func Questions() []witness.Question { return []witness.Question{Records, Signers, Checkpoints} }

// A Report is an audit, together with what the auditor's signers and relays add.
type Report struct {
	*Trail
	Series   []Series                             `json:"series"`
	Findings map[witness.Question]witness.Finding `json:"findings"`
}

func finding(status witness.Status, format string, args ...any) witness.Finding {
	return witness.Finding{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Report answers each question, with the signers, relays and quorum of q. It
// checks every series of checkpoints, unless only names one. What relays do is
// never an error; that means that the query is bad.
func (t *Trail) Report(ctx context.Context, q witness.Query, only string) (*Report, error) {
	r := &Report{Trail: t, Findings: map[witness.Question]witness.Finding{
		Records: finding(witness.Pass, "all %d fit; %d pieces of evidence were recomputed, and %d name requests, which a journal does not hold",
			t.Records, t.Recomputed, t.Stated),
		Signers:     t.signedBy(q),
		Checkpoints: finding(witness.Unchecked, "no relay was asked, so records may have been removed, or the whole rewritten"),
	}}
	if t.Fault != nil {
		r.Findings[Records] = finding(witness.Fail, "the first that does not fit is on %s", t.Fault)
		r.Findings[Signers] = finding(witness.Unchecked, "nothing is read past a record that does not fit")
		r.Findings[Checkpoints] = r.Findings[Signers]
		return r, nil
	}
	if len(q.Relays) == 0 && (q.Policy == nil || len(q.Policy.Relays) == 0) && only == "" {
		return r, nil
	}
	return r, r.askRelays(ctx, q, only)
}

func (t *Trail) signedBy(q witness.Query) witness.Finding {
	named := slices.Clone(q.Signers)
	if len(named) == 0 && q.Policy != nil {
		for _, s := range q.Policy.Signers {
			named = append(named, s.Key)
		}
	}
	if len(named) == 0 {
		return finding(witness.Unchecked, "no signer was named")
	}
	for _, signer := range t.Signers {
		if !slices.ContainsFunc(named, func(key relay.PublicKey) bool { return key.String() == signer }) {
			return finding(witness.Fail, "events are signed by %s, which you did not name", signer)
		}
	}
	return finding(witness.Pass, "every event is signed by a key that you named; when it was valid is not checked")
}
