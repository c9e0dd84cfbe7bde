package folder_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/nostranchor/nostr-anchor/witness/digest"
	"github.com/nostranchor/nostr-anchor/witness/folder"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Skip("this file system refuses the name:", err)
		}
	}
	return dir
}

func list(t *testing.T, files map[string]string) folder.List {
	t.Helper()
	l, err := folder.Reader{}.Folder(t.Context(), folderOf(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestCompareNamesTheFiles(t *testing.T) {
	got := folder.Compare(list(t, map[string]string{"a": "1", "b": "2", "c": "3"}), list(t, map[string]string{"a": "1", "b": "x", "d": "3"}))
	if want := (folder.Changes{Changed: []string{"b"}, Added: []string{"d"}, Removed: []string{"c"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOddNamesSurviveTheList(t *testing.T) {
	const spaced = " a "
	files := list(t, map[string]string{spaced: "", "*b": "", `c\n`: "", "d\r": "", "é\x1b": ""})
	for i, line := range strings.Split(strings.TrimSuffix(string(files.Sums()), "\n"), "\n") {
		for _, spelling := range []string{line, files[i].Leaf()} {
			if got, err := folder.ParseLine(spelling); got != files[i] {
				t.Errorf("%q is read as %+v (%v)", spelling, got, err)
			}
		}
	}
	for _, path := range []string{"/etc/a", "../a", "a/../b"} {
		if _, err := folder.ParseLine(digest.Sum(nil).String() + "  " + path); err == nil {
			t.Errorf("%s was taken", path)
		}
	}
}

func TestNamesThatCannotBeLeavesAreRefused(t *testing.T) {
	for name, want := range map[string]string{"a\nb": "line feed", "a\xff": "not UTF-8"} {
		_, err := folder.Reader{}.Folder(t.Context(), folderOf(t, map[string]string{name: ""}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", name, err)
		}
	}
}

func TestAFileThatChangesWhileItIsReadIsAnError(t *testing.T) {
	dir := folderOf(t, map[string]string{"a": "before"})
	reader := folder.Reader{Progress: func(_, _ int64) {
		if err := os.WriteFile(filepath.Join(dir, "a"), []byte("afterwards"), 0o600); err != nil {
			t.Error(err)
		}
	}}
	if _, err := reader.Folder(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "changed while it was read") {
		t.Error("got", err)
	}
}
