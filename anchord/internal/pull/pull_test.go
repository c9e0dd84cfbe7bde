package pull_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/nostranchor/nostr-anchor/anchord/internal/pull"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// No pull is waiting at the deletion, so the server says nothing of it.
func TestAConsumerThatIsDeletedBetweenPullsIsNoticed(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: t.TempDir()}))
	s.Start()
	defer s.WaitForShutdown()
	defer s.Shutdown()
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	nc := must(nats.Connect(s.ClientURL()))
	defer nc.Close()
	stream := must(must(jetstream.New(nc)).CreateStream(ctx, jetstream.StreamConfig{Name: "QUEUE"}))
	consumer := must(stream.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "reader"}))
	must(0, stream.DeleteConsumer(ctx, "reader"))

	if err := pull.Each(ctx, consumer, nil); !errors.Is(err, jetstream.ErrConsumerDeleted) {
		t.Errorf("got %v", err)
	}
}
