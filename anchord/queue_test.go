package anchord_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

func TestADeletedConsumerOrQueueIsMadeAgain(t *testing.T) {
	t.Parallel()
	base, js := producer(t)
	r := start(t, base+ledgerInput)
	n := 0
	for _, remove := range []func(stream, consumer string) error{
		func(stream, consumer string) error { return js.DeleteConsumer(t.Context(), stream, consumer) },
		func(stream, _ string) error { return js.DeleteStream(t.Context(), stream) },
	} {
		for stream, consumer := range map[string]string{"ANCHORD_ROOTS": "anchord", "ANCHORD_ROOTS_ledger": "ANCHORD_ROOTS_ledger"} {
			pulling := func() bool {
				c, err := js.Consumer(t.Context(), stream, consumer)
				return err == nil && c.CachedInfo().NumWaiting > 0
			}
			eventually(t, "the daemon pulls", pulling)
			must(0, remove(stream, consumer))
			eventually(t, "the daemon pulls again", pulling)
		}
		n++
		message, id := sealed(n)
		must(0, js.Conn().Publish("ledger.eu.sealed", message))
		must(r.Enqueue(t.Context(), "app", []byte(requestFor(n))))
		r.await(id, "complete served")
		r.await(idOf(n), "complete served")
	}
}

func TestAnInputWhoseStreamIsGoneCostsOnlyItself(t *testing.T) {
	t.Parallel()
	base, js := producer(t)
	ledger := jetstream.StreamConfig{Name: "LEDGER", Subjects: []string{"ledger.>"}}
	must(js.CreateStream(t.Context(), ledger))
	r := start(t, base+ledgerInput+"stream = 'LEDGER'")
	must(0, js.DeleteStream(t.Context(), "LEDGER"))
	r.awaitLog("there is no stream LEDGER")

	if status, body := r.request(http.MethodGet, "", "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz gave %d %s", status, body)
	}
	must(r.Overview(t.Context()))
	must(r.Enqueue(t.Context(), "app", []byte(requestFor(1))))
	r.await(idOf(1), "complete served")

	must(js.CreateStream(t.Context(), ledger))
	message, id := sealed(1)
	must(js.Publish(t.Context(), "ledger.eu.sealed", message))
	r.await(id, "complete served")
}

func TestMonitoringFetchesNoWaitingMessage(t *testing.T) {
	t.Parallel()
	base, js := producer(t)
	ledger := must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LEDGER", Subjects: []string{"ledger.>"}}))
	r := start(t, "batch.window = '10m'\n"+base+ledgerInput+"stream = 'LEDGER'")
	for n := range 2 {
		message, _ := sealed(n)
		must(js.Publish(t.Context(), "ledger.eu.sealed", message))
	}
	must(r.Enqueue(t.Context(), "app", []byte(requestFor(1))))
	first := must(ledger.GetMsg(t.Context(), 1)).Time

	fetches := must(js.Conn().SubscribeSync("$JS.API.STREAM.MSG.GET.>"))
	must(0, js.Conn().Flush())
	eventually(t, "the oldest message's age is known", func() bool {
		o := must(r.Overview(t.Context()))
		return o.Queued == 3 && o.QueuedSince.Equal(first)
	})
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/"} {
		if status, body := r.request(http.MethodGet, "", path); status != http.StatusOK {
			t.Errorf("%s gave %d %s", path, status, body)
		}
	}
	must(0, js.Conn().Flush())
	if msg, err := fetches.NextMsg(0); err == nil {
		t.Errorf("it asked %s for %s", msg.Subject, msg.Data)
	}
}

func badArray(first, last int) []byte {
	var elements []string
	for n := first; n < last; n++ {
		elements = append(elements, fmt.Sprint(n))
	}
	return []byte("[" + strings.Join(elements, ",") + "]")
}

func TestAFloodOfBadRequestsHoldsUpNoOtherSource(t *testing.T) {
	plainRunOnly(t)
	t.Parallel()
	// At the pace of rejections, this flood would last longer than the test waits.
	const messages, each = 300, 100
	base, js := producer(t)
	r := start(t, base)
	for n := range messages {
		must(js.Publish(t.Context(), "anchord.roots.noisy", badArray(n*each, (n+1)*each)))
	}
	// A line of successors, each in a message of its own, shows that the order holds.
	line := []anchor.ID{must(r.Enqueue(t.Context(), "app", []byte(requestFor(0))))[0]}
	for n := 1; n < 10; n++ {
		line = append(line, must(r.Enqueue(t.Context(), "app", []byte(successorOf(line[n-1], n))))[0])
	}
	for _, id := range line {
		r.await(id, "complete served")
	}
	if reached := must(js.Consumer(t.Context(), "ANCHORD_ROOTS", "anchord")).CachedInfo().Delivered.Stream; reached >= messages {
		t.Error("the other source waited for the flood")
	}

	must(0, r.stream("ANCHORD_ROOTS").Purge(t.Context(), jetstream.WithPurgeSubject("anchord.roots.noisy")))
	r.awaitEmptyQueue()
	for _, n := range []int{0, each - 1, each} {
		r.await(record.RejectionID("noisy", fmt.Append(nil, n)), "rejected invalid_request")
	}
	r.stop()
	log := r.log.String()
	if lines := strings.Count(log, "source=noisy"); lines > 50 || !strings.Contains(log, `warning="request rejected" source=noisy count=`) {
		t.Errorf("%d lines of the log are about the flood, or none sums it up", lines)
	}
}
