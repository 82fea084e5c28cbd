//go:build unix

package disk

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// Lstat describes the file at path.
func Lstat(path string) (Info, error) {
	var stat unix.Stat_t
	if err := retry(func() error { return unix.Lstat(path, &stat) }); err != nil {
		return Info{}, &fs.PathError{Op: "examine", Path: path, Err: err}
	}
	return infoOf(&stat), nil
}

func infoOf(stat *unix.Stat_t) Info {
	regular := stat.Mode&unix.S_IFMT == unix.S_IFREG
	return Info{
		Regular:  regular,
		Dir:      stat.Mode&unix.S_IFMT == unix.S_IFDIR,
		Size:     stat.Size,
		Modified: stat.Mtim.Nano(),
		Shared:   regular && stat.Nlink > 1,
		ID:       ID{device: uint64(stat.Dev), inode: stat.Ino}, //nolint:unconvert // Dev is an int32 on macOS.
		changed:  stat.Ctim.Nano(),
	}
}

// A descriptor is an open file. An os.File would double the system calls for a small one.
type descriptor int

func open(path string) (descriptor, Info, error) {
	var fd int
	err := retry(func() (err error) {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		return err
	})
	if err != nil {
		return 0, Info{}, err
	}
	var stat unix.Stat_t
	if err := retry(func() error { return unix.Fstat(fd, &stat) }); err != nil {
		return 0, Info{}, errors.Join(err, unix.Close(fd))
	}
	return descriptor(fd), infoOf(&stat), nil
}

func (d descriptor) Read(p []byte) (n int, err error) {
	err = retry(func() (err error) {
		n, err = unix.Read(int(d), p)
		return err
	})
	return n, err
}

func (d descriptor) Close() error { return unix.Close(int(d)) }

func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
