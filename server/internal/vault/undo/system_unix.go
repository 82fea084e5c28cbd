//go:build unix

package undo

import "golang.org/x/sys/unix"

const errOtherVolume = unix.EXDEV

// space returns the free and the total bytes of the volume that holds dir.
func space(dir string) (free, total int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	block := int64(stat.Bsize) //nolint:unconvert // Bsize is a uint32 on macOS.
	return int64(stat.Bavail) * block, int64(stat.Blocks) * block, err
}
