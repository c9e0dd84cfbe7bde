package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/cobra"

	"github.com/nostranchor/nostr-anchor/anchord/client"
)

// registerTenant adds the flag that confines a command to one source. That source
// is then also the default of the command's --source.
func (f *clientFlags) registerTenant(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.tenant, "tenant", "", "act as the source `NAME` alone, through that source's own subjects")
}

// confineTo is for a --source that has no need of the operator's subjects.
func (f *clientFlags) confineTo(source string) { f.tenant = cmp.Or(f.tenant, source) }

// producer returns the source to submit as, given the flag that names one.
func (f clientFlags) producer(cmd *cobra.Command, source string) string {
	if cmd.Flags().Changed("source") {
		return source
	}
	return cmp.Or(f.tenant, source)
}

// likelyCause says what may lie behind an error from NATS, which answers an account
// that may not use a subject just as if nobody listened there. It returns "" for any
// other error.
func (f clientFlags) likelyCause(err error) string {
	switch {
	case errors.Is(err, errNotTaken):
		return "" // it says so itself
	case errors.Is(err, client.ErrNoDaemon) && f.tenant == "":
		return "or this account may not make the call: a tenant's account needs --tenant with its source"
	case errors.Is(err, client.ErrNoDaemon):
		return fmt.Sprintf("or this account may not make the call for the source %q", f.tenant)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return "a tenant's account has no JetStream of its own, and may not read the whole journal; " +
			"to use the durable name that the operator made for it, set nats.domain as the operator says, such as ANCHORD_NATS_DOMAIN=anchord"
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, nats.ErrNoResponders):
		return "if this is a tenant's account, it may use only the durable name that the operator made for it; otherwise check nats.domain"
	}
	return ""
}

// errNotTaken is wrapped by the error for a request that was neither answered nor queued.
var errNotTaken = errors.New("the request was not taken")

func notTaken(source string, queueErr error) error {
	return fmt.Errorf("%w: either this account may not submit as the source %q (see --source), or %w, and %w", errNotTaken, source, client.ErrNoDaemon, queueErr)
}
