package anchord_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// cluster starts three JetStream servers, and returns their URLs too.
func cluster(t *testing.T) (nodes []*server.Server, urls string) {
	t.Helper()
	routes := []string{freeAddress(t), freeAddress(t), freeAddress(t)}
	for i, route := range routes {
		nodes = append(nodes, external(t, func(o *server.Options) {
			o.ServerName, o.Routes = fmt.Sprint("node", i), server.RoutesFromStr("nats://"+strings.Join(routes, ",nats://"))
			o.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: int(netip.MustParseAddrPort(route).Port())}
		}))
		urls += "," + nodes[i].ClientURL()
	}
	eventually(t, "the cluster has a leader", func() bool {
		return slices.ContainsFunc(nodes, func(s *server.Server) bool { return len(s.JetStreamClusterPeers()) == len(nodes) })
	})
	return nodes, urls[1:]
}

func TestAClusterLosesItsLeaderAndADaemon(t *testing.T) {
	t.Parallel()
	const roots, batch = 300, 5
	program()
	nodes, urls := cluster(t)
	config := fmt.Sprintf("key_file = %q\nnats.url = %q\nnats.replicas = 3\ncheckpoint.interval = '1s'\n", tempFile(t, []byte(rootOf(1).String())), urls) +
		relays(honest(t), erratic(t, newDice(1)), erratic(t, newDice(2)))
	other, r := newRig(t, config), newRig(t, config)
	doomed, survivor := other.spawn(), r.spawn()
	doomed.awaitReady(t)
	survivor.awaitReady(t)
	r.connect(urls)
	durable := r.subscribe()

	// Each root is queued and also called in, so that the daemons race for it.
	var load sync.WaitGroup
	defer load.Wait()
	send := func(first, last int) {
		load.Go(func() {
			for n := first; n < last; n += batch {
				_ = r.nc.Publish("anchord.api.submit.app", []byte(requestsFor(n, n+batch)))
				r.produce(n, n+batch)
			}
		})
		eventually(t, "the load is under way", func() bool { return durable.completions.Load() > int64(first) })
	}
	send(0, roots/3)
	leader := slices.IndexFunc(nodes, func(s *server.Server) bool { return s.JetStreamIsStreamLeader("$G", r.journal) })
	nodes[max(leader, 0)].Shutdown()
	send(roots/3, 2*roots/3)
	doomed.kill()
	send(2*roots/3, roots)

	load.Wait()
	durable.awaitAll(r, roots)
	if n := r.stream(r.journal).CachedInfo().Config.Replicas; n != 3 || leader < 0 || survivor.exited() {
		t.Errorf("%d replicas, leader %d; the second daemon ended: %t", n, leader, survivor.exited())
	}
}

func TestTwoDaemonsRedeemOnceAndHonourEachOthersCancellation(t *testing.T) {
	t.Parallel()
	up, down := honest(t), honest(t)
	config := fmt.Sprintf("key_file = %q\n", tempFile(t, []byte(rootOf(1).String()))) + using(external(t, nil)) + relays(up, down)
	r := start(t, config)
	start(t, config)
	r.submit(requestFor(1))
	r.await(idOf(1), "complete served,served")
	r.redeemConcurrently([]string{r.token("pay"), r.token("pay")})

	down.SetOnline(false)
	r.submitMany(2, 10)
	for n := 2; n < 10; n++ {
		must(r.Cancel(t.Context(), idOf(n), ""))
		r.expectCancellation(idOf(n))
	}
}

// Debian 12 ships 2.9.10. .ci/run unpacks it.
func TestAnOldServer(t *testing.T) {
	t.Parallel()
	old := os.Getenv("NOSTR_ANCHOR_OLD_NATS")
	if old == "" {
		t.Skip("NOSTR_ANCHOR_OLD_NATS does not name a nats-server program")
	}
	address, store := freeAddress(t), t.TempDir()
	run := func() (kill func()) {
		host, port, _ := net.SplitHostPort(address)
		cmd, log := exec.CommandContext(context.Background(), old, "-js", "-sd", store, "-a", host, "-p", port), new(logBuffer)
		cmd.Stderr = log
		must(0, cmd.Start())
		eventually(t, "the server is ready", func() bool { return strings.Contains(log.String(), "Server is ready") })
		return func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	}
	kill := run()
	t.Cleanup(func() { kill() })
	target := honest(t)
	r := start(t, fmt.Sprintf("nats.url = %q\n", address)+quickCheckpoints+relays(target))
	t.Log("nats-server", r.nc.ConnectedServerVersion())
	durable := r.subscribe()
	r.produce(0, 20)
	r.submitMany(0, 20)
	r.await(idOf(1), "complete served")
	r.redeemConcurrently([]string{r.token("pay"), r.token("pay")})

	kill()
	kill = run()
	r.produce(20, 40)
	durable.awaitAll(r, 40)
	r.await(r.submit(successorOf(idOf(1), 99))[0].AnchorID, "complete served")
	must(r.Retire(t.Context(), idOf(1)))
	target.SetOnline(false)
	must(r.Cancel(t.Context(), r.submit(requestFor(100))[0].AnchorID, ""))
	target.SetOnline(true)
	r.awaitCovered()
}
