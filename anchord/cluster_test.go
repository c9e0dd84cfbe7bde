package anchord_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/mod/semver"

	"github.com/nostranchor/nostr-anchor/anchord/internal/journal"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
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

// cluster starts three JetStream servers, and returns them by name. With no
// program, they are of the version that the daemon embeds.
func cluster(t *testing.T, program string) (nodes map[string]*process, urls string) {
	t.Helper()
	nodes = map[string]*process{}
	routes := []string{freeAddress(t), freeAddress(t), freeAddress(t)}
	for i, route := range routes {
		name, address := fmt.Sprint("node", i), freeAddress(t)
		config := fmt.Appendf(nil, "server_name: %s\nlisten: %s\njetstream {store_dir: %q}\ncluster {name: test, listen: %s, routes: [nats://%s]}",
			name, address, t.TempDir(), route, strings.Join(routes, ", nats://"))
		if program == "" {
			nodes[name] = launch([]string{asServer + "=" + tempFile(t, config)}, must(os.Executable()))
		} else {
			nodes[name] = launch(nil, program, "-c", tempFile(t, config))
		}
		urls += "," + address
		t.Cleanup(nodes[name].kill)
	}
	// The log will not do: a server that loses an election may never name the winner there.
	for address := range strings.SplitSeq(urls[1:], ",") {
		eventually(t, "the cluster can place three replicas through "+address, func() bool { return canPlaceThreeReplicas(t.Context(), address) })
	}
	return nodes, urls[1:]
}

func canPlaceThreeReplicas(ctx context.Context, address string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	nc, err := nats.Connect(address)
	if err != nil {
		return false
	}
	defer nc.Close()
	_, err = must(jetstream.New(nc)).CreateStream(ctx, jetstream.StreamConfig{Name: "PROBE", Replicas: 3, Storage: jetstream.MemoryStorage})
	return err == nil
}

// natsProgram returns the server that a variable names. .ci/run sets them.
func natsProgram(t *testing.T, variable string) string {
	t.Helper()
	name := os.Getenv(variable)
	if name == "" {
		t.Skip(variable, "does not name a nats-server program")
	}
	return name
}

func TestAClusterLosesItsLeaderAndADaemon(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	t.Run("with compact batches, and then each", func(t *testing.T) {
		t.Parallel()
		loseLeaderAndDaemon(t, "", server.VERSION, compact, batching)
	})
	t.Run("with each, and then compact batches", func(t *testing.T) {
		t.Parallel()
		loseLeaderAndDaemon(t, "", server.VERSION, batching, compact)
	})
	t.Run("on the oldest server, with single events, and then compact batches", func(t *testing.T) {
		t.Parallel()
		loseLeaderAndDaemon(t, natsProgram(t, "NOSTR_ANCHOR_CLUSTER_NATS"), journal.SafeVersion, "", compact)
	})
}

// loseLeaderAndDaemon ends by starting a daemon in the next mode, and sending all again.
func loseLeaderAndDaemon(t *testing.T, natsServer, version, mode, nextMode string) {
	const roots, batch = 300, 5
	program()
	nodes, urls := cluster(t, natsServer)
	config := sharedKey(t) + fmt.Sprintf("nats.url = %q\nnats.replicas = 3\ncheckpoint.interval = '1s'\n", urls) +
		relays(honest(t), erratic(t, newDice(1)), erratic(t, newDice(2)))
	other, r := newRig(t, mode+config), newRig(t, mode+config)
	doomed, survivor := other.spawn(), r.spawn()
	doomed.awaitReady(t)
	survivor.awaitReady(t)
	r.connect(urls)
	if got := r.nc.ConnectedServerVersion(); got != version {
		t.Fatalf("the servers are %s, not %s", got, version)
	}
	durable := r.subscribe()

	for n := range 10 {
		r.raceToRedeem(must(r.SubmitJSON(t.Context(), "rivals", []byte(requestFor(n))))[0].AnchorID)
	}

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

	survivor.kill()
	other.configure(nextMode + config)
	other.spawn().awaitReady(t)
	r.produce(0, roots+batch)
	durable.awaitAll(r, roots+batch)
}

// raceToRedeem shows whether a cluster's compare-and-swap holds against rival writes.
func (r *rig) raceToRedeem(id anchor.ID) {
	r.Helper()
	var token string
	eventually(r.T, "there is a token", func() bool {
		var err error
		token, _, err = r.Use(r.Context(), id, "pay", 0)
		return err == nil
	})
	var (
		rivals   sync.WaitGroup
		redeemed atomic.Int32
	)
	for range 8 {
		rivals.Go(func() {
			if _, err := r.Redeem(r.Context(), id, "pay", token); err == nil {
				redeemed.Add(1)
			}
		})
	}
	rivals.Wait()
	if redeemed.Load() > 1 {
		r.Errorf("one token was redeemed %d times", redeemed.Load())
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
	old := natsProgram(t, "NOSTR_ANCHOR_OLD_NATS")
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

func TestAnOldClusterIsRefused(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	_, urls := cluster(t, natsProgram(t, "NOSTR_ANCHOR_OLD_NATS"))
	nc := must(nats.Connect(urls))
	defer nc.Close()
	if version := nc.ConnectedServerVersion(); semver.Compare("v"+version, "v"+journal.SafeVersion) >= 0 {
		t.Skip("this system's server is", version)
	}
	refuses := func(setting, want string) {
		t.Helper()
		r := newRig(t, fmt.Sprintf("nats.url = %q\n", urls)+setting+relays(honest(t)))
		r.examine(r.options(), false, "nats fail .*"+want+".*"+journal.SafeVersion)
		r.run(want)
	}
	refuses("nats.replicas = 3", "a replicated journal is unsafe")
	refuses("nats.max_bytes = '1GiB'", "a journal with a size limit is unsafe")

	// The stream's own replicas count, whatever the configuration says.
	replicated := jetstream.StreamConfig{
		Name: "ANCHORD_JOURNAL", Subjects: []string{"anchord.journal.>"}, Replicas: 3, DenyDelete: true, DenyPurge: true,
		RePublish: &jetstream.RePublish{Source: "anchord.journal.>", Destination: "anchord.anchors.>"},
	}
	eventually(t, "the cluster makes a stream", func() bool {
		_, err := must(jetstream.New(nc)).CreateStream(t.Context(), replicated)
		return err == nil
	})
	refuses("", "a replicated journal is unsafe")
}
