package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Linkless reports whether a clean absolute path is known to have no symlink in it, as far as it exists.
// It asks the kernel once, in place of a look at each name. False says nothing.
func Linkless(path string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		// A link before the missing name would have been another error.
		return errors.Is(err, unix.ENOENT)
	}
	return unix.Close(fd) == nil
}
