package vault

import (
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"chaperone/server/internal/vault/ignore"
	"chaperone/server/internal/vault/note"
)

var windowsPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z]:[/\\]|\\([\pL\pN]|$)`) })

// CheckEntry says what is wrong with an entry of a private or locked list.
func CheckEntry(entry string) error {
	entry = strings.TrimSpace(entry)
	path := strings.TrimPrefix(entry, "!")
	switch {
	case path == "":
		return errors.New("the entry is empty")
	case strings.HasPrefix(entry, "!#"):
		return fmt.Errorf("%q: a tag cannot be negated", entry)
	case strings.HasPrefix(entry, "#"):
		if _, ok := note.Tag(entry); !ok {
			return fmt.Errorf(`%q is not a tag: give one tag an entry, with no spaces or wildcards, or start a path with "/"`, entry)
		}
	case strings.ContainsAny(entry, "\x00\r\n"):
		return fmt.Errorf("%q holds a line break or a control character", entry)
	case windowsPath().MatchString(path):
		return fmt.Errorf(`%q: write the path from the top of the vault, with "/" between folders`, entry)
	case strings.HasPrefix(path, "~/") || slices.Contains(strings.Split(path, "/"), ".."):
		return fmt.Errorf("%q leaves the vault: write the path from the top of the vault", entry)
	case !doublestar.ValidatePattern(strings.NewReplacer("{", "_", "}", "_").Replace(path)):
		return fmt.Errorf(`%q has a "[" that is not closed: write "\[" for the character itself`, entry)
	}
	return nil
}

// EntryFor returns the entry that matches one file or folder and nothing else. Rel is as [Vault.Rel] returns it.
func EntryFor(rel string, isDir bool) string {
	entry := ignore.Escape(rel)
	// With a slash inside, a pattern is anchored already.
	if !strings.Contains(rel, "/") || strings.ContainsAny(rel[:1], "#!~ ") {
		entry = "/" + entry
	}
	if isDir {
		entry += "/"
	}
	return entry
}

// impliedLabel stands for an entry that nobody wrote. No written one can be the same.
const impliedLabel = "\n"

// rules are the two lists of entries, ready for matching.
type rules struct {
	private, locked entries
	// tags are those of both lists. What is remembered about a note holds for one tagsKey only.
	tags    []string
	tagsKey uint64
}

// entries is one list. Paths are matched without regard to case or Unicode form on every system,
// because the list travels with the vault, and must not hide less on one machine than on another.
type entries struct {
	written []string
	paths   ignore.List
	tags    []string
}

func newRules(private, locked []string) *rules {
	// A note that is private by its path would lose that in the folders where programs put deleted notes and old versions.
	var copies []string
	if slices.ContainsFunc(private, func(entry string) bool { return !strings.HasPrefix(strings.TrimSpace(entry), "#") }) {
		copies = []string{"/.trash/", "/.stversions/", "/.history/", "/.smart-env/"}
	}
	r := &rules{private: newEntries(private, copies...), locked: newEntries(locked)}
	r.tags = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.private.tags, r.locked.tags))))
	key := fnv.New64a()
	fmt.Fprint(key, r.private.tags, r.locked.tags)
	r.tagsKey = key.Sum64()
	return r
}

// newEntries puts the implied patterns first, so that a written "!" can lift one.
func newEntries(written []string, implied ...string) entries {
	e := entries{written: slices.Clone(written)}
	for _, pattern := range implied {
		e.paths.Add(pattern, impliedLabel)
	}
	exceptions := slices.ContainsFunc(written, func(entry string) bool { return strings.HasPrefix(strings.TrimSpace(entry), "!") })
	for _, entry := range written {
		entry = strings.TrimSpace(entry)
		if tag, ok := note.Tag(entry); ok && strings.HasPrefix(entry, "#") {
			e.tags = append(e.tags, tag)
			continue
		}
		pattern := cleanPattern(note.Fold(entry))
		// With no exception to it, all that is in a folder is the folder, which can be masked whole.
		if dir := strings.TrimRight(pattern, "*"); !exceptions && dir != pattern && len(dir) > 1 && strings.HasSuffix(dir, "/") {
			pattern = "/" + strings.TrimPrefix(dir, "/")
		}
		e.paths.Add(pattern, entry)
		// Whoever lists "[draft] plan.md" means that note, not a class of characters.
		if strings.Contains(pattern, "[") && !strings.Contains(pattern, `\`) {
			e.paths.Add(strings.ReplaceAll(pattern, "[", `\[`), entry)
		}
	}
	return e
}

// cleanPattern reads "./a//b" as "/a/b", and the vault's own folder as all that is in it.
func cleanPattern(pattern string) string {
	if rest, ok := strings.CutPrefix(pattern, "!"); ok {
		return "!" + cleanPattern(rest)
	}
	pattern = strings.NewReplacer("//", "/", "/./", "/").Replace(pattern)
	if pattern == "." || strings.HasPrefix(pattern, "./") {
		pattern = "/" + strings.TrimLeft(pattern[1:], "/")
	}
	if pattern == "/" {
		return "*"
	}
	return pattern
}

func (r *rules) hasPaths() bool { return !r.private.paths.Empty() || !r.locked.paths.Empty() }

// tagged returns the first of a note's tags that the list holds.
func (e *entries) tagged(tags []string) string {
	if i := slices.IndexFunc(tags, func(tag string) bool { return slices.Contains(e.tags, tag) }); i >= 0 {
		return tags[i]
	}
	return ""
}
