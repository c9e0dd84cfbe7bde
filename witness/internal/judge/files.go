package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nostranchor/nostr-anchor/witness/anchor"
	"github.com/nostranchor/nostr-anchor/witness/folder"
)

// maxNamedFiles bounds each kind of change in a detail. The report's own list has all.
const maxNamedFiles = 20

// rootOfFiles answers "root" where the steps are a file's hash or a folder's list.
func (c *check) rootOfFiles(f Finding) Finding {
	switch {
	case c.Folder != nil && c.steps.list != nil:
		return c.rootOfFolder(f)
	case c.FileSum != nil && c.Proof != nil && f.Status == Pass:
		return c.rootOfProvedFile(f)
	case c.FileSum != nil && c.Proof == nil && c.steps.list != nil:
		return c.rootOfFile(f)
	default:
		return f
	}
}

func (c *check) rootOfFile(f Finding) Finding {
	name := c.steps.passport.Name()
	switch {
	case f.Status == Pass && name == anchor.SingleDigest:
		return finding(Pass, "The file's SHA-256 is the anchored root.")
	case f.Status == Fail && name == anchor.SingleDigest:
		return finding(Fail, "The file's SHA-256 is %s, not the anchored root.", c.FileSum)
	case f.Status == Fail && name == anchor.FolderFiles:
		return finding(Fail, "This is the anchor of a folder, and not of one file. Give the file's proof as well.")
	case f.Status == Fail && name == anchor.LogLines:
		return finding(Fail, "This is the anchor of a log's lines, and not of a file's SHA-256. Give the log as the manifest.")
	case f.Status == Fail && c.steps.passport.LeafCount > 1:
		return finding(Fail, "This is the anchor of a list, and not of a file's SHA-256. If your file is that list, give it as the manifest.")
	case f.Status == Fail && c.steps.passport.LeafCount == 0:
		return finding(Fail, "This is the anchor of a list, and your file's SHA-256 alone does not give its root. If your file is that list, give it as the manifest.")
	default:
		return f.and("The one step is the file's SHA-256, %s.", c.FileSum)
	}
}

func (c *check) rootOfProvedFile(f Finding) Finding {
	proved, err := c.steps.list.Files()
	switch {
	case err != nil || c.steps.passport.Name() != anchor.FolderFiles:
		return finding(Unknown, "The proof leads to the anchored root, but not from a file of a folder, so it says nothing of your file.")
	case proved[0].Sum != *c.FileSum:
		return finding(Fail, "The anchored folder has %q with the SHA-256 %s, but your file's is %s.", proved[0].Path, proved[0].Sum, c.FileSum)
	default:
		return f.and("Your file has the bytes that the anchored folder has at %q.", proved[0].Path)
	}
}

func (c *check) rootOfFolder(f Finding) Finding {
	h := c.steps
	// A head may cover the start of a log, but never the start of a folder.
	isWhole := h.covered != nil && h.uncovered == 0
	switch {
	case isWhole && f.Status == Pass:
		return f.and("They are the folder's %s.", Count(len(c.Folder), "file"))
	case isWhole || h.covered == nil && f.Status != Fail:
		return f
	case h.passport.Name() != anchor.FolderFiles && h.covered == nil:
		return f.and("The anchor was not signed as a folder, under %s.", anchor.FolderFiles)
	}
	f = finding(Fail, "The folder is not the one that was anchored.")
	changes := c.changedFiles()
	switch {
	case changes != nil:
		return f.with(nameFiles("Changed", changes.Changed)).with(nameFiles("Added", changes.Added)).with(nameFiles("Removed", changes.Removed))
	case c.FolderList != nil:
		return f.with("Your list does not give the anchored root either, so it cannot show which files differ.")
	default:
		return f.with("Only the list that was anchored can show which files differ. Give that as the manifest.")
	}
}

// changedFiles compares the folder with its list, if that list is the anchored one.
// It returns nil if that cannot be done, or nothing differs.
func (c *check) changedFiles() *FileChanges {
	if c.Folder == nil || c.FolderList == nil || c.steps.list == nil {
		return nil
	}
	root, err := c.FolderList.Root(c.steps.passport)
	if err != nil || root != c.subject.Claim.Root {
		return nil
	}
	listed, err := c.FolderList.Files()
	if err != nil || slices.Equal(listed, c.Folder) {
		return nil
	}
	return new(FileChanges(folder.Compare(listed, c.Folder)))
}

func nameFiles(change string, paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	var names []string
	for _, path := range paths[:min(len(paths), maxNamedFiles)] {
		names = append(names, strconv.Quote(path))
	}
	if more := len(paths) - len(names); more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	return change + ": " + strings.Join(names, ", ") + "."
}
