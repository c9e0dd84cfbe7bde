package main

import (
	"strings"

	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
	"github.com/nostranchor/nostr-anchor/cmd/internal/view"
)

func printRemoteSigner(o client.Overview) {
	s := o.RemoteSigner
	if s == nil {
		return
	}
	line := cli.Stdout.Line
	line("")
	line("Remote signer (client key %s)", s.ClientKey)
	word := "connected"
	if s.Trouble != "" {
		word = "unavailable"
	}
	cli.Stdout.Toned(view.Tone(word), word, "  %s  through %s", word, strings.Join(s.Relays, ", "))
	if s.Trouble == "" {
		return
	}
	line("  Reason: %s", s.Trouble)
	if s.ApprovalLink != "" {
		line("  If this link is your signer's, approve the request there: %s", s.ApprovalLink)
	}
	line("  %s", s.Consequence())
}
