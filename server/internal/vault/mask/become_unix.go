//go:build unix

package mask

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// become replaces this process with a program, which inherits keep if that is not nil.
func become(args []string, keep *os.File) error {
	if keep != nil {
		defer runtime.KeepAlive(keep)
		if _, err := unix.FcntlInt(keep.Fd(), unix.F_SETFD, 0); err != nil {
			return err
		}
	}
	return unix.Exec(args[0], args, os.Environ())
}
