package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/folder"
	"github.com/nostranchor/nostr-anchor/witness/linelog"
)

// maxLeftOut bounds the links and special files that are named one by one.
const maxLeftOut = 10

// HashFolder lists a folder, with progress on a terminal, and says what it leaves
// out. Unless listFile is "", it also writes the list there.
func HashFolder(ctx context.Context, dir, listFile string) (folder.List, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	if err := checkListFile(listFile, info); err != nil {
		return nil, err
	}
	leftOut := 0
	bar := NewProgress(0)
	reader := folder.Reader{Progress: bar.Bytes}
	reader.LeftOut = func(path string, mode fs.FileMode) {
		leftOut++
		kind := "special file"
		if mode&fs.ModeSymlink != 0 {
			kind = "symbolic link"
		}
		if leftOut <= maxLeftOut {
			Stderr.Line("Left out the %s %q.", kind, path)
		}
	}
	list, err := reader.Folder(ctx, dir)
	bar.Clear()
	if leftOut > maxLeftOut {
		Stderr.Line("Left out %d links and special files in all.", leftOut)
	}
	if err != nil || listFile == "" {
		return list, err
	}
	return list, Save(listFile, list.Sums())
}

func checkListFile(name string, dir fs.FileInfo) error {
	if name == "" {
		return nil
	}
	if name == "-" {
		return errors.New("--list needs a file, since standard output has the result")
	}
	if err := Vacant(name); err != nil {
		return err
	}
	parent, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return err
	}
	parent, err = filepath.EvalSymlinks(parent)
	if err != nil {
		return err
	}
	for below := ""; parent != below; parent = filepath.Dir(parent) {
		info, err := os.Stat(parent)
		if err == nil && os.SameFile(info, dir) {
			return fmt.Errorf("%s would change the folder that it lists; write it elsewhere", name)
		}
		below = parent
	}
	return nil
}

// HashFile returns the SHA-256 of a file, or of standard input for "-", with
// progress on a terminal.
func HashFile(ctx context.Context, name string) (digest.Digest, error) {
	if name == "-" {
		hash := sha256.New()
		_, err := io.Copy(hash, os.Stdin)
		return digest.Digest(hash.Sum(nil)), err
	}
	bar := NewProgress(0)
	defer bar.Clear()
	return folder.Reader{Progress: bar.Bytes}.File(ctx, name)
}

// ScanLog is [linelog.Scan], and says if the log ends in an unfinished line.
func ScanLog(r io.Reader, sizes ...uint64) (linelog.Summary, error) {
	log, err := linelog.Scan(r, sizes...)
	if err == nil && log.Unfinished > 0 {
		Stderr.Line("The last %d bytes do not end in a line feed, so the root does not cover them.", log.Unfinished)
	}
	return log, err
}

// IsFolder reports whether a command's argument names a folder.
func IsFolder(name string) bool {
	info, err := os.Stat(name)
	return name != "-" && err == nil && info.IsDir()
}
