package disk

import "golang.org/x/sys/unix"

func statPath(path string) (Info, error) {
	return examine(func(stat *unix.Stat_t) error { return unix.Lstat(path, stat) })
}

func statDescriptor(fd int) (Info, error) {
	return examine(func(stat *unix.Stat_t) error { return unix.Fstat(fd, stat) })
}

func examine(call func(*unix.Stat_t) error) (Info, error) {
	var stat unix.Stat_t
	if err := retry(func() error { return call(&stat) }); err != nil {
		return Info{}, err
	}
	regular := stat.Mode&unix.S_IFMT == unix.S_IFREG
	return Info{
		Regular:  regular,
		Dir:      stat.Mode&unix.S_IFMT == unix.S_IFDIR,
		Size:     stat.Size,
		Modified: stat.Mtim.Nano(),
		Shared:   regular && stat.Nlink > 1,
		ID:       ID{Inode: stat.Ino, Born: stat.Btim.Nano()},
		Lasting:  true,
		changed:  stat.Ctim.Nano(),
	}, nil
}
