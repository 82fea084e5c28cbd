package vault

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chaperone/server/internal/vault/history"
	"chaperone/server/internal/vault/memory"
)

const (
	// saveGap is how long a note's path stays its own while nothing is there, for a program that deletes and then writes.
	saveGap = 10 * time.Second
	// arrivalGap is how far apart two files may be written by one clone or unzip, of which neither is the other's copy.
	arrivalGap = 2 * time.Second
)

// An unmarked file or folder is one that no mark covers, and that the memory may hold to be private.
type unmarked struct {
	Node
	seenAs *reading
}

// followUnmarked keeps private what was moved or copied away from its mark. It reports whether it came upon any such.
func (l *learner) followUnmarked(changed []string) (more bool) {
	left, count := l.suspects(changed), len(l.seen)
	// Each kind of sign is tried on all before a less sure one, so that a note is found where it went
	// before another file is taken for it.
	for _, claim := range []func(unmarked) bool{l.claimByIdentity, l.claimByPath, l.claimByNeighbour} {
		if left = slices.DeleteFunc(left, claim); l.changed {
			l.book.Reindex()
		}
	}
	l.claimByText(left)
	if l.changed {
		l.book.Reindex()
	}
	l.claimRemadeFolders()
	return l.changed && len(l.seen) > count
}

// suspects returns the remembered notes that have no mark, and whatever at or beneath the changed paths bears a sign of one.
func (l *learner) suspects(changed []string) (suspects []unmarked) {
	listed := map[string]bool{}
	consider := func(n Node) {
		if known := l.book.At(n.Path); listed[n.Path] || l.seen[known] || n.Path == l.view.root {
			return
		}
		if _, r := n.examine(); r != nil {
			listed[n.Path], suspects = true, append(suspects, unmarked{n, r})
		}
	}
	for _, known := range l.book.Notes {
		if known.Gone.IsZero() && !l.seen[known] {
			consider(l.view.at(known.Path))
		}
	}
	var visit func(n Node, inKept bool)
	visit = func(n Node, inKept bool) {
		r := n.reading.Load()
		if r == nil || !n.isNote {
			_, r = n.examine()
		}
		if r != nil && (inKept || l.book.OnceAt(n.Path) != nil || n.trace(r, l.book, l.all).note != nil) {
			consider(n)
		}
		if n.name != dependencies && n.name != ".git" {
			for _, it := range n.folder.listed() {
				visit(n.child(it), inKept || l.isKept(n.Path))
			}
		}
	}
	for _, path := range changed {
		if rel, _ := l.view.Rel(path); !slices.Contains(splitSlashes(rel), dependencies) {
			visit(l.view.at(path), l.isKept(filepath.Dir(path)))
		}
	}
	// A folder comes before what it holds.
	slices.SortFunc(suspects, func(a, b unmarked) int { return strings.Compare(a.Path, b.Path) })
	return suspects
}

func (l *learner) isKept(path string) bool {
	known := l.book.At(path)
	return known != nil && known.Reason != memory.Marked
}

func (l *learner) claimByIdentity(u unmarked) bool {
	if u.traceBackup(u.seenAs, l.book).note != nil {
		return false
	}
	found := u.traceIdentity(u.seenAs, l.book, l.all)
	switch {
	case found.note == nil:
		return false
	case found.elsewhere || l.seen[found.note] || found.reason == memory.HardLinked:
		l.keepCopy(u, found)
	default:
		l.keepOrRelease(u, found.note)
	}
	return true
}

