package tiles

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/tlog"
)

const fetchTimeout = 30 * time.Second

// A fetcher returns one of a log's files, or an error that wraps fs.ErrNotExist.
// torchwood's own reads replies of any size, and does not say when a tile is gone.
type fetcher func(ctx context.Context, path string, limit int64) ([]byte, error)

// Open returns the log at an http or https URL, or in a folder. A URL may end in
// "/checkpoint". Nothing is fetched yet.
func Open(location string) (*Log, error) {
	if !strings.Contains(location, "://") {
		return openFolder(location)
	}
	base, err := url.Parse(strings.TrimSuffix(location, "/checkpoint"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("a log's URL is http:// or https://, and then a host")
	}
	fetch := func(ctx context.Context, path string, limit int64) ([]byte, error) {
		return get(ctx, base.JoinPath(path), limit)
	}
	return &Log{fetch}, nil
}

func openFolder(dir string) (*Log, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is neither a tiled log's URL nor its folder", dir)
	}
	fetch := func(_ context.Context, path string, limit int64) ([]byte, error) {
		f, err := os.Open(filepath.Join(dir, filepath.FromSlash(path)))
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		return readAtMost(f, f.Name(), limit)
	}
	return &Log{fetch}, nil
}

func get(ctx context.Context, address *url.URL, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "nostr-anchor")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	switch response.StatusCode {
	case http.StatusOK:
		return readAtMost(response.Body, address.Redacted(), limit)
	case http.StatusNotFound, http.StatusGone, http.StatusForbidden: // a bucket that may not be listed says 403
		return nil, fmt.Errorf("%s answered %d: %w", address.Redacted(), response.StatusCode, fs.ErrNotExist)
	default:
		return nil, fmt.Errorf("%s answered %d", address.Redacted(), response.StatusCode)
	}
}

func readAtMost(r io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
	}
	return data, nil
}

// A tileReader is a tlog.TileReader that fetches each tile once.
type tileReader struct {
	ctx   context.Context
	fetch fetcher
	saved map[tlog.Tile][]byte
}

func (*tileReader) Height() int { return torchwood.TileHeight }

func (r *tileReader) SaveTiles(tiles []tlog.Tile, data [][]byte) {
	for i, tile := range tiles {
		r.saved[tile] = data[i]
	}
}

func (r *tileReader) ReadTiles(tiles []tlog.Tile) ([][]byte, error) {
	all := make([][]byte, len(tiles))
	for i, tile := range tiles {
		data, err := r.read(tile)
		if err != nil {
			return nil, err
		}
		all[i] = data
	}
	return all, nil
}

func (r *tileReader) read(tile tlog.Tile) ([]byte, error) {
	if data, ok := r.saved[tile]; ok {
		return data, nil
	}
	const fullBytes = torchwood.TileWidth * tlog.HashSize
	data, err := r.fetch(r.ctx, torchwood.TilePath(tile), fullBytes)
	if tile.W == torchwood.TileWidth || !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	// A log may drop a partial tile once the full one exists.
	full := tile
	full.W = torchwood.TileWidth
	data, fullErr := r.fetch(r.ctx, torchwood.TilePath(full), fullBytes)
	if fullErr != nil {
		return nil, fmt.Errorf("%w, and %w", err, fullErr)
	}
	return data[:min(len(data), tile.W*tlog.HashSize)], nil
}
