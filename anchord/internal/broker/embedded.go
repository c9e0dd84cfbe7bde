package broker

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
	"github.com/nostranchor/nostr-anchor/anchord/internal/pause"
)

// maxPayload lets a request past our own limit arrive and get a rejection, and
// leaves room for the reply to a full array.
const maxPayload = 8 << 20

// A Server is an embedded NATS server with JetStream on disk.
type Server struct {
	*server.Server
	// trouble holds an error that the server logged.
	trouble chan string
}

// Embed starts a server that keeps its streams under dir.
func Embed(ctx context.Context, cfg config.NATS, dir string, log *slog.Logger) (Server, error) {
	host, port := cfg.Listen.Split()
	if port == 0 {
		port = server.RANDOM_PORT
	}
	consumers, err := dropDamagedConsumers(dir, log)
	if err != nil {
		return Server{}, err
	}
	s, err := start(ctx, &server.Options{
		ServerName: "anchord", Host: host, Port: port, MaxPayload: maxPayload, NoSigs: true,
		Authorization: cfg.Token, Username: cfg.User, Password: cfg.Password,
		JetStream: true, JetStreamDomain: string(cfg.Domain), StoreDir: dir, DisableJetStreamBanner: true,
		SyncAlways: cfg.Sync.Interval == 0, SyncInterval: cfg.Sync.Interval,
	}, log)
	if err != nil {
		return Server{}, err
	}
	if err := s.dropUnreadableConsumers(dir, consumers, log); err != nil {
		s.Close()
		return Server{}, err
	}
	return s, nil
}

func start(ctx context.Context, opts *server.Options, log *slog.Logger) (Server, error) {
	s, err := server.NewServer(opts)
	if err != nil {
		return Server{}, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	// The server reports a failed start only to its logger.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	embedded := Server{s, make(chan string, 1)}
	s.SetLogger(serverLog{log.With("component", "nats-server"), fail, embedded.trouble}, false, false)
	s.Start()
	for ctx.Err() == nil {
		if s.ReadyForConnections(100 * time.Millisecond) {
			return embedded, nil
		}
	}
	embedded.Close()
	return Server{}, fmt.Errorf("start the embedded NATS server (nats.listen; or set nats.url to use your own): %w", context.Cause(ctx))
}

// URL returns the address at which this machine reaches the server.
func (s Server) URL() string { return "nats://" + config.Address(s.Addr().String()).Local() }

// Watch returns an error once the server is broken, and nil when ctx ends. After
// one failed write, as on a full disk, a stream takes no more until a restart.
func (s Server) Watch(ctx context.Context) error {
	for {
		select {
		case logged := <-s.trouble:
			// The server logs an error a moment before it marks itself unhealthy.
			if pause.For(ctx, 200*time.Millisecond) && s.Healthz(nil).Error != "" {
				return fmt.Errorf("the embedded NATS server cannot go on; mend the cause and start again: %s", logged)
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// Close stops the server and waits until its streams are closed.
func (s Server) Close() {
	s.Shutdown()
	s.WaitForShutdown()
}

type serverLog struct {
	log     *slog.Logger
	fail    func(error)
	trouble chan<- string
}

func (l serverLog) Noticef(format string, v ...any) { l.log.Debug(fmt.Sprintf(format, v...)) }
func (l serverLog) Warnf(format string, v ...any)   { l.log.Warn(fmt.Sprintf(format, v...)) }
func (l serverLog) Debugf(string, ...any)           {}
func (l serverLog) Tracef(string, ...any)           {}

func (l serverLog) Errorf(format string, v ...any) {
	message := fmt.Sprintf(format, v...)
	l.log.Error(message)
	select {
	case l.trouble <- message:
	default:
	}
}

func (l serverLog) Fatalf(format string, v ...any) {
	l.Errorf(format, v...)
	l.fail(fmt.Errorf(format, v...))
}
