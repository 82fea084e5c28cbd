package disk

import "golang.org/x/sys/unix"

func statPath(path string) (Info, error) { return statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW) }

func statDescriptor(fd int) (Info, error) { return statx(fd, "", unix.AT_EMPTY_PATH) }

func statx(dir int, path string, flags int) (Info, error) {
	var stat unix.Statx_t
	if err := retry(func() error { return unix.Statx(dir, path, flags, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &stat) }); err != nil {
		return Info{}, err
	}
	lasting := stat.Mask&unix.STATX_BTIME != 0
	if !lasting {
		stat.Btime = stat.Mtime
	}
	nanoseconds := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	regular := stat.Mode&unix.S_IFMT == unix.S_IFREG
	return Info{
		Regular:  regular,
		Dir:      stat.Mode&unix.S_IFMT == unix.S_IFDIR,
		Size:     int64(stat.Size),
		Modified: nanoseconds(stat.Mtime),
		Shared:   regular && stat.Nlink > 1,
		ID:       ID{Inode: stat.Ino, Born: nanoseconds(stat.Btime)},
		Lasting:  lasting,
		changed:  nanoseconds(stat.Ctime),
	}, nil
}
