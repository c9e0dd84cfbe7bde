package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/nostranchor/nostr-anchor/anchord/internal/checksum"
)

// storedConsumers lists the consumers' folders, as STREAM/obs/CONSUMER.
func storedConsumers(dir string) []string {
	folders, _ := fs.Glob(os.DirFS(streamsDir(dir)), "*/obs/*") // only a bad pattern fails
	return folders
}

// A consumer's folder holds only a reader's place, and a reader can start again from
// the beginning. So a damaged one is removed.

// dropDamagedConsumers removes those that the server must not be given, and returns the rest.
func dropDamagedConsumers(dir string, log *slog.Logger) (kept []string, err error) {
	for _, folder := range storedConsumers(dir) {
		if !hasUnknownSettings(dir, folder) && !hasChangedPlace(dir, folder) {
			kept = append(kept, folder)
		} else if err := dropConsumer(dir, folder, log); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

// hasUnknownSettings finds those for which the server would take their whole stream offline.
func hasUnknownSettings(dir, folder string) bool {
	data, err := os.ReadFile(filepath.Join(streamsDir(dir), folder, server.JetStreamMetaFile))
	settings := json.NewDecoder(bytes.NewReader(data))
	settings.DisallowUnknownFields()
	return err == nil && settings.Decode(new(server.FileConsumerInfo)) != nil
}

// placeFile says how far a consumer has come. The server keeps no checksum of it, so
// a flipped bit there would make the consumer skip messages.
func placeFile(dir, folder string) string { return filepath.Join(streamsDir(dir), folder, "o.dat") }

func hasChangedPlace(dir, folder string) bool {
	_, err := checksum.Verify(placeFile(dir, folder))
	return errors.Is(err, checksum.ErrChanged)
}

// ChecksumConsumers is for a server that has stopped. The next [Embed] compares them.
func ChecksumConsumers(dir string) {
	for _, folder := range storedConsumers(dir) {
		_ = checksum.Write(placeFile(dir, folder)) // without it, the place is trusted, as after a crash
	}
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
