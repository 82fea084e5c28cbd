package undo

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identify returns the ID of a [state]. It holds the time of birth, since a deleted file's inode is soon used again,
// and no device number, since those change when the machine starts.
func identify(path string) string {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Mode&unix.S_IFMT != unix.S_IFDIR && stat.Nlink > 1 {
		return ""
	}
	return fmt.Sprintf("%d@%d.%d", stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
