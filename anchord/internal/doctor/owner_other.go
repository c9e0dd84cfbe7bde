//go:build !unix

package doctor

func isAnotherUsers(string) bool { return false }
