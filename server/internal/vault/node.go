package vault

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"chaperone/server/internal/vault/disk"
	"chaperone/server/internal/vault/note"
)

// maxNoteBytes is how much of a note is searched for tags. A longer one could hide one, and is private.
const maxNoteBytes = 16 << 20

// A Node is a file or folder, inside the vault or not, as a view sees it.
type Node struct {
	// Path is absolute, and has no link above its last name.
	Path string
	*item
	view *View
	// names are the folded paths by which the vault reaches the node: its own, and those through symlinks.
	names []string
	// named holds the marks that come from those paths.
	named Marks
}

// Name returns the last name in the node's path.
func (n Node) Name() string { return n.name }

// Exists reports whether anything was at the node's path.
func (n Node) Exists() bool { return n.kind != kindMissing }

// IsDir reports whether the node is a folder, and not a link to one.
func (n Node) IsDir() bool { return n.kind == kindDir }

// IsFile reports whether the node is a regular file.
func (n Node) IsFile() bool { return n.kind == kindFile }

// IsLink reports whether the node is a symlink.
func (n Node) IsLink() bool { return n.kind == kindLink }

// at returns the node at a clean absolute path, following no link.
func (w *View) at(path string) Node {
	info, err := os.Lstat(path)
	if err == nil {
		return w.descend(path, kindOf(path, info.Mode()))
	}
	node := w.descend(path, kindMissing)
	if !disk.Missing(err) {
		node.named = node.named.or(unexamined(err))
	}
	return node
}

// descend goes down to path from the top of its volume, gathering the marks of the folders on the way.
func (w *View) descend(path string, last kind) Node {
	top, names := splitPath(path)
	node := Node{Path: top, item: newItem(top, kindDir), view: w}
	if w.key(top) == w.key(w.root) {
		node = w.top()
	}
	for i, name := range names {
		k := kindDir
		if i == len(names)-1 {
			k = last
		}
		it := node.folder.known(name)
		if it == nil || it.kind != k {
			it = newItem(name, k)
		}
		node = node.child(it)
	}
	return node
}

// top returns the vault's own folder.
func (w *View) top() Node {
	it := &item{name: filepath.Base(w.root), kind: kindDir, folder: &w.tree}
	return Node{Path: w.root, item: it, view: w, names: []string{""}}
}

func (n Node) child(it *item) Node {
	w := n.view
	child := Node{Path: join(n.Path, it.name), item: it, view: w, named: n.named}
	if len(n.names) == 0 && w.key(child.Path) == w.key(w.root) {
		return w.top()
	}
	if !w.rules.hasPaths() {
		// With no path to match, names only say that the node is in the vault.
		child.names = n.names
		return child
	}
	// A link or a missing name may stand for a folder, so an entry that ends in "/" matches it too.
	isDir := it.kind != kindFile
	for _, name := range n.names {
		if name != "" {
			name += "/"
		}
		name += it.folded
		child.names = append(child.names, name)
		child.named = child.named.or(w.rules.matchPath(name, isDir))
	}
	if aliases := w.aliases(); len(aliases) > 0 {
		for _, name := range aliases[w.key(child.Path)] {
			child.names = append(child.names, name)
			child.named = child.named.or(w.rules.throughLink(name, isDir))
		}
	}
	return child
}

func (r *rules) matchPath(name string, isDir bool) Marks {
	var marks Marks
	if result := r.private.paths.Match(name, isDir); result.Excluded {
		marks.Private = whyPrivate(result.Label, isDir)
	}
	if result := r.locked.paths.Match(name, isDir); result.Excluded {
		marks.Locked = `"` + result.Label + `" is listed as locked in .chaperone.json`
	}
	return marks
}

// whyPrivate does not quote an entry for a single file, as the agent may have come to that file through a link.
func whyPrivate(entry string, isDir bool) string {
	switch {
	case entry == impliedLabel:
		return "it is in a folder that keeps copies of notes, private ones among them"
	case !isDir && !strings.HasPrefix(path.Base(entry), "*"):
		return "it is listed as private in .chaperone.json"
	}
	return `"` + entry + `" is listed as private in .chaperone.json`
}

// throughLink does not quote the entry, which may be the name of a private link.
func (r *rules) throughLink(name string, isDir bool) Marks {
	var marks Marks
	if r.private.paths.Covers(name, isDir) != "" {
		marks.Private = "a symlink at a private path leads to it"
	}
	if r.locked.paths.Covers(name, isDir) != "" {
		marks.Locked = "a symlink at a locked path leads to it"
	}
	return marks
}

// Children returns what a folder holds now, sorted by name.
func (n Node) Children() []Node {
	items := n.items()
	children := make([]Node, len(items))
	for i, it := range items {
		children[i] = n.child(it)
	}
	return children
}

