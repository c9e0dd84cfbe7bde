// Command bench measures anchord and witness beside their peers, and prints a
// Markdown table. It needs Linux. From the repository's root:
//
//	go run -C cmd/bench .
//	go run -C cmd/bench . -cases single,root -runs 1 -scale 0.1
//
// It is a module of its own, so that the peers stay out of the product's go.mod.
// It exits 1 if a case could not be measured. A missed target is a result like
// any other, and exits 0.
//
// # Method
//
// The real binaries run on loopback with their defaults: an embedded NATS server
// that syncs each write, read-back on, and a quorum of two in three. The relays
// are khatru on Badger, three in one separate process, and each side that writes
// gets fresh ones. The peers run inside this program. Each request names the
// construction rfc6962 and has a scope of its own, and goes to the daemon's
// queue by a JetStream publish. Throughput runs from the first request to the
// last anchor's first complete record.
//
// A figure is the median of the runs, and a ratio is that of two medians. Peak
// memory is the highest VmHWM of any run, which counts mapped files too. Disk
// use is the blocks of the data folder once delivery has ended and the daemon
// has stopped. A megabyte is a million bytes.
//
// # Cases
//
// single: one event for each root. The peer signs the same events with go-nostr
// in 64 goroutines, publishes each to the three relays at once, and waits for
// all three OKs. Afterwards each relay must count every event, for both sides.
//
// arrays: the same with 100 requests to a message, which spares the queue its
// two fsyncs for each root.
//
// distant: single through a proxy that adds 50 ms to the round trip, 25 ms
// each way. The peer has one goroutine.
//
// batched: requests in arrays of 500, with a batch window of 250 ms, which is
// also Tessera's default. Tessera appends 400-byte entries to POSIX storage,
// timed until the last is stored and has its index.
//
// compact: the same with records = "batch". Members have no confirmations, so
// the leaves of each batch that completes are counted. Tessera runs twice: plain,
// and with its antispam on Badger, which looks for an earlier copy of each entry.
// Its antispam index follows the log later, and that work is not timed.
//
// delay: a root every 50 ms, whether or not the last is done, after one that
// opens the connections. The peer signs, then publishes to each relay and reads
// the event back, at all three at once. The figure is the 99th percentile.
//
// tenants: each relay is paced at 120 events a minute, and one source has 10,000
// anchors waiting. Another then submits five roots, each once the last is complete.
// The figure is the most events that a relay took between one's request and its
// completion, its own event included.
//
// service: client.Serve with 256 handlers that each sleep for 50 ms, in each way of
// anchoring. Its anchors are complete beforehand. It is timed from its start until
// the last execution is marked done. Each has a fresh read of the relays, and three
// records: a token, its redemption, and done.
//
// root: witness root, from start to exit, on a file with 64 characters to a
// line. The peer makes the same 2n-1 SHA-256 calls on one core, on leaves that
// are already in memory, and the two roots must agree.
//
// passport: witness passport, from start to exit, over 1,000 steps. The last passport
// is the one that the search reaches last of those whose leaf is raw or one member.
// The peer makes the SHA-256 calls of 20,000 roots over 1,000 leaves of 64 bytes, on
// one core. The passport that is found must give the root.
//
// files: witness root, from start to exit, on a folder of files from 2 KiB to 4 MiB
// that are in the page cache. The peer is one sha256sum over them all, and its
// sums must give the same root.
//
// tail: anchord tail --once, from start to exit, on lines of 64 characters. The peer
// makes the tree's SHA-256 calls on one core. One more line is then added 21 times
// to a long log and to a short one in turn, and the medians are compared.
//
// check: witness check --from, from start to exit, on anchor ids that the daemon
// published once for all runs. The peer asks the same relays for each id, one
// query after another. It verifies signatures, but does not look for rivals.
//
// audit: witness audit --json, from start to exit, with a list that has each anchor's
// scope and root. The anchors are a minute apart, and each relay has them all. The peer
// pages through the three relays at once, and verifies each signature once.
//
// journal: one journal is filled through batching to 100,000 anchors and
// measured, then to 1,000,000 and measured again. Each run starts the daemon
// after a clean stop, waits for /readyz, and adds 20,000 anchors as the batched
// case does. Peak memory includes the filling.
//
// flat: one compact load with no pause, to 11,000,000 anchors, and only once. It
// compares the rate over the million that follow the first 100,000 with that over
// the last million. Memory is the highest RssAnon, read as each batch completes.
//
// idle: resident memory and CPU time over five seconds, from a second after the
// daemon's one anchor. No polling load is taken to mean under 0.5% of a core.
package main
