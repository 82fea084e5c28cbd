package vault

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// conflictName matches what sync and merge tools put before the extension of a note's other version.
var conflictName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(.+?)(\.sync-conflict-[^.]*| \([^()]*conflict[^()]*\)|_(BACKUP|BASE|LOCAL|REMOTE)_\d+)(\.[^.]+)$`)
})

// originalsOf returns the names of the files beside it that a file could be a backup of, going by its name.
// Editors and sync tools wrap the whole name, as in Diary.md~, .Diary.md.swp and .syncthing.Diary.md.tmp.
func originalsOf(name string) (originals []string) {
	ending, isBackup := path.Ext(name), false
	switch ending {
	case ".bak", ".backup", ".old", ".orig", ".rej", ".save", ".tmp", ".swp", ".swo":
		isBackup = true // These tell a backup even of a file with no extension, such as .env or Diary.
	case ".example", ".sample", ".template", ".dist":
		return nil // It is written to be shared in the private file's place.
	}
	if strings.Contains(name, "onflict") || strings.Contains(name, "_") && strings.ContainsAny(name, "0123456789") {
		if match := conflictName().FindStringSubmatch(name); match != nil {
			originals = append(originals, match[1]+match[4])
		}
	}
	if before, ok := strings.CutSuffix(name, "~"); ok && before != "" {
		originals = append(originals, before)
	}
	if isBackup {
		originals = append(originals, strings.TrimSuffix(name, ending))
	}
	for _, prefix := range []string{".syncthing.", "~syncthing~", ".~lock.", ".#", "._", "#", "."} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			if name = rest; strings.Contains(name, ".") {
				originals = append(originals, name)
			}
			if isBackup {
				originals = append(originals, strings.TrimSuffix(name, ending))
			}
			break
		}
	}
	if dot := strings.IndexByte(name, '.'); dot > 0 {
		for i := dot + 2; i < len(name); i++ {
			if strings.IndexByte(".~#_", name[i]) >= 0 {
				originals = append(originals, name[:i])
			}
		}
	}
	return originals
}
