package settings

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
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
		} else if err := CheckEntry(text); err != nil {
			d.failf(item, "%v", err)
		} else {
			entries = append(entries, Entry{tidy(text), d.line(item)})
		}
	})
	return entries
}

// tidy gives an entry the meaning that its author had in mind where git would match nothing:
// with spaces around it, or "./" before it.
func tidy(entry string) string {
	trimmed := strings.TrimSpace(entry)
	if strings.HasSuffix(trimmed, `\`) && strings.HasSuffix(entry, " ") {
		trimmed += " "
	}
	if strings.HasPrefix(strings.TrimPrefix(trimmed, "!"), "./") {
		return strings.Replace(trimmed, "./", "/", 1)
	}
	return trimmed
}

// CheckEntry returns an error for a private or locked entry that cannot mean what it seems to.
func CheckEntry(entry string) error {
	text := strings.TrimPrefix(tidy(entry), "!")
	if tag, ok := strings.CutPrefix(text, "#"); ok {
		if tag == "" || strings.ContainsFunc(tag, unicode.IsSpace) {
			return fmt.Errorf(`%q is not one tag: give each tag an entry of its own, and start a path with "/"`, entry)
		}
		return nil
	}
	segments := strings.Split(strings.Trim(text, "/"), "/")
	switch {
	case strings.HasPrefix(text, "~/"), slices.Contains(segments, ".."), isAbsolute(text) && text[0] != '/' && text[0] != '\\':
		return fmt.Errorf(`%q is not a path inside the vault: for other files, use a deny rule such as "Read(~/Taxes/**)"`, entry)
	case slices.Contains(segments, ""), slices.Contains(segments, "."):
		return fmt.Errorf(`%q names no file: write a path from the top of the vault, or "*" for everything`, entry)
	case strings.ContainsFunc(text, unicode.IsControl), hasSeparatorBackslash(text):
		return fmt.Errorf(`%q can match nothing: separate folders with "/", not a backslash`, entry)
	case !doublestar.ValidatePattern(glob(text)):
		return fmt.Errorf(`%q is not a valid pattern: for a literal [ write \\[`, entry)
	}
	return nil
}

// hasSeparatorBackslash reports a backslash before a letter or digit, which needs no escape.
func hasSeparatorBackslash(pattern string) bool {
	escaped := false
	for _, r := range pattern {
		if escaped && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return true
		}
		escaped = r == '\\' && !escaped
	}
	return false
}

// glob turns a gitignore pattern, which has no {a,b}, into one for doublestar.
func glob(pattern string) string {
	if !strings.ContainsAny(pattern, "{}") {
		return pattern
	}
	return strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(pattern)
}

// PathEntry returns the entry that matches one file or folder and nothing else.
// rel is relative to the vault, with forward slashes.
func PathEntry(rel string, isDir bool) string {
	if rel == "." {
		return "*"
	}
	entry := "/" + strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(rel)
	if isDir {
		return entry + "/"
	}
	if rest, ok := strings.CutSuffix(entry, " "); ok {
		return rest + `\ `
	}
	return entry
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

func (s *Store) editVaultFile(vault string, change func(*document) error) error {
	if !filepath.IsAbs(vault) {
		return fmt.Errorf("the vault %q is not an absolute path", vault)
	}
	return edit(s, filepath.Join(vault, VaultFileName), readVaultFile, func(doc *document, _ *VaultFile) error { return change(doc) })
}

func (l List) check() error {
	if l != Private && l != Locked {
		return fmt.Errorf("unknown mark %q: use private or locked", string(l))
	}
	return nil
}

// AddEntries appends patterns or #tags to a list of the vault's file.
func (s *Store) AddEntries(vault string, list List, entries ...string) error {
	errs := []error{list.check()}
	for _, entry := range entries {
		errs = append(errs, CheckEntry(entry))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.editVaultFile(vault, func(doc *document) error {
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
func (s *Store) Mark(vault string, list List, rel string) error {
	info, err := os.Lstat(filepath.Join(vault, rel))
	return s.AddEntries(vault, list, PathEntry(path.Clean(rel), err == nil && info.IsDir()))
}

// Unmark removes the entries that spell out a file or folder. A tag, a pattern or a folder above may still cover it.
func (s *Store) Unmark(vault string, list List, rel string) error {
	if err := list.check(); err != nil {
		return err
	}
	rel = norm.NFC.String(path.Clean(rel))
	return s.editVaultFile(vault, func(doc *document) error {
		doc.remove(func(entry string) bool {
			entry = tidy(entry)
			name, ok := literal(strings.Trim(strings.TrimSuffix(entry, "/**"), "/"))
			return ok && entry[0] != '#' && entry[0] != '!' && norm.NFC.String(name) == rel || rel == "." && entry == "*"
		}, string(list))
		return nil
	})
}
