package vault

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"chaperone/server/internal/vault/disk"
	"chaperone/server/internal/vault/note"
)

type kind uint8

const (
	kindMissing kind = iota
	kindFile
	kindDir
	kindLink
	// kindSpecial is a pipe, a socket or a device.
	kindSpecial
)

func kindOf(path string, mode fs.FileMode) kind {
	if mode&fs.ModeIrregular != 0 {
		if _, err := os.Readlink(path); err == nil {
			return kindLink
		}
	}
	switch mode.Type() &^ fs.ModeIrregular {
	case 0:
		return kindFile
	case fs.ModeDir:
		return kindDir
	case fs.ModeSymlink:
		return kindLink
	}
	return kindSpecial
}

// A folder remembers its names. The tree of folders is the whole index.
type folder struct {
	mu    sync.Mutex
	stamp uint64
	// items is sorted by name, and is replaced, never changed.
	items []*item
}

// An item is a name in a folder.
type item struct {
	name, folded string
	kind         kind
	isNote       bool
	folder       *folder
	reading      atomic.Pointer[reading]
}

// A reading is what a note said when it had this stamp. Said is nil for a note that says nothing.
type reading struct {
	stamp uint64
	said  *note.Marks
}

func newItem(name string, k kind) *item {
	it := &item{name: name, folded: note.Fold(name), kind: k, isNote: k == kindFile && note.Is(name)}
	if k == kindDir {
		it.folder = &folder{}
	}
	return it
}

// list returns the folder's items as they are now. What cannot be listed has none.
func (f *folder) list(path string, now time.Time) []*item {
	info, err := disk.Lstat(path)
	if err != nil || !info.Dir {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	stamp := info.Stamp(now)
	if stamp != 0 && stamp == f.stamp && info.ID != (disk.ID{}) {
		return f.items
	}
	found, err := os.ReadDir(path)
	if err != nil {
		stamp = 0
	}
	items := make([]*item, len(found))
	for i, entry := range found {
		k := kindOf(join(path, entry.Name()), entry.Type())
		if items[i] = lookUp(f.items, entry.Name()); items[i] == nil || items[i].kind != k {
			items[i] = newItem(entry.Name(), k)
		}
	}
	f.stamp, f.items = stamp, items
	return items
}

// known returns the item that had this name when the folder was last listed, or nil.
func (f *folder) known(name string) *item {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return lookUp(f.items, name)
}

func lookUp(items []*item, name string) *item {
	if i, ok := slices.BinarySearchFunc(items, name, func(it *item, name string) int { return strings.Compare(it.name, name) }); ok {
		return items[i]
	}
	return nil
}
