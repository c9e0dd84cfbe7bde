package broker

import (
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
)

// storedConsumers lists the consumers' folders, as STREAM/obs/CONSUMER.
func storedConsumers(dir string) []string {
	folders, _ := fs.Glob(os.DirFS(streamsDir(dir)), "*/obs/*") // only a bad pattern fails
	return folders
}

// dropUnreadableConsumers removes the folder of each consumer that the server could
// not load, since it will not make another of that name there. Such a folder holds
// only a reader's place, and a reader can start again from the beginning.
func (s Server) dropUnreadableConsumers(dir string, stored []string, log *slog.Logger) error {
	report, err := s.Jsz(&server.JSzOptions{Accounts: true, Streams: true, Consumer: true})
	if err != nil {
		return err
	}
	loaded := map[string]bool{}
	for _, account := range report.AccountDetails {
		for _, stream := range account.Streams {
			loaded[stream.Name] = true
			for _, consumer := range stream.Consumer {
				loaded[path.Join(stream.Name, "obs", consumer.Name)] = true
			}
		}
	}
	for _, folder := range stored {
		// The consumers of a stream that was not loaded were never tried.
		stream := path.Dir(path.Dir(folder))
		if loaded[folder] || !loaded[stream] {
			continue
		}
		log.Warn("a consumer cannot be loaded, so it is removed, and its reader starts from the beginning", "stream", stream, "consumer", path.Base(folder))
		if err := os.RemoveAll(filepath.Join(streamsDir(dir), folder)); err != nil {
			return fmt.Errorf("remove a damaged consumer: %w", err)
		}
	}
	return nil
}
