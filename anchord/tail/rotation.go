package tail

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A neighbour is a regular file in a folder that rotated files go to.
type neighbour struct {
	name string
	info fs.FileInfo
}

// neighbours returns those other than the live file, newest first.
func (l *logFile) neighbours(live *segment) ([]neighbour, error) {
	dirs := []string{filepath.Dir(l.name)}
	if l.rotatedTo != "" {
		dirs = append(dirs, l.rotatedTo)
	}
	var found []neighbour
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			info, err := entry.Info()
			if errors.Is(err, fs.ErrNotExist) && !l.isNamedAfter(entry.Name()) {
				continue
			}
			if err != nil { // a rotation is under way, and the next look will see its end
				return nil, err
			}
			isLive := live != nil && os.SameFile(info, live.info)
			if info.Mode().IsRegular() && !isLive {
				found = append(found, neighbour{filepath.Join(dir, entry.Name()), info})
			}
		}
	}
	slices.SortStableFunc(found, func(a, b neighbour) int { return b.info.ModTime().Compare(a.info.ModTime()) })
	return found, nil
}

// isNamedAfter matches app.log.1, app.log-20260101.gz and app-2026-01-01.log to app.log.
func (l *logFile) isNamedAfter(name string) bool {
	base := filepath.Base(l.name)
	return strings.HasPrefix(filepath.Base(name), strings.TrimSuffix(base, filepath.Ext(base)))
}

// followRenamed looks for the last head's own file under another name.
func (l *logFile) followRenamed(ctx context.Context, s *state, live *segment) (found bool, err error) {
	neighbours, err := l.neighbours(live)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(neighbours, func(n neighbour) bool { return inode(n.info) == s.File.Inode })
	if i < 0 {
		return false, nil
	}
	// A deleted file's inode is soon another's, and with no head there is no mark to tell.
	name := neighbours[i].name
	if s.LeafCount == 0 && (!l.isNamedAfter(name) || strings.HasSuffix(name, ".gz")) {
		return false, nil
	}
	old, err := openSegment(name)
	if err != nil {
		return false, err
	}
	defer old.close()
	intact, err := isIntact(ctx, s, old)
	if err != nil || !intact {
		return false, err
	}
	// The writer keeps to the old file until it opens the new one.
	if live == nil || live.info.Size() == 0 {
		return true, l.read(ctx, s, old)
	}
	unfinished, err := old.readNew(ctx, s)
	if err != nil {
		return false, err
	}
	l.reportRotation(s, neighbours, i, unfinished)
	return true, l.beginSeries(ctx, s, live)
}

// finishCopy looks for a copy of the last head's file, and ends the series with that.
func (l *logFile) finishCopy(ctx context.Context, s *state, live *segment) (finished bool, err error) {
	neighbours, err := l.neighbours(live)
	if err != nil {
		return false, err
	}
	var unread error
	for i, n := range neighbours {
		if !l.isNamedAfter(n.name) {
			continue
		}
		found, unfinished, err := extendFromCopy(ctx, s, n.name)
		if found {
			l.reportRotation(s, neighbours, i, unfinished)
			return true, l.beginSeries(ctx, s, live)
		}
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		// It was compressed and removed meanwhile, and the next look will find that.
		if errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		unread = errors.Join(unread, err)
	}
	if unread != nil {
		l.logger.Warn("some rotated files could not be read", "err", unread)
	}
	return false, nil
}

func extendFromCopy(ctx context.Context, s *state, name string) (found bool, unfinished int64, err error) {
	g, err := openSegment(name)
	if err != nil {
		return false, 0, err
	}
	defer g.close()
	rest, err := g.afterHead(ctx, s)
	if err != nil || rest == nil {
		return false, 0, err
	}
	unfinished, err = extend(s, rest)
	if err != nil {
		return false, 0, fmt.Errorf("%s: %w", name, err)
	}
	return true, unfinished, nil
}

// reportRotation says which of the neighbours ends the series, and what no head covers.
func (l *logFile) reportRotation(s *state, neighbours []neighbour, last int, unfinished int64) {
	old := neighbours[last]
	l.logger.Info("the log was rotated", "file", old.name, "series", s.series(), "leaf_count", s.LeafCount)
	if unfinished > 0 {
		l.logger.Warn("the rotated file does not end in a line feed, so its last bytes are not anchored", "file", old.name, "bytes", unfinished)
	}
	for _, n := range neighbours[:last] {
		isRotation := strings.HasPrefix(filepath.Base(n.name), filepath.Base(l.name))
		if isRotation && n.info.Size() > 0 && n.info.ModTime().After(old.info.ModTime()) {
			l.logger.Warn("if this file was rotated between two looks, its lines are not anchored", "file", n.name)
		}
	}
}

func (l *logFile) beginSeries(ctx context.Context, s *state, live *segment) error {
	s.rotate()
	return l.read(ctx, s, live)
}
