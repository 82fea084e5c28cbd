package vault

import (
	"context"
	"path/filepath"
	"strings"
	"sync"

	"chaperone/server/internal/vault/disk"
)

// findAliases maps the target of each symlink in the vault to the link's folded path, so that a
// Journal that is really a link to another disk is private under both names.
func (w *View) findAliases() map[string][]string {
	aliases := map[string][]string{}
	var visit func(f *folder, path, rel string)
	visit = func(f *folder, path, rel string) {
		for _, it := range f.list(path, w.made) {
			switch {
			case it.kind == kindDir && it.name != ".git":
				visit(it.folder, join(path, it.name), rel+it.folded+"/")
			case it.kind == kindLink:
				name := rel + it.folded
				// A package manager makes links by the thousand, and following them all would slow every call.
				if strings.Contains(rel, "node_modules/") && !w.rules.throughLink(name, true).protected() {
					continue
				}
				// A link to the vault or to a folder above it would mark everything.
				if target, err := Resolve(join(path, it.name)); err == nil && !w.holds(target, w.root) {
					aliases[w.key(target)] = append(aliases[w.key(target)], name)
				}
			}
		}
	}
	visit(&w.tree, w.root, "")
	return aliases
}

// holds reports whether path is dir or lies beneath it.
func (v *Vault) holds(dir, path string) bool {
	return strings.HasPrefix(v.key(join(path, "")), v.key(join(dir, "")))
}

// linksTo reports whether a symlink in the vault leads to path or to a folder above it.
func (w *View) linksTo(path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if len(w.aliases()[w.key(path)]) > 0 {
			return true
		}
	}
	return false
}

// twins holds the marks of the private and locked files that have more than one hard link.
type twins map[disk.ID]Marks

func (w *View) findTwins() twins {
	var mu sync.Mutex
	found := twins{}
	// With no context to end it, the scan cannot fail.
	_ = w.eachFile(context.Background(), nil, func(n Node) {
		if n.isNote || n.named.protected() {
			if marks, _, info := n.examine(); info.Shared && marks.protected() {
				mu.Lock()
				defer mu.Unlock()
				found.add(info.ID, marks)
			}
		}
	})
	return found
}

func (t twins) add(id disk.ID, marks Marks) {
	var shared Marks
	if marks.Private != "" {
		shared.Private = "it is a hard link to a private file"
	}
	if marks.Locked != "" {
		shared.Locked = "it is a hard link to a locked file"
	}
	t[id] = t[id].or(shared)
}

func (n Node) withTwins(marks Marks, info disk.Info) Marks {
	if !info.Shared {
		return marks
	}
	return marks.or(n.view.twins()[info.ID])
}
