package vault

import (
	"cmp"
	"slices"
	"time"

	"chaperone/server/internal/vault/memory"
)

const (
	// keptTexts is how many versions of a note are remembered. An older one's copies were found while it was current.
	keptTexts = 8
	// keptGone is how many notes are remembered that are no longer in the vault.
	keptGone = 10_000
)

// A learner brings a vault's book up to date with one survey.
type learner struct {
	view  *View
	book  *memory.Book
	all   *memory.Books
	found map[string]finding
	now   time.Time
	// first is set when nothing was remembered before.
	first bool

	// seen are the notes that are accounted for, and newTexts the texts that were not known to be private before.
	seen     map[*memory.Note]bool
	newTexts map[memory.Hash]bool
	// renamed maps a name at which a note was marked to the one at which it is marked now.
	renamed map[string]string
	// keptFolders are those that are private without a mark, by path.
	keptFolders map[string]*memory.Note
	git         repositories
	changed     bool
}

// learn updates the book from the findings, and from the files at and beneath the changed paths.
// It reports whether the book has changed.
func learn(w *View, book *memory.Book, all *memory.Books, found map[string]finding, changed []string) bool {
	l := &learner{
		view: w, book: book, all: all, found: found, now: time.Now(), first: len(book.Notes) == 0,
		seen: map[*memory.Note]bool{}, newTexts: map[memory.Hash]bool{}, renamed: map[string]string{},
		keptFolders: map[string]*memory.Note{}, git: repositories{},
	}
	l.learnMarked()
	l.releaseUnlisted()
	// What is kept has texts and names of its own, which others may be copies of.
	for wasChanged := true; wasChanged; {
		if l.changed {
			changed = []string{w.root}
		}
		wasChanged = l.followUnmarked(changed)
	}
	l.retireUnseen()
	return l.changed
}

// learnMarked records each file and folder that a mark covers.
func (l *learner) learnMarked() {
	for path, f := range l.found {
		origin := f.origin()
		if !f.isPrivate() || f.reading == nil || !l.view.rules.cover(origin) {
			continue
		}
		node := Node{Path: path, item: f.item, view: l.view}
		known := l.sameNote(node, f.reading)
		if known == nil {
			known = l.add(node)
		}
		if known.Reason != memory.Marked || !sameOrigin(known.Origin, origin) {
			if len(known.Origin.Names) > 0 && len(origin.Names) > 0 {
				l.renamed[known.Origin.Names[0]] = origin.Names[0]
			}
			// The user has marked it, which takes back an earlier word that it is public.
			delete(l.book.PublicFiles, f.reading.id)
			known.Origin, known.Reason, known.Told, l.changed = origin, memory.Marked, false, true
		}
		l.update(known, node, f.reading)
	}
	if l.changed {
		l.book.Reindex()
	}
}

func (f finding) origin() memory.Origin {
	origin := memory.Origin{Dir: f.item.kind == kindDir}
	// A vault with no path among its entries names nothing.
	if !slices.Contains(f.names, "") {
		origin.Names = f.names
	}
	if f.reading != nil && f.reading.said != nil {
		origin.Frontmatter, origin.Tags = f.reading.said.Private, f.reading.said.Tags
	}
	return origin
}

func sameOrigin(a, b memory.Origin) bool {
	return slices.Equal(a.Names, b.Names) && slices.Equal(a.Tags, b.Tags) && a.Frontmatter == b.Frontmatter && a.Elsewhere == b.Elsewhere
}

// sameNote returns the record of this very file, wherever it was, or else that of the one that was at its path.
func (l *learner) sameNote(n Node, r *reading) *memory.Note {
	if known := l.book.At(n.Path); known != nil && known.ID == r.id {
		return known
	}
	// An editor that saves by renaming the old file away has not moved the note.
	if !r.shared && n.traceBackup(r, l.book).note == nil {
		if i := slices.IndexFunc(l.book.WithID(r.id), func(known *memory.Note) bool { return !l.seen[known] }); i >= 0 {
			return l.book.WithID(r.id)[i]
		}
	}
	if known := l.book.At(n.Path); known != nil && !l.seen[known] && known.Dir == n.IsDir() {
		return known
	}
	if known := l.book.OnceAt(n.Path); known != nil && known.Path == n.Path && !l.seen[known] && known.Dir == n.IsDir() {
		return known
	}
	return nil
}

func (l *learner) add(n Node) *memory.Note {
	added := &memory.Note{Path: n.Path, Dir: n.IsDir()}
	l.book.Notes, l.changed = append(l.book.Notes, added), true
	return added
}

// update notes where a private file is now, and its text.
func (l *learner) update(known *memory.Note, n Node, r *reading) {
	if l.seen[known] = true; known.Dir && known.Reason != memory.Marked {
		l.keptFolders[n.Path] = known
	}
	if known.Path != n.Path {
		known.Former = slices.DeleteFunc(append(slices.Clone(known.Former), known.Path), func(path string) bool { return path == n.Path || path == "" })
		known.Path, l.changed = n.Path, true
	}
	if known.ID != r.id || !known.Gone.IsZero() {
		known.ID, known.Gone, l.changed = r.id, time.Time{}, true
	}
	// Reading a folder of photographs again at each start would be slow, and their times tell enough.
	if known.Dir || !r.hashed && len(known.Texts) > 0 && known.Texts[0].Size == r.size && known.Texts[0].Written == r.written {
		return
	}
	text := memory.Text{Hash: n.hash(r), Size: r.size, Written: r.written}
	if text.Hash == (memory.Hash{}) || len(known.Texts) > 0 && known.Texts[0].Hash == text.Hash {
		return
	}
	if other, _ := l.book.WithText(text.Hash); other == nil {
		l.newTexts[text.Hash] = true
		// Whether it is common is judged anew, as the public file that had it may be this one.
		delete(l.book.PublicTexts, text.Hash)
	}
	older := slices.DeleteFunc(slices.Clone(known.Texts), func(other memory.Text) bool { return other.Hash == text.Hash })
	known.Texts, l.changed = append([]memory.Text{text}, older[:min(len(older), keptTexts-1)]...), true
}

// retireUnseen keeps the notes that are gone for git's sake, and for when they come back.
func (l *learner) retireUnseen() {
	var gone []*memory.Note
	for _, known := range l.book.Notes {
		if !l.seen[known] && known.Gone.IsZero() {
			known.Gone, l.changed = l.now, true
		}
		if !known.Gone.IsZero() {
			gone = append(gone, known)
		}
	}
	if len(gone) > keptGone {
		slices.SortFunc(gone, func(a, b *memory.Note) int { return cmp.Compare(b.Gone.UnixNano(), a.Gone.UnixNano()) })
		l.drop(gone[keptGone:])
	}
}

func (l *learner) drop(notes []*memory.Note) {
	if len(notes) == 0 {
		return
	}
	dropped := map[*memory.Note]bool{}
	for _, known := range notes {
		dropped[known] = true
	}
	l.book.Notes, l.changed = slices.DeleteFunc(l.book.Notes, func(known *memory.Note) bool { return dropped[known] }), true
	l.book.Reindex()
}