func (l *learner) claimByPath(u unmarked) bool {
	if known := l.book.At(u.Path); known != nil && !l.seen[known] && known.Dir == u.IsDir() {
		l.keepOrRelease(u, known)
		return true
	}
	former := l.book.OnceAt(u.Path)
	switch {
	case former == nil:
		return false
	case former.Dir != u.IsDir():
	case former.Path == u.Path && !l.seen[former] && l.now.Sub(former.Gone) < saveGap:
		l.keepOrRelease(u, former)
		return true
	case l.git.above(u.Path) != nil && l.git.above(u.Path).Wrote(u.Path):
		l.keepCopy(u, lead{note: former, reason: memory.Reverted})
		return true
	}
	// A new file has taken the name.
	for _, known := range l.book.Notes {
		if slices.Contains(known.Former, u.Path) {
			known.Former = slices.DeleteFunc(slices.Clone(known.Former), func(path string) bool { return path == u.Path })
		}
		if known.Path == u.Path && !known.Gone.IsZero() {
			known.Path = ""
		}
	}
	l.changed = true
	return false
}

// claimByNeighbour keeps a backup that lies beside its note, and all that is in a folder that is kept.
func (l *learner) claimByNeighbour(u unmarked) bool {
	found := u.traceBackup(u.seenAs, l.book)
	if folder := l.keptFolders[filepath.Dir(u.Path)]; folder != nil {
		found = lead{note: folder, reason: memory.InFolder}
	}
	if found.note != nil {
		l.keepCopy(u, found)
	}
	return found.note != nil
}

// claimByText keeps the files that have a private note's text, unless that text is common.
func (l *learner) claimByText(left []unmarked) {
	twins := map[memory.Hash][]unmarked{}
	for _, u := range left {
		if u.traceText(u.seenAs, l.book, l.all).note != nil {
			twins[u.hash(u.seenAs)] = append(twins[u.hash(u.seenAs)], u)
		}
	}
	for hash, files := range twins {
		found := files[0].traceText(files[0].seenAs, l.book, l.all)
		if l.isCommon(hash, found.note, files) {
			l.book.PublicTexts[hash], l.changed = true, true
			continue
		}
		for _, u := range files {
			found := found
			if slices.ContainsFunc(files, func(other unmarked) bool {
				return other.Path != u.Path && slices.Contains(originalsOf(u.name), other.name)
			}) {
				found.reason = memory.Backup
			}
			l.keepCopy(u, found)
		}
	}
}

// isCommon reports whether a private note's text was public before that note had it, or is an untouched template.
func (l *learner) isCommon(hash memory.Hash, source *memory.Note, twins []unmarked) bool {
	i := slices.IndexFunc(source.Texts, func(text memory.Text) bool { return text.Hash == hash })
	if i < 0 {
		return false
	}
	if l.newTexts[hash] && slices.ContainsFunc(twins, func(u unmarked) bool {
		written := source.Texts[i].Written
		if l.first || l.view.isTemplate(u.Node) {
			written += int64(arrivalGap)
		}
		// A program's own folder of old versions may get a note's text before the note does.
		return u.named.Private == "" && u.seenAs.written < written
	}) {
		return true
	}
	for path, f := range l.found {
		isTwin := slices.ContainsFunc(twins, func(u unmarked) bool { return u.Path == path })
		if !f.isPrivate() && !isTwin && l.book.At(path) == nil && l.view.isTemplate(Node{Path: path, item: f.item}) && fitsTemplate(twins[0].Path, path) {
			return true
		}
	}
	return false
}

// keepCopy remembers a file that is private for what it has to do with another.
func (l *learner) keepCopy(u unmarked, found lead) {
	origin := found.note.Origin
	origin.Elsewhere = origin.Elsewhere || found.elsewhere
	kept := l.book.At(u.Path)
	if kept == nil || l.seen[kept] {
		kept = l.add(u.Node)
	}
	if l.keptFolders[filepath.Dir(u.Path)] != nil {
		found.reason = memory.InFolder
	}
	if kept.Reason != found.reason {
		kept.Origin, kept.Reason, kept.Told, l.changed = origin, found.reason, false, true
	}
	l.update(kept, u.Node, u.seenAs)
}

// repositories holds those that one survey has asked, by top folder.
type repositories map[string]*history.Repo

// above returns the repository that holds path, or nil.
func (r repositories) above(path string) *history.Repo {
	top := history.Above(path)
	if top != "" && r[top] == nil {
		r[top] = history.Open("git", top)
	}
	return r[top]
}
