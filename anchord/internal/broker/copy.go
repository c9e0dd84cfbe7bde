package broker

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/nostranchor/nostr-anchor/anchord/internal/config"
)

// JournalDir returns where an embedded server that was given dir keeps the journal.
func JournalDir(cfg config.NATS, dir string) string {
	return filepath.Join(streamsDir(dir), string(cfg.JournalStream))
}

func streamsDir(dir string) string {
	return filepath.Join(dir, server.JetStreamStoreDir, server.DEFAULT_GLOBAL_ACCOUNT, "streams")
}

// CopyJournal copies the journal of a stopped server's directory to a new one, and mends
// the copy. A server writes to any store that it opens, so a reader must open such a copy.
func CopyJournal(ctx context.Context, cfg config.NATS, from, to string) error {
	// Hiding ReadLink makes a link an error. Copied, it would lead back to the original.
	withoutLinks := struct{ fs.FS }{os.DirFS(JournalDir(cfg, from))}
	if err := os.CopyFS(JournalDir(cfg, to), withoutLinks); err != nil {
		return fmt.Errorf("copy the journal from %s to %s: %w", from, to, err)
	}
	// A reader needs no consumer, and a damaged one could keep the stream from opening.
	if err := os.RemoveAll(filepath.Join(JournalDir(cfg, to), "obs")); err != nil {
		return err
	}
	// Nothing is logged, since the original stays as it is, and the reader finds any hole.
	return Mend(ctx, cfg, to, WholeJournal, slog.New(slog.DiscardHandler))
}

// EmbedPrivately is [Embed] for a server that only this process can reach.
func EmbedPrivately(ctx context.Context, dir string, log *slog.Logger) (Server, error) {
	return start(ctx, &server.Options{
		ServerName: "anchord", DontListen: true, MaxPayload: maxPayload, NoSigs: true,
		JetStream: true, StoreDir: dir, DisableJetStreamBanner: true,
	}, log)
}

// JournalDescription reads the journal stream's description from a server's directory.
func JournalDescription(cfg config.NATS, dir string) (string, error) {
	data, err := os.ReadFile(filepath.Join(JournalDir(cfg, dir), server.JetStreamMetaFile))
	if err != nil {
		return "", err
	}
	var stream struct {
		Description string `json:"description"`
	}
	err = json.Unmarshal(data, &stream)
	return stream.Description, err
}
