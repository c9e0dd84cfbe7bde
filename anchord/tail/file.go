package tail

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
)

// A logFile follows the file of one name, through its rotations.
type logFile struct {
	name         string
	rotatedTo    string
	copyTruncate bool
	logger       *slog.Logger
}

func newLogFile(opts Options) (*logFile, error) {
	if opts.Series == "" {
		return nil, errors.New("give --series, the public name under which this log's heads are found")
	}
	if err := checkSeries(opts.Source, opts.Series); err != nil {
		return nil, err
	}
	info, err := os.Stat(opts.Log)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; for the folder of a tiled log, give --log-key", opts.Log)
	}
	return &logFile{name: opts.Log, rotatedTo: opts.RotatedTo, copyTruncate: opts.CopyTruncate, logger: opts.Logger}, nil
}

func (l *logFile) advance(ctx context.Context, s *state) error {
	// Between the steps of a rotation, there is no live file.
	live, missing := openSegment(l.name)
	defer live.close()
	neverSeen := s.File.Modified == 0 && s.Rotations == 0
	if missing != nil && neverSeen && errors.Is(missing, fs.ErrNotExist) {
		return missing
	}
	if missing != nil && !errors.Is(missing, fs.ErrNotExist) {
		return unsettled(missing)
	}
	err := l.follow(ctx, s, live)
	if err != nil && !errors.Is(err, ErrRewritten) {
		return unsettled(err)
	}
	s.Rewritten = false // the caller keeps this state only if there is no error
	return err
}

// follow finds out what has become of the file that the last head was read from.
func (l *logFile) follow(ctx context.Context, s *state, live *segment) error {
	if s.File.Modified == 0 {
		return l.read(ctx, s, live)
	}
	if live == nil || !live.isFileOf(s) {
		return l.followReplaced(ctx, s, live)
	}
	intact, err := isIntact(ctx, s, live)
	if err != nil {
		return err
	}
	if intact {
		return l.read(ctx, s, live)
	}
	return l.followCut(ctx, s, live)
}

// read makes no head while others wait, since the file keeps its lines.
func (l *logFile) read(ctx context.Context, s *state, g *segment) error {
	if g == nil || len(s.Pending) > 0 && s.File.Modified != 0 {
		return nil
	}
	_, err := g.readNew(ctx, s)
	return err
}

// isIntact reports whether the file still starts with the last head's lines, as far
// as its marks show. If it was written to and has not grown, or was once found
// rewritten, all of it is read.
func isIntact(ctx context.Context, s *state, g *segment) (bool, error) {
	found, err := g.marksAt(s.File.Offset)
	if err != nil || found != s.File.Marks {
		return false, err
	}
	overwritten := g.info.Size() == s.File.Size && g.info.ModTime().UnixNano() != s.File.Modified
	if !overwritten && !s.Rewritten || s.LeafCount == 0 {
		return true, nil
	}
	rest, err := g.afterHead(ctx, s)
	return rest != nil, err
}

// followCut goes on after the file has lost the last head's lines, under its own inode.
func (l *logFile) followCut(ctx context.Context, s *state, live *segment) error {
	edited, err := resembles(s, live)
	if err != nil {
		return err
	}
	if edited || !l.copyTruncate {
		return l.rewritten(s, live)
	}
	finished, err := l.finishCopy(ctx, s, live)
	if err != nil || finished {
		return err
	}
	return l.followLost(ctx, s, live)
}

// followReplaced goes on after the name has come to mean another file, or none.
func (l *logFile) followReplaced(ctx context.Context, s *state, live *segment) error {
	edited, err := resembles(s, live)
	if err != nil {
		return err
	}
	if !edited {
		found, err := l.followRenamed(ctx, s, live)
		if err != nil || found {
			return err
		}
	}
	if s.LeafCount == 0 {
		s.rotate()
		return l.read(ctx, s, live)
	}
	if !edited {
		finished, err := l.finishCopy(ctx, s, live)
		if err != nil || finished {
			return err
		}
	}
	if live == nil {
		return fmt.Errorf("%s is gone, and no rotated file has its lines", l.name)
	}
	// A log that was restored, or moved to another disk, is the same log.
	rest, err := live.afterHead(ctx, s)
	if err != nil {
		return err
	}
	if rest != nil {
		return l.read(ctx, s, live)
	}
	if edited {
		return l.rewritten(s, live)
	}
	return l.followLost(ctx, s, live)
}

// followLost goes on when no file has the last head's lines. Only a file that is
// now shorter shows a cut, and only the operator's word makes that a rotation.
func (l *logFile) followLost(ctx context.Context, s *state, live *segment) error {
	if !l.copyTruncate || live.info.Size() >= s.File.Offset {
		return l.rewritten(s, live)
	}
	l.logger.Warn("the log was cut and no copy was found; any lines after its last head are not anchored",
		"series", s.series(), "leaf_count", s.LeafCount)
	return l.beginSeries(ctx, s, live)
}

func (l *logFile) rewritten(s *state, live *segment) error {
	if live.info.Size() >= s.File.Offset {
		return rewritten(s, fmt.Sprintf("the first %d bytes of %s are not those that were anchored", s.File.Offset, l.name))
	}
	if !live.isFileOf(s) {
		return rewritten(s, fmt.Sprintf("%s is another file, and no rotated one shows that the %d anchored bytes are as they were", l.name, s.File.Offset))
	}
	found := fmt.Sprintf("%s was cut from %d bytes to %d", l.name, s.File.Offset, live.info.Size())
	if !l.copyTruncate {
		found += " (if that is how it is rotated, say so with --copytruncate)"
	}
	return rewritten(s, found)
}
