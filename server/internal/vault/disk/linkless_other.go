//go:build !linux

package disk

// Linkless reports whether a path is known to have no symlink in it, which only Linux can say in one call.
func Linkless(string) bool { return false }
