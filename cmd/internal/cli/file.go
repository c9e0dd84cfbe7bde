package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// Vacant refuses a file name that is taken, since evidence is never rewritten.
// Call it before the work whose result the file is to hold.
func Vacant(name string) error {
	if _, err := os.Lstat(name); err == nil {
		return fmt.Errorf("%s exists, and is never overwritten; choose another name", name)
	}
	if _, err := os.Stat(filepath.Dir(name)); name != "" && err != nil {
		return fmt.Errorf("cannot write %s: %w", name, err)
	}
	return nil
}

// Save writes text to a new file, or for "" or "-", to standard output.
func Save(name string, data []byte) error {
	if name == "" || name == "-" {
		for line := range bytes.Lines(data) {
			Stdout.Line("%s", bytes.TrimSuffix(line, []byte("\n")))
		}
		return nil
	}
	isCreated := false
	err := Create(name, func(w io.Writer) error {
		isCreated = true
		_, err := w.Write(data)
		return err
	})
	if isCreated { // otherwise it is the name that is bad
		return Failed(err)
	}
	return err
}

// Create gives write a new file. It leaves none behind if that fails.
func Create(name string, write func(io.Writer) error) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return cmp.Or(Vacant(name), err)
	}
	buffered := bufio.NewWriter(f)
	if err := errors.Join(write(buffered), buffered.Flush(), f.Sync(), f.Close()); err != nil {
		return errors.Join(fmt.Errorf("%s was not saved: %w", name, err), os.Remove(name))
	}
	return nil
}

// SaveJSON is [Save] for a value, which it indents.
func SaveJSON[T any](name string, v T) error {
	data, err := json.Marshal(v, indentedJSON)
	if err != nil {
		return Failed(err)
	}
	return Save(name, append(data, '\n'))
}

// ReadDir gives read the named folder. Its errors say which it was.
func ReadDir[T any](name string, read func(fs.FS) (T, error)) (v T, err error) {
	if info, err := os.Stat(name); err != nil {
		return v, err
	} else if !info.IsDir() {
		return v, fmt.Errorf("%s is not a folder", name)
	}
	if v, err = read(os.DirFS(name)); err != nil {
		return v, fmt.Errorf("%s: %w", name, err)
	}
	return v, nil
}
