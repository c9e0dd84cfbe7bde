package anchord_test

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func TestAServerThatLimitsPulls(t *testing.T) {
	t.Parallel()
	s := external(t, func(o *server.Options) { o.JetStreamLimits.MaxRequestBatch = 2 })
	r := start(t, using(s)+relays(honest(t)))
	must(r.Enqueue(t.Context(), "app", []byte(requestsFor(0, 5))))
	for n := range 5 {
		r.await(idOf(n), "complete served")
	}
	if exported := r.history(); len(exported) != 5 {
		t.Errorf("the export has %d anchors", len(exported))
	}
}
