package anchord_test

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/relay/relaytest"
	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/record"
)

const ledgerInput = `
[[inputs]]
subject  = "ledger.*.sealed"
source   = "ledger"
passport = {construction = "rfc6962"}
root     = "/head/hash"
size     = "/head/size"
scope    = "run"
`

// sealed returns a producer's own message, and the anchor that it should become.
func sealed(n int) ([]byte, anchor.ID) {
	claim := anchor.Claim{Source: "ledger", Root: rootOf(n), Scope: fmt.Sprint(n), Passport: must(anchor.BuiltIn(anchor.RFC6962))}
	claim.Passport.LeafCount = 7
	return fmt.Appendf(nil, `{"run": %d, "head": {"size": "7", "hash": %q}}`, n, base64.StdEncoding.EncodeToString(claim.Root[:])), must(claim.ID())
}

func producer(t *testing.T) (config string, js jetstream.JetStream) {
	s := external(t, nil)
	nc := must(nats.Connect(s.ClientURL()))
	t.Cleanup(nc.Close)
	return using(s) + relays(relaytest.Scripted(t, relaytest.Script{})), must(jetstream.New(nc))
}

func TestAnInputWithoutAStreamIsKeptWhileTheDaemonIsDown(t *testing.T) {
	t.Parallel()
	base, js := producer(t)
	r := start(t, base+ledgerInput)
	r.stop()
	message, id := sealed(1)
	must(0, js.Conn().Publish("ledger.eu.sealed", message))
	must(0, js.Conn().Publish("ledger.eu.sealed", []byte(`{"head": {}}`)))
	r.start()
	r.await(id, "complete served")
	if bad := r.await(record.RejectionID("ledger", []byte(`{"head": {}}`)), "rejected invalid_request"); !strings.Contains(bad.Error.Message, "root at /head/hash") {
		t.Error(bad.Error)
	}

	r.restart(base + strings.Replace(ledgerInput, "sealed", "closed", 1))
	message, id = sealed(2)
	must(0, js.Conn().Publish("ledger.eu.closed", message))
	r.await(id, "complete served")
}

func TestSomeoneElsesStreamIsOnlyRead(t *testing.T) {
	t.Parallel()
	base, js := producer(t)
	stream := must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "LEDGER", Subjects: []string{"ledger.>"}}))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "JOBS", Subjects: []string{"jobs"}, Retention: jetstream.WorkQueuePolicy}))
	must(js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "OTHER", Subjects: []string{"other"}}))
	before := stream.CachedInfo().Config
	for setting, want := range map[string]string{
		"":                 "the stream LEDGER already takes",
		"stream = 'JOBS'":  "to read it would change what it keeps",
		"stream = 'OTHER'": "correct the subject",
		"stream = 'NONE'":  "there is no stream NONE",
	} {
		newRig(t, base+ledgerInput+setting).run(want)
	}

	message, id := sealed(1)
	must(js.Publish(t.Context(), "ledger.eu.sealed", message))
	must(js.Publish(t.Context(), "ledger.eu.opened", []byte("not for us")))
	r := start(t, base+ledgerInput+"stream = 'LEDGER'")
	r.await(id, "complete served")
	r.shows("/metrics", "anchord_intake_queued_messages 0\n")

	records, _ := r.export()
	if cited := records[0].Evidence[0]; cited.Ref != "request:LEDGER/1" || cited.Digest != digest.Sum(message) {
		t.Error("the first record cites", cited)
	}
	after := must(stream.Info(t.Context()))
	if states := must(r.Overview(t.Context())).States; !reflect.DeepEqual(after.Config, before) || after.State.Msgs != 2 || states[record.Rejected] != 0 {
		t.Errorf("the stream is now %+v, and the anchors %v", after, states)
	}
}

func TestAnInputsMessageIsAnchoredWhateverItsHeaders(t *testing.T) {
	t.Parallel()
	base, js := producer(t)
	r := start(t, base+ledgerInput)
	message, id := sealed(0)
	must(0, js.Conn().PublishMsg(&nats.Msg{Subject: "ledger.eu.sealed", Data: message, Header: nats.Header{"Nats-Msg-Id": {"reused"}}}))
	r.await(id, "complete served")

	var ids []anchor.ID
	for name, value := range map[string]string{
		"Nats-Msg-Id": "reused", "Nats-Expected-Stream": "LEDGER", "Nats-TTL": "1h",
		"Nats-Expected-Last-Sequence": "99", "Nats-Rollup": "sub", "Nats-Batch-Id": "b",
	} {
		message, id := sealed(len(ids) + 1)
		must(0, js.Conn().PublishMsg(&nats.Msg{Subject: "ledger.eu.sealed", Data: message, Header: nats.Header{name: {value}}}))
		ids = append(ids, id)
	}
	for _, id := range ids {
		r.await(id, "complete served")
	}
}

func TestAnInputsMessageThatIsLostIsLogged(t *testing.T) {
	t.Parallel()
	r := start(t, "nats.max_bytes = '64KiB'"+relays(honest(t))+ledgerInput)
	// These fill the journal, and then the input's stream.
	for n := range 1000 {
		message, _ := sealed(n)
		must(0, r.nc.Publish("ledger.eu.sealed", message))
	}
	r.awaitLog("requests wait until there is room")
	r.stop()
	r.awaitLog("an input's message may be lost")
}
