package folder

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/nostranchor/nostr-anchor/witness/digest"
)

const bufferBytes = 128 << 10

// A Reader hashes files. Its zero value reports nothing on the way.
type Reader struct {
	// Progress is told how many bytes have been hashed, one call at a time.
	Progress func(done, total int64)
	// LeftOut is told of each symbolic link and special file, which have no leaf.
	LeftOut func(path string, mode fs.FileMode)
}

// An entry is a file as the walk found it.
type entry struct {
	path string
	info fs.FileInfo
}

// Folder lists the regular files in and below dir, and hashes them on all cores.
// It follows no link below dir. It fails if there is no such file, or if one cannot
// be read, changes meanwhile, or has a path that is not UTF-8 or holds a line feed.
func (r Reader) Folder(ctx context.Context, dir string) (List, error) {
	entries, err := r.walk(dir, "", nil)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s holds no regular file", dir)
	}
	var total int64
	for _, e := range entries {
		total += e.info.Size()
	}
	count := r.counter(total)

	files := make([]File, len(entries))
	var taken atomic.Int64
	workers, ctx := errgroup.WithContext(ctx)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() error {
			buffer := make([]byte, bufferBytes)
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(entries) {
					return nil
				}
				e := entries[i]
				sum, err := hashFile(ctx, within(dir, e.path), e.info, buffer, count)
				if err != nil {
					return err
				}
				files[i] = File{Path: e.path, Sum: sum}
			}
		})
	}
	if err := workers.Wait(); err != nil {
		return nil, err
	}
	return NewList(files)
}

// File returns the SHA-256 of one file or pipe. It fails if a file changes meanwhile.
func (r Reader) File(ctx context.Context, name string) (digest.Digest, error) {
	info, err := os.Stat(name)
	if err != nil {
		return digest.Digest{}, err
	}
	if info.IsDir() {
		return digest.Digest{}, fmt.Errorf("%s is a folder, not a file", name)
	}
	return hashFile(ctx, name, info, make([]byte, bufferBytes), r.counter(info.Size()))
}

// within does not clean dir, where ".." after a link would come to mean another folder.
func within(dir, path string) string {
	return dir + string(filepath.Separator) + filepath.FromSlash(path)
}

// walk appends the regular files of one subfolder, and of those below it.
func (r Reader) walk(dir, subfolder string, entries []entry) ([]entry, error) {
	children, err := os.ReadDir(within(dir, subfolder))
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		childPath := path.Join(subfolder, child.Name())
		switch {
		case child.IsDir():
			entries, err = r.walk(dir, childPath, entries)
			if err != nil {
				return nil, err
			}
		case child.Type().IsRegular():
			if err := checkName(childPath); err != nil {
				return nil, fmt.Errorf("%q cannot be listed: %w; rename it, or anchor an archive of the folder", childPath, err)
			}
			info, err := child.Info()
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry{childPath, info})
		case r.LeftOut != nil:
			r.LeftOut(childPath, child.Type())
		}
	}
	return entries, nil
}

// counter returns a function that adds to the bytes done, and reports them.
func (r Reader) counter(total int64) func(int) {
	if r.Progress == nil {
		return func(int) {}
	}
	var mu sync.Mutex
	var done int64
	return func(n int) {
		mu.Lock()
		defer mu.Unlock()
		done += int64(n)
		r.Progress(done, total)
	}
}

// hashFile holds a regular file to what was found under its name before.
func hashFile(ctx context.Context, name string, before fs.FileInfo, buffer []byte, count func(int)) (digest.Digest, error) {
	f, err := os.Open(name)
	if err != nil {
		return digest.Digest{}, err
	}
	defer func() { _ = f.Close() }()

	regular := before.Mode().IsRegular()
	hash := sha256.New()
	var size int64
	// A file that outgrows its size might never end.
	for !regular || size <= before.Size() {
		if err := ctx.Err(); err != nil {
			return digest.Digest{}, err
		}
		n, err := f.Read(buffer)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return digest.Digest{}, err
		}
		hash.Write(buffer[:n])
		size += int64(n)
		count(n)
	}
	after, err := f.Stat()
	if err != nil {
		return digest.Digest{}, err
	}
	if regular && (size != before.Size() || !unchanged(before, after)) {
		return digest.Digest{}, fmt.Errorf("%s changed while it was read; try again when nothing writes to it", name)
	}
	return digest.Digest(hash.Sum(nil)), nil
}

func unchanged(before, after fs.FileInfo) bool {
	return os.SameFile(before, after) && before.Size() == after.Size() && before.ModTime().Equal(after.ModTime())
}
