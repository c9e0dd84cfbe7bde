package broker

import (
	"bytes"
	"encoding/json"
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

// A consumer's folder holds only a reader's place, and a reader can start again from
// the beginning. So a damaged one is removed, where it would keep the daemon from starting.

// dropUnknownConsumers removes those whose settings the server would not understand,
// since it takes their whole stream offline for that. It returns the rest.
func dropUnknownConsumers(dir string, log *slog.Logger) (kept []string, err error) {
	for _, folder := range storedConsumers(dir) {
		data, err := os.ReadFile(filepath.Join(streamsDir(dir), folder, server.JetStreamMetaFile))
		settings := json.NewDecoder(bytes.NewReader(data))
		settings.DisallowUnknownFields()
		if err != nil || settings.Decode(new(server.FileConsumerInfo)) == nil {
			kept = append(kept, folder)
		} else if err := dropConsumer(dir, folder, log); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// dropUnreadableConsumers removes those that the server could not load, since it will
// not make another of that name there.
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
		if err := dropConsumer(dir, folder, log); err != nil {
			return err
		}
	}
	return nil
}

func dropConsumer(dir, folder string, log *slog.Logger) error {
	log.Warn("a consumer's files are damaged, so it is removed, and its reader starts from the beginning", "folder", folder)
	if err := os.RemoveAll(filepath.Join(streamsDir(dir), folder)); err != nil {
		return fmt.Errorf("remove a damaged consumer: %w", err)
	}
	return nil
}
