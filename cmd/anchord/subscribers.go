package main

import (
	"github.com/nostranchor/nostr-anchor/anchord/client"
	"github.com/nostranchor/nostr-anchor/cmd/internal/cli"
)

func printSubscribers(o client.Overview) {
	if len(o.Subscribers.Lags) == 0 && o.Subscribers.Trouble == "" {
		return
	}
	line := cli.Stdout.Line
	line("")
	line("Subscribers")
	if o.Subscribers.Trouble != "" {
		line("  not known: %s", o.Subscribers.Trouble)
	}
	for _, lag := range o.Subscribers.Lags {
		if lag.Since.IsZero() {
			line("  %s  up to date", lag.Name)
		} else {
			line("  %s  %d waiting, the oldest for %s", lag.Name, lag.Records, o.Age(lag.Since))
		}
	}
}
