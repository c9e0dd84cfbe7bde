// Package hangup catches SIGHUP from the first moments of `anchord run`, which the
// signal would otherwise end. It is a package of its own, with few imports, so that
// it is initialised long before main is called.
package hangup

import (
	"os"
	"os/signal"
	"syscall"
)

var signals = make(chan os.Signal, 1)

func init() {
	// Other commands should end with their terminal.
	if len(os.Args) > 1 && os.Args[1] == "run" {
		Signals()
	}
}

// Signals returns the channel that gets each SIGHUP, and any that came earlier.
func Signals() <-chan os.Signal {
	signal.Notify(signals, syscall.SIGHUP)
	return signals
}
