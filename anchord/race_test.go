//go:build race

package anchord_test

func init() { underRace = true }
