package mask

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// optionsFile returns an open file that holds bubblewrap's options, which keeps the names of private notes
// out of the output of ps. It is in memory, as within the agent's own sandbox no folder need be writable.
func optionsFile(options []string) (*os.File, error) {
	fd, err := unix.MemfdCreate("options", 0)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "options")
	_, err = file.WriteAt([]byte(strings.Join(options, "\x00")+"\x00"), 0)
	return file, err
}
