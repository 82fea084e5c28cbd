package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"chaperone/server/internal/vault"
)

// Rename keeps a file or folder, and all beneath it, as private and locked at its new place as its own entries
// made it at the old one. What is only moved out of a marked folder leaves the mark behind.
// from and to are relative to the vault, with forward slashes.
func (s *Store) Rename(root, from, to string) error {
	if _, err := os.Lstat(filepath.Join(root, VaultFileName)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if !filepath.IsLocal(from) || !filepath.IsLocal(to) {
		return fmt.Errorf("renaming %q to %q: both must be inside the vault", from, to)
	}
	move := move{os.DirFS(root), path.Clean(from), path.Clean(to)}
	return s.editVaultFile(root, func(doc *document) error {
		for _, list := range []string{string(Private), string(Locked)} {
			// From the end, so that an edit moves no entry that is still to come.
			for _, it := range slices.Backward(itemsOf(find(&doc.root, list))) {
				old := stringOf(it.value)
				if entries := move.rewrite(old); !slices.Equal(entries, []string{old}) {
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

// A move is the rename of a file or folder in a vault.
type move struct {
	files    fs.FS
	from, to string
}

// rewrite returns what takes an entry's place after the move.
func (m move) rewrite(entry string) []string {
	pattern, negated := strings.CutPrefix(tidy(entry), "!")
	if pattern[0] == '#' {
		return []string{entry}
	}
	pattern, dirOnly := strings.CutSuffix(pattern, "/")
	floats := !strings.Contains(pattern, "/")
	segments := strings.Split(strings.TrimPrefix(pattern, "/"), "/")
	if floats {
		segments = []string{"**", pattern}
	}
	entries := []string{entry}
	for n := 1; n <= len(segments); n++ {
		head, tail := strings.Join(segments[:n], "/"), segments[n:]
		if segments[n-1] == "**" {
			tail = segments[n-1:]
		}
		// An entry for all that is in a folder is the folder's, and not that of each file in it.
		inherited := n == len(segments) && strings.Trim(segments[n-1], "*") == ""
		if inherited || !matchesLoosely(head, m.from) {
			continue
		}
		moved := vault.EntryFor(m.to, false)
		if len(tail) > 0 {
			moved += "/" + strings.Join(tail, "/")
		}
		if dirOnly {
			moved += "/"
		}
		name, spelt := literal(head)
		if floats && n == 2 {
			name, spelt = literal(pattern)
			spelt = spelt && name == path.Base(m.from) && name != path.Base(m.to) && !m.nameInUse(name)
		} else {
			spelt = spelt && name == m.from
		}
		switch {
		case spelt && negated:
			return []string{"!" + moved}
		case spelt:
			return []string{moved}
		case !negated && !doublestar.MatchUnvalidated(glob(head), m.to) && !slices.Contains(entries, moved):
			entries = append(entries, moved)
		}
	}
	return entries
}

// matchesLoosely ignores case and Unicode form, as some volumes do. At worst that keeps a mark too many.
func matchesLoosely(pattern, name string) bool {
	fold := func(text string) string { return norm.NFC.String(strings.ToLower(text)) }
	return doublestar.MatchUnvalidated(glob(fold(pattern)), fold(name))
}

// nameInUse reports whether anything but the moved file may have a name, and so still needs an entry for it.
func (m move) nameInUse(name string) (inUse bool) {
	_ = fs.WalkDir(m.files, ".", func(rel string, entry fs.DirEntry, err error) error {
		if inUse = err != nil || rel != m.from && strings.EqualFold(norm.NFC.String(entry.Name()), norm.NFC.String(name)); inUse {
			return fs.SkipAll
		}
		if entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		return nil
	})
	return inUse
}
