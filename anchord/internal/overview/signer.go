package overview

import "time"

// A RemoteSigner is the health of the signer that holds the key (NIP-46), as this
// daemon sees it.
type RemoteSigner struct {
	// Relays are those through which it is reached.
	Relays []string `json:"relays"`
	// ClientKey is the public key by which it knows this daemon.
	ClientKey string `json:"client_key"`
	// Trouble says why it does not sign. It may hold the signer's or a relay's own words.
	Trouble      string    `json:"trouble,omitzero"`
	TroubleSince time.Time `json:"trouble_since,omitzero"`
	// ApprovalLink is where it wants a person to approve a request. It is the signer's
	// own text, and need not be a URL.
	ApprovalLink string `json:"approval_link,omitzero"`
}

// Consequence says what the trouble means.
func (RemoteSigner) Consequence() string {
	return "What needs that signature waits: queued roots stay queued, and a call to submit a new one is refused."
}
