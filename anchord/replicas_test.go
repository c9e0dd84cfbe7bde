package anchord_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/nostranchor/nostr-anchor/anchord"
)

func TestReplicasThatDifferSaySo(t *testing.T) {
	t.Parallel()
	server, listed := using(external(t, nil)), relays(honest(t), honest(t))
	config := sharedKey(t) + server
	r := start(t, config+listed)
	other := newRig(t, config+listed)
	process := other.spawn().awaitReady(t)
	eventually(t, "doctor finds both in agreement", func() bool { return r.agreeingDaemons() == 2 })

	other.configure(config + "quorum = 1" + listed)
	must(0, process.Process.Signal(syscall.SIGHUP))
	r.awaitLog("setting=quorum theirs=1 ours=2")
	process.await(t, "setting=quorum theirs=2 ours=1")
	r.shows("/metrics", `anchord_replicas_differing{setting="quorum"} 1`, `anchord_replicas_differing{setting="key"} 0`)
	r.examine(r.options(), false, "replicas warn .* has quorum = 1, and this configuration has 2")

	stranger := start(t, server+listed)
	r.awaitLog(fmt.Sprintf("setting=key theirs=%s ours=%s", stranger.info.Signer, r.info.Signer))
}

func (r *rig) agreeingDaemons() (n int) {
	for _, f := range must(anchord.Doctor(r.Context(), r.options(), false)) {
		if f.Subject == "replicas" && f.Status == "pass" {
			n++
		}
	}
	return n
}
