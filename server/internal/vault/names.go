package vault

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"chaperone/permissions"
	"chaperone/server/internal/vault/disk"
)

const (
	entriesFile = ".chaperone.json"
	gitIndex    = ".git/index"
	// maxNamesakes is how many files may share a name before the name alone tells of none of them.
	maxNamesakes = 20
	// maxNameBytes is the longest name that the usual file systems take.
	maxNameBytes = 255
)

// listPatterns match the files in which programs list notes: our own entries, and Obsidian's tabs,
// recent files, bookmarks and plugin data.
func listPatterns() []string {
	return []string{entriesFile, ".obsidian/*.json", ".obsidian/plugins/*/*.json"}
}

// PrivateLists returns the files, at or beneath an absolute path, of which [View.ListsPrivate] is true.
func (w *View) PrivateLists(within string) (lists []string) {
	// Git's own commands are judged by what they show, so its index counts only when it is read as a file.
	if w.holds(w.Abs(".git"), within) {
		if index := w.Abs(gitIndex); w.holds(within, index) && w.ListsPrivate(index) {
			return []string{index}
		}
		return nil
	}
	if !w.holds(within, w.root) && !w.holds(w.Abs(".obsidian"), within) && !w.holds(w.Abs(entriesFile), within) {
		return nil
	}
	for _, pattern := range listPatterns() {
		found, _ := fs.Glob(os.DirFS(w.root), pattern) // The patterns are well formed.
		for _, rel := range found {
			if list := w.Abs(rel); w.holds(within, list) && w.ListsPrivate(list) {
				lists = append(lists, list)
			}
		}
	}
	return lists
}

// ListsPrivate reports whether an absolute path is a program's list of notes, and names a private one at this moment.
// A private folder's own name does not count.
func (w *View) ListsPrivate(file string) bool {
	if !strings.EqualFold(filepath.Ext(file), ".json") && !strings.EqualFold(filepath.Base(file), path.Base(gitIndex)) {
		return false
	}
	rel, _ := w.Rel(file)
	switch rel = w.key(rel); rel {
	case entriesFile:
		return slices.ContainsFunc(w.rules.private.written, w.namesFile)
	case gitIndex:
		found := false
		err := w.Tracked(w.root, false, func(entry permissions.Entry) bool { found = entry.Private; return !found })
		return found || err != nil
	}
	if !slices.ContainsFunc(listPatterns(), func(pattern string) bool { matched, _ := path.Match(pattern, rel); return matched }) {
		return false
	}
	data, _, _ := disk.Read(file, nil, maxNoteBytes) // What cannot be read here cannot be sent either.
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		token, err := decoder.Token()
		if err != nil {
			return false
		}
		text, _ := token.(string)
		for name := range strings.SplitSeq(text, "\n") {
			if w.isPrivateName(name) {
				return true
			}
		}
	}
}

// namesFile reports whether an entry gives away a file's name, as one for a tag, a folder or an ending does not.
func (w *View) namesFile(entry string) bool {
	entry = strings.TrimSpace(entry)
	if strings.HasPrefix(entry, "#") || strings.HasPrefix(entry, "!") || strings.HasSuffix(entry, "/") || strings.HasPrefix(path.Base(entry), "*") {
		return false
	}
	info, err := os.Stat(join(w.root, entry))
	return err != nil || !info.IsDir()
}

// isPrivateName reports whether text is the path of a private file, or of one that was in a private folder.
func (w *View) isPrivateName(text string) bool {
	if len(text) > 4*maxNameBytes || path.Ext(text) == "" || strings.ContainsAny(text, "*\x00") || !filepath.IsLocal(text) {
		return false
	}
	file := filepath.Clean(w.Abs(text))
	info, err := os.Lstat(file)
	if disk.Missing(err) {
		file = filepath.Dir(file)
	} else if err != nil || info.IsDir() {
		return false
	}
	return w.Marks(file).Private != ""
}

// Named returns the files of the vault that a listing names: a folder tree, or the output of a command or a search.
// A line names a file when the file's name ends it, or comes before its first colon. Where the line has
// folders before the name, they must be the file's own.
func (v *Vault) Named(listing string) (files []string) {
	// folders maps each name to the folders written before it.
	folders := map[string][]string{}
	for line := range strings.Lines(listing) {
		before, _, _ := strings.Cut(line, ":")
		for _, text := range slices.Compact([]string{before, line}) {
			folder, name := path.Split(strings.TrimRight(text, "\"'\r\n"))
			if !strings.Contains(name, ".") || len(name) > 2*maxNameBytes {
				continue
			}
			// In "M Work/My plan.md" the name follows the slash, and in "12 May My plan.md" any of the spaces.
			for more := true; more; _, name, more = strings.Cut(name, " ") {
				key := strings.TrimLeft(name, "\"'\t")
				if folders[key] = append(folders[key], path.Base(folder)); folder != "" {
					break
				}
			}
		}
	}
	if len(folders) == 0 {
		return nil
	}
	namesakes := map[string]int{}
	for _, dir := range v.lastView().layout() {
		for _, it := range dir.items() {
			fits := func(folder string) bool { return strings.HasSuffix(folder, ".") || strings.HasSuffix(folder, dir.name) }
			if it.kind != kindDir && slices.ContainsFunc(folders[it.name], fits) {
				files = append(files, join(dir.Path, it.name))
				namesakes[it.name]++
			}
		}
	}
	return slices.DeleteFunc(files, func(file string) bool { return namesakes[filepath.Base(file)] > maxNamesakes })
}

// lastView returns a view under the entries that were last used, for a caller that needs no marks.
func (v *Vault) lastView() *View {
	if r := v.rules.Load(); r != nil {
		return v.View(r.private.written, r.locked.written)
	}
	return v.View(nil, nil)
}
