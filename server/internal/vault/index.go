package vault

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"chaperone/server/internal/vault/disk"
	"chaperone/server/internal/vault/note"
)

// Progress is told how many of a vault's files have been checked. Calls come one at a time.
type Progress func(done, total int)

// findFolders returns the vault's folders, and those outside it that a private or locked link leads to.
func (w *View) findFolders() []Node {
	var folders []Node
	seen := map[string]bool{}
	var visit func(dir Node)
	visit = func(dir Node) {
		if seen[dir.Path] {
			return
		}
		seen[dir.Path] = true
		folders = append(folders, dir)
		for _, it := range dir.items() {
			if it.kind == kindDir && it.name != ".git" {
				visit(dir.child(it))
			} else if it.kind == kindLink && w.rules.hasPaths() {
				if target, ok := dir.child(it).leadsOut(); ok && target.IsDir() {
					visit(target)
				}
			}
		}
	}
	visit(w.top())
	return folders
}

// leadsOut returns the target of a private or locked link, if that lies outside the vault.
func (n Node) leadsOut() (Node, bool) {
	if !n.named.protected() {
		return Node{}, false
	}
	target, err := n.Follow()
	return target, err == nil && !n.view.holds(n.view.root, target.Path) && !n.view.holds(target.Path, n.view.root)
}

