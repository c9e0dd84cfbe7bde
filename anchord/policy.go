package anchord

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/nostranchor/nostr-anchor/anchord/internal/signers"
	"github.com/nostranchor/nostr-anchor/witness/policy"
)

// AuditPolicy returns a first draft of an auditor's policy, in TOML: the
// daemon's relays and quorum, its public key, and any earlier key that signed an
// event in the journal. It holds no credential, and needs no running daemon: a
// stopped one's embedded journal is read from a temporary copy.
//
// A journal that cannot be read is no error. Both the draft and opts.Logger then
// say that older keys may be missing.
func AuditPolicy(opts Options) ([]byte, error) {
	cfg, log, err := opts.load()
	if err != nil {
		return nil, err
	}
	key, err := opts.publicKey(cfg)
	if err != nil {
		return nil, err
	}
	var history signers.History
	err = scan{cfg: cfg, log: log, visit: history.Add}.run(context.Background())
	unread := err != nil && !errors.Is(err, errNoJournal)
	if unread {
		log.Warn("the journal could not be read in full, so older keys may be missing from the draft; "+
			"mend the cause, or give a running daemon's address with --nats URL, and draft it again", "err", err)
	} else if err != nil {
		log.Warn("the draft lists only the current key", "reason", err)
	}

	draft := bytes.NewBufferString(`# A draft from the operator. Confirm the key by a way that you trust, and keep
# only relays that the operator does not run. docs/policy.md explains each key.
policy_version = 1
require = ["signature", "signer", "witnessed", "history"]
`)
	relays := cfg.Policy(cfg.Relays)
	fmt.Fprintf(draft, "quorum = %d\n", max(relays.Quorum, 1))
	if unread {
		draft.WriteString(unreadJournalNote)
	}
	now := time.Now()
	writeSigners(draft, history.Periods(key, now), now)
	if len(relays.Relays) == 0 {
		fmt.Fprintf(draft, "\n# The daemon's own relay, which is no outside witness.\n[[relays]]\nurl = \"ws://%s\"\n", cfg.LocalRelay.Listen.Local())
	}
	for _, r := range relays.Relays {
		table, err := toml.Marshal(struct {
			URL      string `toml:"url"`
			Operator string `toml:"operator,omitempty"`
		}(r))
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(draft, "\n[[relays]]\n%s", table)
	}
	var timeNotes string
	if cfg.TSA.URL.Secret() != "" {
		timeNotes += authorityNote
	}
	if len(cfg.OTS.Calendars) > 0 {
		timeNotes += bitcoinNote
	}
	if timeNotes != "" {
		draft.WriteString("\n# [time]\n" + timeNotes)
	}
	return draft.Bytes(), nil
}

const authorityNote = `# Anchors are time-stamped. Get the authority's roots from the authority itself.
# tsa_roots = "tsa-roots.pem"
`

const bitcoinNote = `# Anchors get Bitcoin proofs. Name a source of block headers that the operator does not
# run. A proof's bound is hours after its anchor, so an old key's last anchors pass on
# such a proof alone only if you move its not_after that much later.
# bitcoin_rpc = "http://127.0.0.1:8332"
`

const unreadJournalNote = `
# The daemon's journal could not be read in full, so older keys may be missing, and
# any period may be wrong. A missing key's anchors are not found. Ask the operator
# whether the key was ever changed, and if so for a new draft from the running
# daemon: anchord export --policy --nats URL
`

const rotationNote = `
# The operator has used more than one key. Confirm each. The last is the current one.
#
# Whoever holds an old key can still sign, and give the event any date. So once a
# key's not_after has passed, its anchors pass "signer" only if a time-stamp or a
# watcher that you trust under [time] shows that they existed by then. For an older
# anchor with no such evidence, "signer" is unknown and the anchor is not accepted.
# If you are sure that nobody can misuse the old key, remove its not_after, and
# those anchors pass. If it may have leaked, set not_after to before the leak.
`

const futureDateNote = `# This key dated an event in the future, so a clock was wrong. Until not_after,
# whatever it signs passes with no evidence of time.
`

func writeSigners(draft *bytes.Buffer, periods []policy.Signer, now time.Time) {
	if len(periods) > 1 {
		draft.WriteString(rotationNote)
	}
	for _, s := range periods {
		fmt.Fprintf(draft, "\n[[signers]]\nkey = %q\n", s.Key)
		if !s.NotBefore.IsZero() {
			fmt.Fprintf(draft, "not_before = %s\n", s.NotBefore.Format(time.RFC3339))
		}
		if s.NotAfter.Sub(now) > time.Second { // rounding up accounts for less
			draft.WriteString(futureDateNote)
		}
		if !s.NotAfter.IsZero() {
			fmt.Fprintf(draft, "not_after = %s\n", s.NotAfter.Format(time.RFC3339))
		}
	}
}
