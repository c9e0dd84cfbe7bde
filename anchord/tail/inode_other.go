//go:build !unix

package tail

import "io/fs"

// inode is unknown here, so every rotation looks like a cut.
func inode(fs.FileInfo) uint64 { return 0 }
