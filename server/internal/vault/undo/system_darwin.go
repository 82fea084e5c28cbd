package undo

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identify returns the ID of a [state].
func identify(path string) string {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR && stat.Nlink > 1 {
		return ""
	}
	return fmt.Sprintf("%d@%d", stat.Ino, stat.Btim.Nano())
}
