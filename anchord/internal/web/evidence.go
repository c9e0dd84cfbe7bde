package web

import (
	"context"
	"fmt"
	"net/http"

	"github.com/pelletier/go-toml/v2"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/anchord/internal/overview"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// An anchor's evidence is handed over as two files, which `witness check` takes together.

func bundleFile(id anchor.ID) string { return "anchor-" + overview.Short(id) + ".bundle.json" }
func policyFile(id anchor.ID) string { return "anchor-" + overview.Short(id) + ".policy.toml" }

// BundleFile is the name under which the bundle is saved.
func (p anchorPage) BundleFile() string { return bundleFile(p.Latest.AnchorID) }

// PolicyFile is the same for the policy.
func (p anchorPage) PolicyFile() string { return policyFile(p.Latest.AnchorID) }

// download serves a file that is made from an anchor's latest record.
func (s *Site) download(name func(anchor.ID) string, contentType string, write func(context.Context, journal.Entry) ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		latest := s.lookUp(w, r)
		if latest == nil {
			return
		}
		if latest.State == record.Rejected {
			s.frame(r, "No evidence").fail(w, http.StatusConflict, "The request was rejected, so nothing was signed.")
			return
		}
		data, err := write(r.Context(), *latest)
		if err != nil {
			s.frame(r, "No evidence").unavailable(w, err)
			return
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", name(latest.AnchorID)))
		_, _ = w.Write(data)
	}
}

const policyNote = `# The signer, relays and quorum under which the operator made one anchor. This is the
# operator's word: confirm the key by a way that you trust, and keep only relays that
# the operator does not run. Relays with one operator count once.
`

// policy writes an auditor's policy that applies the anchor's own quorum. Flags could
// not, since they do not say which relays share an operator.
func (s *Site) policy(ctx context.Context, e journal.Entry) ([]byte, error) {
	carrier, err := s.Daemon.Journal.Carrier(ctx, e)
	if err != nil {
		return nil, err
	}
	type signerTable struct {
		Key string `toml:"key"`
	}
	type relayTable struct {
		URL      string `toml:"url"`
		Operator string `toml:"operator,omitempty"`
	}
	file := struct {
		Version int           `toml:"policy_version"`
		Quorum  int           `toml:"quorum"`
		Signers []signerTable `toml:"signers"`
		Relays  []relayTable  `toml:"relays"`
	}{Version: 1, Quorum: carrier.Policy.Quorum, Signers: []signerTable{{carrier.Event.PubKey}}}
	for _, r := range carrier.Policy.Relays {
		file.Relays = append(file.Relays, relayTable(r))
	}
	data, err := toml.Marshal(file)
	return append([]byte(policyNote), data...), err
}
