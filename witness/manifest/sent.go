package manifest

import "github.com/nostranchor/nostr-anchor/witness/anchor"

// ReadSent reads the JSON that a request carries as its manifest. Its errors and its
// review speak to a sender, who has no flags. That review searches for no other
// rules, so that a request stays cheap.
func ReadSent(data []byte, p anchor.Passport) (*Manifest, error) {
	file := layout{sent: true}
	if m, err := (&scanner{plain: true, file: file}).collect(data); err == nil {
		return m, nil
	}
	// The passport may call for a tool's own output.
	return (&scanner{Options: Options{Format: documentFor(p)}, passport: p, file: file}).collect(data)
}
