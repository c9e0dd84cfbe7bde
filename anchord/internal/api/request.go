package api

import (
	"context"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

// A request is one call, apart from the way by which it came.
type request struct {
	// source is the one source whose anchors the caller may see. The way in vouches
	// for it, and never the body. It is empty for the operator, who sees all.
	source anchor.Source
	body   []byte
}

// An answerer gives the body of a call's reply. An error that is no *record.Error
// is reported as "unavailable".
type answerer func(context.Context, request) ([]byte, error)

// narrow returns the source that a search keeps to, given the one that its body names.
// An empty source means any.
func (r request) narrow(named string) (anchor.Source, error) {
	switch {
	case r.source == "":
		return anchor.Source(named), nil
	case named != "" && anchor.Source(named) != r.source:
		return "", record.Errorf(record.CodeInvalidRequest, "source: this call is confined to the source %q", r.source)
	}
	return r.source, nil
}