func (n Node) items() []*item {
	if n.folder == nil {
		return nil
	}
	return n.folder.list(n.Path, n.view.made)
}

// Follow returns the node that a link leads to, with the link's own marks added.
func (n Node) Follow() (Node, error) {
	if n.kind != kindLink {
		return n, nil
	}
	target, err := n.view.Find(n.Path)
	target.named = target.named.or(n.named)
	return target, err
}

// PathMarks returns the marks that the node has by where it is, and would lose by being moved.
func (n Node) PathMarks() Marks { return n.named }

// Marks judges the node as it is now. A link has the marks of its own path only.
func (n Node) Marks() Marks {
	if n.kind != kindFile {
		return n.named
	}
	marks, _, info := n.examine()
	return n.withTwins(marks, info)
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// examine returns a file's marks but for those of its other hard links, and what it says if it is a note.
func (n Node) examine() (Marks, *note.Marks, disk.Info) {
	if last := n.reading.Load(); last != nil || !n.isNote {
		info, err := disk.Lstat(n.Path)
		switch {
		case err != nil:
			return n.failed(err), nil, info
		case !n.isNote:
			return n.named, nil, info
		case last.stamp == n.stamp(info):
			return n.withSaid(last.said), last.said, info
		}
	}
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	data, info, err := disk.Read(n.Path, buffer[:], maxNoteBytes)
	if err != nil && (!errors.Is(err, disk.ErrTooLarge) || len(n.view.rules.private.tags) > 0) {
		return n.failed(err), nil, info
	}
	said := n.parse(data, info)
	return n.withSaid(said), said, info
}

func (n Node) failed(err error) Marks {
	switch {
	case disk.Missing(err):
		return n.named
	case errors.Is(err, disk.ErrTooLarge):
		return n.named.or(Marks{Private: "it is too large to be checked for a private tag"})
	}
	return n.named.or(unexamined(err))
}

// stamp keys a reading by the state of the file and the tags looked for. Zero matches no reading.
func (n Node) stamp(info disk.Info) uint64 {
	if stamp := info.Stamp(n.view.made); stamp != 0 {
		return stamp ^ n.view.rules.tagsKey
	}
	return 0
}

// parse returns what a note with these bytes says, and remembers it.
func (n Node) parse(data []byte, info disk.Info) *note.Marks {
	var said *note.Marks
	if m := note.Parse(data, n.view.rules.tags); m.Private || m.Locked || len(m.Tags) > 0 || cmp.Or(m.PinnedBy, m.Instructions) != "" {
		said = new(m)
	}
	if stamp := n.stamp(info); stamp != 0 {
		n.reading.Store(&reading{stamp: stamp, said: said})
	}
	return said
}

func (n Node) withSaid(said *note.Marks) Marks {
	if said == nil {
		return n.named
	}
	// The vault's tags mean nothing in a note that the vault does not reach.
	if len(said.Tags) > 0 && len(n.names) == 0 && !n.view.linksTo(n.Path) {
		said = new(*said)
		said.Tags = nil
	}
	return n.named.or(n.view.rules.explain(said))
}

// A PrivateError says that a file was not read because it is private.
type PrivateError struct {
	// Why completes "it is private because ...".
	Why string
}

func (e *PrivateError) Error() string { return "it is private because " + e.Why }

// Read returns a file's bytes, in buffer if they fit, or a [*PrivateError]. The verdict is on the very
// bytes returned, so a note that is marked meanwhile does not slip through.
// Of a file longer than limit it returns that many, with [disk.ErrTooLarge].
func (n Node) Read(buffer []byte, limit int64) ([]byte, error) {
	if n.named.Private != "" {
		return nil, &PrivateError{Why: n.named.Private}
	}
	if n.kind == kindMissing {
		return nil, &fs.PathError{Op: "read", Path: n.Path, Err: fs.ErrNotExist}
	}
	if n.kind != kindFile {
		return nil, &fs.PathError{Op: "read", Path: n.Path, Err: disk.ErrNotRegular}
	}
	data, info, err := disk.Read(n.Path, buffer, limit)
	var marks Marks
	switch last := n.reading.Load(); {
	case err != nil:
		marks = n.Marks()
	case !n.isNote:
		marks = n.withTwins(n.named, info)
	case last != nil && last.stamp == n.stamp(info):
		marks = n.withTwins(n.withSaid(last.said), info)
	default:
		marks = n.withTwins(n.withSaid(n.parse(data, info)), info)
	}
	if marks.Private != "" {
		return nil, &PrivateError{Why: marks.Private}
	}
	return data, err
}
