package metrics

import "github.com/nostranchor/nostr-anchor/anchord/internal/overview"

var (
	signerUp       = describe("signer_up", "Whether the remote signer signs: it is not away, refusing or awaiting approval.")
	signerApproval = describe("signer_awaits_approval", "Whether the remote signer wants a person to approve a request.")
)

// remoteSigner gives nothing for a local key.
func (s scrape) remoteSigner(health *overview.RemoteSigner) {
	if health != nil {
		s.gauge(signerUp, truth(health.Trouble == ""))
		s.gauge(signerApproval, truth(health.ApprovalLink != ""))
	}
}