// eachFile calls visit, concurrently, for all in the vault but folders.
func (w *View) eachFile(ctx context.Context, progress Progress, visit func(Node)) error {
	const batchSize = 256
	folders, total := w.layout(), 0
	items := make([][]*item, len(folders))
	for i, dir := range folders {
		items[i] = dir.items()
		total += len(items[i])
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	done := 0
	for i, dir := range folders {
		for batch := range slices.Chunk(items[i], batchSize) {
			group.Go(func() error {
				if err := ctx.Err(); err != nil {
					return err
				}
				for _, it := range batch {
					if it.kind != kindDir {
						visit(dir.child(it))
					}
				}
				if progress != nil {
					mu.Lock()
					defer mu.Unlock()
					done += len(batch)
					progress(done, total)
				}
				return nil
			})
		}
	}
	return group.Wait()
}

// An Index lists what is marked in a vault at one moment. Its paths are absolute and sorted.
type Index struct {
	// PrivateFolders are private as a whole. None lies in another.
	PrivateFolders []string
	// PrivateFiles are the private regular files in no such folder.
	PrivateFiles []string
	// Guides are the notes that are pinned or have instructions, private ones too.
	Guides []Guide
	// HasLocked is set when a note is locked.
	HasLocked bool
}

// A Guide is a note that asks to be told to the model at the start of a session.
type Guide struct {
	Path         string
	Marks        Marks
	Instructions string
}

// Index checks every note. Only the first time reads them all: later it costs a stat for each.
// Progress may be nil.
func (w *View) Index(ctx context.Context, progress Progress) (*Index, error) {
	var (
		mu     sync.Mutex
		index  Index
		shared bool
	)
	add := func(list *[]string, path string) {
		mu.Lock()
		defer mu.Unlock()
		*list = append(*list, path)
	}
	err := w.eachFile(ctx, progress, func(n Node) {
		if n.kind == kindLink {
			if target, ok := n.leadsOut(); ok && target.IsFile() && target.named.Private != "" {
				add(&index.PrivateFiles, target.Path)
			}
		}
		if n.kind != kindFile || !n.isNote && n.named.Private == "" {
			return
		}
		marks, said, info := n.examine()
		if marks.Private != "" {
			add(&index.PrivateFiles, n.Path)
		}
		guide := said != nil && (said.PinnedBy != "" || said.Instructions != "")
		if guide || info.Shared || marks.Locked != "" {
			marks = n.withTwins(marks, info)
			mu.Lock()
			defer mu.Unlock()
			index.HasLocked = index.HasLocked || marks.Locked != ""
			shared = shared || info.Shared && marks.Private != ""
			if guide {
				index.Guides = append(index.Guides, Guide{Path: n.Path, Marks: marks, Instructions: said.Instructions})
			}
		}
	})
	if err == nil && shared {
		err = w.eachFile(ctx, nil, func(n Node) {
			if n.kind == kindFile && n.Marks().Private != "" {
				add(&index.PrivateFiles, n.Path)
			}
		})
	}
	if err != nil {
		return nil, err
	}
	for _, dir := range w.layout() {
		if dir.named.Private != "" {
			index.PrivateFolders = append(index.PrivateFolders, dir.Path)
		}
	}
	w.addLinkedEntries(&index)
	index.tidy()
	return &index, nil
}

// addLinkedEntries adds what an entry spells out beneath a linked folder, where no scan goes.
func (w *View) addLinkedEntries(index *Index) {
	if !w.rules.hasPaths() || len(w.aliases()) == 0 {
		return
	}
	for _, entry := range w.rules.private.written {
		target, err := w.Find(strings.Trim(entry, "/* "))
		if err != nil || target.named.Private == "" || w.holds(target.Path, w.root) {
			continue
		}
		if target.IsDir() {
			index.PrivateFolders = append(index.PrivateFolders, target.Path)
		} else if target.IsFile() {
			index.PrivateFiles = append(index.PrivateFiles, target.Path)
		}
	}
}

// tidy sorts the lists, and drops from them what a private folder covers.
func (x *Index) tidy() {
	folders := make(map[string]bool, len(x.PrivateFolders))
	for _, path := range x.PrivateFolders {
		folders[path] = true
	}
	covered := func(path string) bool {
		for end := len(path); end > 0; {
			if end = strings.LastIndexByte(path[:end], filepath.Separator); end > 0 && folders[path[:end]] {
				return true
			}
		}
		return false
	}
	for _, list := range []*[]string{&x.PrivateFolders, &x.PrivateFiles} {
		*list = slices.DeleteFunc(*list, covered)
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	slices.SortFunc(x.Guides, func(a, b Guide) int { return cmp.Compare(a.Path, b.Path) })
}

// HasPrivate reports whether any file or folder is private. While the one that it found last
// still is, that is all it checks.
func (w *View) HasPrivate(ctx context.Context) (bool, error) {
	if last := w.lastPrivate.Load(); last != nil {
		if node := w.at(*last); node.Exists() && node.Marks().Private != "" {
			return true, nil
		}
	}
	index, err := w.Index(ctx, nil)
	if err != nil {
		return true, err
	}
	for _, list := range [][]string{index.PrivateFolders, index.PrivateFiles} {
		if len(list) > 0 {
			w.lastPrivate.Store(new(list[0]))
			return true, nil
		}
	}
	return false, nil
}

// HasLocked reports whether anything is locked. A listed path counts even if nothing is there yet,
// since it may not be created either.
func (w *View) HasLocked(ctx context.Context) (bool, error) {
	if !w.rules.locked.paths.Empty() {
		return true, nil
	}
	index, err := w.Index(ctx, nil)
	return err != nil || index.HasLocked, err
}

// Unmatched returns the entries of each list that match nothing, which is how a typo or a renamed folder shows.
func (w *View) Unmatched(ctx context.Context) (private, locked []string, err error) {
	// An entry without wildcards is found by its name; the others are tried against each path.
	pending := map[string]*entries{}
	for _, entry := range slices.Concat(w.rules.private.written, w.rules.locked.written) {
		path := strings.TrimPrefix(strings.TrimSpace(entry), "!")
		if _, err := os.Lstat(join(w.root, path)); disk.Missing(err) || strings.HasPrefix(path, "#") {
			pending[entry] = new(newEntries([]string{path}))
		}
	}
	var (
		mu      sync.Mutex
		settled atomic.Bool
	)
	visit := func(n Node) {
		if settled.Load() {
			return
		}
		var said *note.Marks
		if n.isNote && len(w.rules.tags) > 0 {
			_, said, _ = n.examine()
		}
		mu.Lock()
		defer mu.Unlock()
		for entry, list := range pending {
			if said != nil && list.tagged(said.Tags) != "" ||
				slices.ContainsFunc(n.names, func(name string) bool { return name != "" && list.paths.Match(name, n.kind != kindFile).Excluded }) {
				delete(pending, entry)
			}
		}
		settled.Store(len(pending) == 0)
	}
	if len(pending) > 0 {
		for _, dir := range w.layout() {
			visit(dir)
		}
		if err := w.eachFile(ctx, nil, visit); err != nil {
			return nil, nil, err
		}
	}
	matched := func(entry string) bool { return pending[entry] == nil }
	return slices.DeleteFunc(slices.Clone(w.rules.private.written), matched), slices.DeleteFunc(slices.Clone(w.rules.locked.written), matched), nil
}
