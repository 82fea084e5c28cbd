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
	// maxNameBytes is the longest name that the usual file systems take.
	maxNameBytes = 255
)

// listPatterns match the files of a config folder in which Obsidian lists notes: tabs, recent files, bookmarks and plugin data.
func listPatterns() []string { return []string{"*.json", "plugins/*/*.json"} }

// PrivateLists returns the files, at or beneath an absolute path, of which [View.ListsPrivate] is true.
func (w *View) PrivateLists(within string) (lists []string) {
	// Git's own commands are judged by what they show, so its index counts only when it is read as a file.
	if w.holds(w.Abs(".git"), within) {
		if index := w.Abs(gitIndex); w.holds(within, index) && w.ListsPrivate(index) {
			return []string{index}
		}
		return nil
	}
	rel, inside := w.Rel(within)
	if !w.holds(within, w.root) && (!inside || !strings.HasPrefix(rel, ".")) {
		return nil
	}
	candidates := []string{w.Abs(entriesFile)}
	for _, config := range ConfigFolders(w.root) {
		for _, pattern := range listPatterns() {
			found, _ := fs.Glob(os.DirFS(w.Abs(config)), pattern) // The patterns are well formed.
			for _, rel := range found {
				candidates = append(candidates, w.Abs(config+"/"+rel))
			}
		}
	}
	return slices.DeleteFunc(candidates, func(list string) bool { return !w.holds(within, list) || !w.ListsPrivate(list) })
}

// ListsPrivate reports whether an absolute path is a program's list of notes, and names a private one at this moment.
// A private folder's own name does not count.
func (w *View) ListsPrivate(file string) bool {
	if !strings.EqualFold(filepath.Ext(file), ".json") && !strings.EqualFold(filepath.Base(file), path.Base(gitIndex)) {
		return false
	}
	for _, other := range w.around(filepath.Dir(file)).vaults {
		if other.ListsPrivate(file) {
			return true
		}
	}
	rel, _ := w.Rel(file)
	config, beneath, _ := strings.Cut(rel, "/")
	inConfig := beneath != "" && IsConfigFolder(w.Abs(config))
	switch rel, beneath = w.key(rel), w.key(beneath); {
	case rel == entriesFile, inConfig && beneath == SyncedFileName:
		return slices.ContainsFunc(w.rules.private.written, w.namesFile)
	case rel == gitIndex:
		found := false
		err := w.Tracked(w.root, false, func(entry permissions.Entry) bool { found = entry.Private; return !found })
		return found || err != nil
	}
	if !inConfig || !slices.ContainsFunc(listPatterns(), func(pattern string) bool { matched, _ := path.Match(pattern, beneath); return matched }) {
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

// isPrivateName reports whether text is the path of a private file, or was that of one.
func (w *View) isPrivateName(text string) bool {
	if len(text) > 4*maxNameBytes || path.Ext(text) == "" || strings.ContainsAny(text, "*\x00") || !filepath.IsLocal(text) {
		return false
	}
	file := filepath.Clean(w.Abs(text))
	info, err := os.Lstat(file)
	if disk.Missing(err) {
		if w.at(file).wasPrivate() {
			return true
		}
		file = filepath.Dir(file)
	} else if err != nil || info.IsDir() {
		return false
	}
	return w.Marks(file).Private != ""
}
