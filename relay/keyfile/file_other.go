//go:build !unix

package keyfile

// checkPrivate accepts any file. Windows guards one by an ACL, which a file's
// mode does not show.
func checkPrivate(string) error { return nil }

// syncDir does nothing, since Windows refuses to sync a directory.
func syncDir(string) error { return nil }
