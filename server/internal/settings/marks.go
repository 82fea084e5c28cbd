package settings

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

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
			entries = append(entries, Entry{strings.TrimSpace(text), d.line(item), item.StartOffset, item.EndOffset})
		}
	})
	return entries
}

// tidy drops the spaces around an entry, and writes a leading "./" as "/", as the vault reads them.
func tidy(entry string) string {
	entry = strings.TrimSpace(entry)
	if strings.HasPrefix(strings.TrimPrefix(entry, "!"), "./") {
		return strings.Replace(entry, "./", "/", 1)
	}
	return entry
}

// glob turns a gitignore pattern, which has no {a,b}, into one for doublestar.
func glob(pattern string) string {
	if !strings.ContainsAny(pattern, "{}") {
		return pattern
	}
	return strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(pattern)
}

// literal returns the path that a pattern spells out, and false when it has a wildcard.
func literal(pattern string) (string, bool) {
	var text strings.Builder
	escaped := false
	for _, r := range pattern {
		if !escaped && strings.ContainsRune("*?[", r) {
			return "", false
		}
		if escaped = r == '\\' && !escaped; !escaped {
			text.WriteRune(r)
		}
	}
	return text.String(), true
}

func (s *Store) editVaultFile(root string, change func(*document) error) error {
	if !filepath.IsAbs(root) {
		return fmt.Errorf("the vault %q is not an absolute path", root)
	}
	return edit(s, filepath.Join(root, VaultFileName), readVaultFile, func(doc *document, _ *VaultFile) error { return change(doc) })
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
	rel = norm.NFC.String(path.Clean(rel))
	return s.editVaultFile(root, func(doc *document) error {
		doc.remove(func(entry string) bool {
			entry = tidy(entry)
			name, ok := literal(strings.Trim(strings.TrimSuffix(entry, "/**"), "/"))
			return ok && entry[0] != '#' && entry[0] != '!' && norm.NFC.String(name) == rel
		}, string(list))
		return nil
	})
}
