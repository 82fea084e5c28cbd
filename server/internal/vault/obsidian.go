package vault

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SyncedFileName is the copy of a vault's lists in each of Obsidian's config folders.
const SyncedFileName = "chaperone.json"

// ConfigFolders returns the names of the folders at the top of a vault in which Obsidian keeps its settings.
// The user may give one any name that starts with a dot, and only Obsidian is told which.
func ConfigFolders(root string) (names []string) {
	found, _ := os.ReadDir(root) // What cannot be listed cannot be read either.
	for _, entry := range found {
		if !entry.Type().IsRegular() && IsConfigFolder(filepath.Join(root, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// IsConfigFolder reports whether a folder is one of Obsidian's, by its name or by what it holds.
func IsConfigFolder(dir string) bool {
	name := filepath.Base(dir)
	if !strings.HasPrefix(name, ".") || name == ".git" {
		return false
	}
	signs := []string{"app.json", "appearance.json", "core-plugins.json", SyncedFileName}
	if strings.HasPrefix(strings.ToLower(name), ".obsidian") {
		signs = []string{"."}
	}
	return slices.ContainsFunc(signs, func(sign string) bool {
		_, err := os.Stat(join(dir, sign))
		return err == nil
	})
}
