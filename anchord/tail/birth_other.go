//go:build !linux

package tail

func (*segment) born() int64 { return 0 }
