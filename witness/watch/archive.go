package watch

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
	"github.com/nbd-wtf/go-nostr"

	"github.com/nostranchor/nostr-anchor/witness/internal/strictjson"
)

const (
	archiveName    = "archive.jsonl"
	archiveVersion = 1
)

// An entry is one line of the archive. It has one member, except the first.
type entry struct {
	Version int    `json:"watch_version,omitzero"`
	Watcher string `json:"watcher,omitzero"`

	// Event is a signer's, or an observation of ours.
	Event *nostr.Event `json:"event,omitzero"`
	Alert *Alert       `json:"alert,omitzero"`
	// Published says that a relay has answered for an observation, for good.
	Published *relayed `json:"published,omitzero"`
	// Returned says that an event which had vanished was served again.
	Returned *relayed `json:"returned,omitzero"`
	Scanned  *scanned `json:"scanned,omitzero"`
}

type relayed struct {
	Relay   string `json:"relay"`
	EventID string `json:"event_id"`
}

// scanned says that the archive has all that a relay held for the signers at a time.
type scanned struct {
	Relay   string    `json:"relay"`
	Signers []string  `json:"signers"`
	At      time.Time `json:"at"`
}

// A span is where an entry lies in the file.
type span struct {
	offset int64
	length int
}

// An archive is an append-only file, which one watcher at a time may write.
type archive struct {
	file *os.File
	lock *flock.Flock
	size int64
}

// maxLine is many times the longest line that a watcher writes.
const maxLine = 16 << 20

// readEntries visits each whole line, and returns where the last one ends. A
// line without its end was cut by a crash, or is being written.
func readEntries(r io.Reader, visit func(entry, span) error) (end int64, err error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<16), maxLine)
	lines.Split(splitKeepingEnds)
	number := 1
	for ; lines.Scan(); number++ {
		line := lines.Bytes()
		switch {
		case bytes.Contains(line, []byte("}\r{")): // or all of it would pass for a cut line
			err = errors.New("its lines end in CR; they must end in LF")
		case !bytes.HasSuffix(line, []byte("\n")):
			return end, lines.Err()
		case end == 0 || len(bytes.TrimSpace(line)) > 0:
			err = readEntry(line, span{end, len(line)}, visit)
		}
		if err != nil {
			return end, fmt.Errorf("%s: line %d: %w", archiveName, number, err)
		}
		end += int64(len(line))
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return end, fmt.Errorf("%s: line %d: it is longer than the limit of %d bytes", archiveName, number, maxLine)
	}
	return end, lines.Err()
}

func splitKeepingEnds(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func readEntry(line []byte, at span, visit func(entry, span) error) (err error) {
	var e entry
	if at.offset == 0 {
		err = strictjson.Unmarshal(line, "watcher's archive", "watch_version", archiveVersion, &e)
	} else {
		err = strictjson.Decode(line, &e)
	}
	if err != nil {
		return err
	}
	return visit(e, at)
}

func openArchive(dir, watcher string, visit func(entry, span) error) (a *archive, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	a = &archive{lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := a.lock.TryLock(); err != nil || !locked {
		return nil, cmp.Or(err, fmt.Errorf("another watcher is using %s", dir))
	}
	if a.file, err = os.OpenFile(filepath.Join(dir, archiveName), os.O_RDWR|os.O_CREATE, 0o644); err != nil {
		return nil, errors.Join(err, a.lock.Unlock())
	}
	// Nothing was published or relied on from a line that a crash cut.
	if a.size, err = readEntries(a.file, visit); err == nil {
		err = a.file.Truncate(a.size)
	}
	if err == nil && a.size == 0 {
		_, err = a.append([]entry{{Version: archiveVersion, Watcher: watcher}})
		err = cmp.Or(err, syncDir(dir))
	}
	if err != nil {
		return nil, errors.Join(err, a.close())
	}
	return a, nil
}

func syncDir(name string) error {
	if runtime.GOOS == "windows" { // it refuses to sync a directory
		return nil
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// append returns once the entries are on disk.
func (a *archive) append(entries []entry) (spans []span, err error) {
	var data []byte
	for _, e := range entries {
		line, err := json.Marshal(e, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return nil, err
		}
		spans = append(spans, span{a.size + int64(len(data)), len(line) + 1})
		data = append(append(data, line...), '\n')
	}
	if _, err := a.file.WriteAt(data, a.size); err != nil {
		return nil, err
	}
	a.size += int64(len(data))
	return spans, a.file.Sync()
}

// event may be called while the keeper appends.
func (a *archive) event(at span) (*nostr.Event, error) {
	line, e := make([]byte, at.length), entry{}
	if _, err := a.file.ReadAt(line, at.offset); err != nil {
		return nil, err
	}
	err := strictjson.Decode(line, &e)
	return e.Event, err
}

func (a *archive) close() error { return errors.Join(a.file.Close(), a.lock.Unlock()) }

// Events yields every event in a watcher's folder, unverified, each time that it
// is ranged over. The watcher may be running.
func Events(dir string) iter.Seq2[*nostr.Event, error] {
	return func(yield func(*nostr.Event, error) bool) {
		f, err := os.Open(filepath.Join(dir, archiveName))
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { _ = f.Close() }()
		_, err = readEntries(f, func(e entry, _ span) error {
			if e.Event != nil && !yield(e.Event, nil) {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil && !errors.Is(err, fs.SkipAll) {
			yield(nil, fmt.Errorf("%s: %w", dir, err))
		}
	}
}
