package integrity

import "github.com/nats-io/nats.go/jetstream"

// Files is what was found by reading a server's own files. The zero value says nothing.
type Files struct {
	// Last is the last record that matches its checksum, and Holes are those before it that are missing.
	Last  uint64
	Holes Loss
	// Damaged means that a file holds more than good records. That may be a write under way.
	Damaged bool
}

// Settle returns the loss, if the files leave no need for a [Scan]. The state must be
// from before they were read.
func (f Files) Settle(state jetstream.StreamState) (loss Loss, settled bool) {
	if f.Holes.Count() > 0 {
		// A scan would find a lost end too, but a server must not be made to read a damaged file.
		return f.Holes, f.Damaged
	}
	return Loss{}, f.Last >= state.LastSeq && state.Msgs == state.LastSeq
}
