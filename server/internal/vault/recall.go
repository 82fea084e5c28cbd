package vault

import (
	"context"
	"path/filepath"
	"slices"

	"chaperone/server/internal/vault/memory"
	"chaperone/server/internal/vault/note"
)

// why completes "it is private because ...". It names no other file.
func why(reason memory.Reason) string {
	switch reason {
	case memory.Copied:
		return "it is a copy of a private file"
	case memory.HardLinked:
		return "it is a hard link to a private file"
	case memory.Backup:
		return "it is a backup of a private file"
	case memory.InFolder:
		return "it is in a private folder that was moved or renamed"
	case memory.Reverted:
		return "it is an older version of something private, which git put back"
	case memory.Emptied:
		return "it was marked, and has no settled text without the mark yet"
	}
	return "it was private before it was moved or renamed"
}

// currentBooks returns the memory, after a survey where that is cheap.
func (v *Vault) currentBooks() (*memory.Books, error) {
	if v.Watched() && v.Surveyed() {
		if _, err := v.Index(context.Background(), nil); err != nil {
			return nil, err
		}
	}
	return v.shelf.Books()
}

// remembered says why the memory holds a node to be private, or returns "".
func (n Node) remembered(r *reading) string {
	w := n.view
	if r == nil {
		return ""
	}
	books, err := w.books()
	if err != nil {
		return unexamined(err).Private
	}
	own := books.Of(w.root)
	if !r.shared && own.OnceAt(n.Path) == nil && n.trace(r, own, books).note == nil {
		if n.backsUpMarkedNote() && !own.PublicFiles[r.id] {
			return why(memory.Backup)
		}
		return ""
	}
	// Only a survey can tell whether the user has made it public since.
	if _, err = w.surveyed(); err == nil {
		books, err = w.shelf.Books()
	}
	if err != nil {
		return unexamined(err).Private
	}
	own = books.Of(w.root)
	if kept := own.At(n.Path); kept != nil {
		if kept.Reason == memory.Marked {
			return why(memory.Emptied) // It was read in the middle of a save.
		}
		return why(kept.Reason)
	}
	if found := n.trace(r, own, books); found.note != nil {
		return why(found.reason)
	}
	return ""
}

// backsUpMarkedNote asks the disk, for a note that no survey has seen yet.
func (n Node) backsUpMarkedNote() bool {
	return n.kind == kindFile && slices.ContainsFunc(originalsOf(n.name), func(name string) bool {
		if !note.Is(name) {
			return false
		}
		marks, _ := n.view.at(join(filepath.Dir(n.Path), name)).examine()
		return marks.Private != ""
	})
}

// wasPrivate reports whether nothing is at a node's path, and something private once was. Git may still have it.
func (n Node) wasPrivate() bool {
	books, err := n.view.books()
	if err != nil || n.Exists() {
		return err != nil
	}
	for _, book := range books.ByRoot {
		if book.At(n.Path) != nil || book.OnceAt(n.Path) != nil {
			return true
		}
	}
	return false
}

// A lead is the remembered note that a file is, or comes from.
type lead struct {
	note   *memory.Note
	reason memory.Reason
	// elsewhere is set when the note is another vault's.
	elsewhere bool
}

// trace finds the private note that a file or folder is, or is a copy of, with the surest sign first.
func (n Node) trace(r *reading, own *memory.Book, all *memory.Books) lead {
	if found := n.traceBackup(r, own); found.note != nil {
		return found
	}
	if found := n.traceIdentity(r, own, all); found.note != nil {
		return found
	}
	if same := own.At(n.Path); same != nil {
		return lead{note: same, reason: memory.Moved}
	}
	return n.traceText(r, own, all)
}

func (n Node) traceBackup(r *reading, own *memory.Book) lead {
	if n.kind == kindFile && !own.PublicFiles[r.id] {
		for _, name := range originalsOf(n.name) {
			if original := own.At(join(filepath.Dir(n.Path), name)); original != nil && !original.Dir {
				return lead{note: original, reason: memory.Backup}
			}
		}
	}
	return lead{}
}

func (n Node) traceIdentity(r *reading, own *memory.Book, all *memory.Books) lead {
	if own.PublicFiles[r.id] {
		return lead{}
	}
	return n.askBooks(own, all, func(book *memory.Book) (*memory.Note, memory.Reason) {
		notes := book.WithID(r.id)
		switch i := slices.IndexFunc(notes, func(same *memory.Note) bool { return same.Path == n.Path }); {
		case i >= 0:
			return notes[i], memory.Moved
		case len(notes) == 0:
			return nil, 0
		case r.shared:
			return notes[0], memory.HardLinked
		}
		return notes[0], memory.Moved
	})
}

func (n Node) traceText(r *reading, own *memory.Book, all *memory.Books) lead {
	return n.askBooks(own, all, func(book *memory.Book) (*memory.Note, memory.Reason) {
		if n.kind != kindFile || !book.HasSize(r.size) {
			return nil, 0
		}
		hash := n.hash(r)
		source, text := book.WithText(hash)
		// What was here before another vault had it is no copy of that.
		if !book.Spreads(hash) || own.PublicTexts[hash] || book != own && r.written < text.Written {
			return nil, 0
		}
		return source, memory.Copied
	})
}

// askBooks asks the vault's own book, and then those of the vaults that do not judge the node themselves.
func (n Node) askBooks(own *memory.Book, all *memory.Books, ask func(*memory.Book) (*memory.Note, memory.Reason)) lead {
	if found, reason := ask(own); found != nil {
		return lead{note: found, reason: reason}
	}
	for root, book := range all.ByRoot {
		if root == own.Root {
			continue
		}
		if found, reason := ask(book); found != nil && !n.view.holds(root, n.Path) {
			return lead{found, reason, true}
		}
	}
	return lead{}
}
