package settings

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"chaperone/server/internal/vault"
)

// A List names one of the two lists of a vault's file.
type List string

// The lists.
const (
	Private List = "private"
	Locked  List = "locked"
)

func (d *decoder) entries(v *node) (entries []Entry) {
	d.list(v, func(item *node) {
		if text := d.word(item); text == "" {
			return
		} else if err := vault.CheckEntry(text); err != nil {
			d.failf(item, "%v", err)
		} else {
			entries = append(entries, Entry{strings.TrimSpace(text), d.file, d.line(item), item.StartOffset, item.EndOffset})
		}
	})
	return entries
}

// editVaultFile changes the vault's own file, after putting it back if it is lost.
func (s *Store) editVaultFile(root string, change func(*document) error) error {
	if err := s.restore(root, func(f *listFile) bool { return f.own }); err != nil {
		return err
	}
	return s.editList(root, filepath.Join(root, VaultFileName), change)
}

// editEachList changes those of the vault's list files that are there and not lost. Another computer's entries are in the copies.
func (s *Store) editEachList(root string, change func(*document) error) error {
	var paths []string
	err := s.withLists(root, func(lists *vaultLists) error {
		for _, f := range lists.files {
			if f.now.raw != nil && f.lost == "" {
				paths = append(paths, f.path)
			}
		}
		return nil
	})
	for _, path := range paths {
		err = errors.Join(err, s.editList(root, path, change))
	}
	return err
}

// editList makes a change on the user's word, which is therefore taken even if git has the same text.
func (s *Store) editList(root, path string, change func(*document) error) error {
	if err := edit(s, path, readVaultFile, func(doc *document, _ *VaultFile) error { return change(doc) }); err != nil {
		return err
	}
	return s.withLists(root, func(lists *vaultLists) error { return lists.accept(func(f *listFile) bool { return f.path == path }) })
}

func (l List) check() error {
	if l != Private && l != Locked {
		return fmt.Errorf("unknown mark %q: use private or locked", string(l))
	}
	return nil
}

// AddEntries appends patterns or #tags to a list of the vault's file.
func (s *Store) AddEntries(root string, list List, entries ...string) error {
	errs := []error{list.check()}
	for _, entry := range entries {
		errs = append(errs, vault.CheckEntry(entry))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.editVaultFile(root, func(doc *document) error {
		for _, entry := range entries {
			// The last match wins, so an entry that a later "!" undoes must move to the end.
			if slices.ContainsFunc(itemsOf(find(&doc.root, string(list))), func(it item) bool { return stringOf(it.value)[0] == '!' }) {
				doc.remove(func(text string) bool { return text == entry }, string(list))
			}
			doc.add(entry, string(list))
		}
		return nil
	})
}

// Mark adds a file or folder to a list. rel is relative to the vault, with forward slashes.
func (s *Store) Mark(root string, list List, rel string) error {
	info, err := os.Lstat(filepath.Join(root, rel))
	return s.AddEntries(root, list, vault.EntryFor(path.Clean(rel), err == nil && info.IsDir()))
}

// Unmark removes the entries that spell out a file or folder. A tag, a pattern or a folder above may still cover it.
func (s *Store) Unmark(root string, list List, rel string) error {
	if err := list.check(); err != nil {
		return err
	}
	if err := s.restore(root, func(f *listFile) bool {
		return slices.ContainsFunc(f.kept.file.entries(list), func(entry Entry) bool { return vault.EntrySpells(entry.Text, path.Clean(rel)) })
	}); err != nil {
		return err
	}
	return s.editEachList(root, func(doc *document) error {
		doc.remove(func(entry string) bool { return vault.EntrySpells(entry, path.Clean(rel)) }, string(list))
		return nil
	})
}

// Rename keeps a file or folder, and all beneath it, as private and locked at its new place as its own entries
// made it at the old one. from and to are relative to the vault, with forward slashes.
func (s *Store) Rename(root, from, to string) error {
	if !filepath.IsLocal(from) || !filepath.IsLocal(to) {
		return fmt.Errorf("renaming %q to %q: both must be inside the vault", from, to)
	}
	move := vault.Move{Files: os.DirFS(root), From: path.Clean(from), To: path.Clean(to)}
	return s.editEachList(root, func(doc *document) error {
		for _, list := range []string{string(Private), string(Locked)} {
			// From the end, so that an edit moves no entry that is still to come.
			for _, it := range slices.Backward(itemsOf(find(&doc.root, list))) {
				old := stringOf(it.value)
				if entries := move.Rewrite(old); !slices.Equal(entries, []string{old}) {
					for i, entry := range entries {
						entries[i] = quote(entry)
					}
					doc.splice(it.value.StartOffset, it.value.EndOffset, strings.Join(entries, ", "))
				}
			}
		}
		return nil
	})
}

func (f *VaultFile) entries(list List) []Entry {
	if list == Private {
		return f.Private
	}
	return f.Locked
}
