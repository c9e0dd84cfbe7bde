package anchord_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func sharedKey(t *testing.T) string {
	t.Helper()
	return fmt.Sprintf("key_file = %q\n", tempFile(t, []byte(rootOf(1).String())))
}

// asServer names the variable that makes this program a NATS server, which can
// then be killed as one inside the test cannot. It holds a configuration file.
const asServer = "NOSTR_ANCHOR_TEST_NATS"

func runAsServer(configFile string) {
	s := must(server.NewServer(must(server.ProcessConfigFile(configFile))))
	s.ConfigureLogger()
	s.Start()
	s.WaitForShutdown()
}

// cluster starts three JetStream servers, and returns them by name.
func cluster(t *testing.T) (nodes map[string]*process, urls string) {
	t.Helper()
	nodes = map[string]*process{}
	routes := []string{freeAddress(t), freeAddress(t), freeAddress(t)}
	for i, route := range routes {
		name, address := fmt.Sprint("node", i), freeAddress(t)
		config := fmt.Appendf(nil, "server_name: %s\nlisten: %s\njetstream {store_dir: %q}\ncluster {name: test, listen: %s, routes: [nats://%s]}",
			name, address, t.TempDir(), route, strings.Join(routes, ", nats://"))
		nodes[name], urls = launch([]string{asServer + "=" + tempFile(t, config)}, must(os.Executable())), urls+","+address
		t.Cleanup(nodes[name].kill)
	}
	for _, node := range nodes {
		node.await(t, "metadata leader")
	}
	return nodes, urls[1:]
}

func TestAClusterLosesItsLeaderAndADaemon(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	const roots, batch = 300, 5
	program()
	nodes, urls := cluster(t)
	config := sharedKey(t) + fmt.Sprintf("nats.url = %q\nnats.replicas = 3\ncheckpoint.interval = '1s'\n", urls) +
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
	nodes[r.stream(r.journal).CachedInfo().Cluster.Leader].kill()
	send(roots/3, 2*roots/3)
	doomed.kill()
	send(2*roots/3, roots)

	load.Wait()
	durable.awaitAll(r, roots)
	if n := r.stream(r.journal).CachedInfo().Config.Replicas; n != 3 || survivor.exited() {
		t.Errorf("%d replicas; the second daemon ended: %t", n, survivor.exited())
	}
}

func TestTwoDaemonsRedeemOnceAndHonourEachOthersCancellation(t *testing.T) {
	t.Parallel()
	up, down := honest(t), honest(t)
	config := sharedKey(t) + using(external(t, nil)) + relays(up, down)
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
	plainRunOnly(t)
	t.Parallel()
	old := os.Getenv("NOSTR_ANCHOR_OLD_NATS")
	if old == "" {
		t.Skip("NOSTR_ANCHOR_OLD_NATS does not name a nats-server program")
	}
	address, store := freeAddress(t), t.TempDir()
	host, port, _ := net.SplitHostPort(address)
	run := func() *process {
		return launch(nil, old, "-js", "-sd", store, "-a", host, "-p", port).await(t, "Server is ready")
	}
	node := run()
	t.Cleanup(func() { node.kill() })
	target := honest(t)
	r := start(t, fmt.Sprintf("nats.url = %q\n", address)+quickCheckpoints+relays(target))
	t.Log("nats-server", r.nc.ConnectedServerVersion())
	durable := r.subscribe()
	r.produce(0, 20)
	r.submitMany(0, 20)
	r.await(idOf(1), "complete served")
	r.redeemConcurrently([]string{r.token("pay"), r.token("pay")})

	node.kill()
	node = run()
	r.produce(20, 40)
	durable.awaitAll(r, 40)
	r.await(r.submit(successorOf(idOf(1), 99))[0].AnchorID, "complete served")
	must(r.Retire(t.Context(), idOf(1)))
	target.SetOnline(false)
	must(r.Cancel(t.Context(), r.submit(requestFor(100))[0].AnchorID, ""))
	target.SetOnline(true)
	r.awaitCovered()
}
