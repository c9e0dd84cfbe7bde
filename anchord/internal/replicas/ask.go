package replicas

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/nostranchor/nostr-anchor/anchord/internal/names"
)

const (
	// maxReplicas and maxMessage bound what a sender can make us hold or log.
	maxReplicas = 64
	maxMessage  = 32 << 10
	// stragglerWait is how long [Ask] waits after the first answer, since nothing
	// says how many will come.
	stragglerWait = 500 * time.Millisecond
)

// Ask returns the daemons that are running. Those of earlier releases do not answer.
func Ask(ctx context.Context, nc *nats.Conn, prefix names.Prefix) ([]Replica, error) {
	answers, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return nil, fmt.Errorf("ask the daemons: %w", err)
	}
	defer func() { _ = answers.Unsubscribe() }()
	if err := nc.PublishRequest(prefix.Replicas(), answers.Subject, nil); err != nil {
		return nil, fmt.Errorf("ask the daemons: %w", err)
	}
	msg, err := answers.NextMsgWithContext(ctx)
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("ask the daemons: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, stragglerWait)
	defer cancel()
	var found []Replica
	for msg != nil && len(found) < maxReplicas {
		if r, ok := decode(msg.Data); ok {
			found = append(found, r)
		}
		msg, _ = answers.NextMsgWithContext(ctx) // nil once the wait is over
	}
	return found, nil
}

func decode(data []byte) (r Replica, ok bool) {
	if len(data) > maxMessage {
		return r, false
	}
	err := json.Unmarshal(data, &r)
	return r, err == nil && r.ID != ""
}
