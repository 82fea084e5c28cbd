package watch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB
	// zfsMagic is missing from x/sys, as ZFS is no part of the kernel.
	zfsMagic = 0x2fc12fc1
)

// A Watcher is an inotify instance. It is not safe for concurrent use.
type Watcher struct {
	fd      int
	folders map[int32]string
	buffer  [16 << 10]byte
}

// New returns a watcher of no folder.
func New() (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return &Watcher{fd: fd, folders: map[int32]string{}}, nil
}

// Add watches the names in a folder, or notes the new path of one that is watched. A folder that is gone or
// cannot be listed is no error. One is refused on a volume that can change without this kernel's knowledge.
func (w *Watcher) Add(dir string) error {
	id, err := unix.InotifyAddWatch(w.fd, dir, events|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW|unix.IN_EXCL_UNLINK)
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) {
		return nil
	}
	if err != nil {
		return err
	}
	_, known := w.folders[int32(id)]
	if w.folders[int32(id)] = dir; known {
		return nil
	}
	var volume unix.Statfs_t
	if err := unix.Statfs(dir, &volume); errors.Is(err, unix.ENOENT) {
		return nil
	}
	switch uint32(volume.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return nil
	}
	return fmt.Errorf("%s is not on a local disk", dir)
}

// Drain returns the changes since it was last called. Complete is false if any may be missing.
func (w *Watcher) Drain() (changes []Change, complete bool) {
	for complete = true; ; {
		n, err := unix.Read(w.fd, w.buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return changes, complete && errors.Is(err, unix.EAGAIN)
		}
		// An event is the watch's id, a mask, a cookie and the length of the name that follows.
		for rest := w.buffer[:n]; len(rest) > 0; {
			id, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			name := unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end])
			switch rest = rest[end:]; {
			case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
				complete = false
			case mask&unix.IN_IGNORED != 0:
				delete(w.folders, id)
			case name != "":
				changes = append(changes, Change{Path: filepath.Join(w.folders[id], name), Dir: mask&unix.IN_ISDIR != 0})
			}
		}
	}
}

// Close ends all watches.
func (w *Watcher) Close() { _ = unix.Close(w.fd) }
