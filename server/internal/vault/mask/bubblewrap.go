package mask

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/disk"
)

// sealedName is the file, in the backstage, that is mounted over each private file. Nobody may open it.
const sealedName = "sealed"

// keyName is a link that only a masked program finds in the backstage. It holds the key of the plan in force.
const keyName = "key"

// standIn returns the folder that is mounted over a private folder with files in git.
func standIn(dir, folder string) string {
	return filepath.Join(dir, backstageName, fmt.Sprintf("%x", sha256.Sum256([]byte(folder))))
}

// placeTracked gives each tracked file in a private folder a placeholder that cannot be opened, in folders
// that cannot be listed. Git takes a file that it cannot find for deleted, but stops at one that it cannot open.
// Placeholders are never removed, because a command that is still running may have them mounted.
func (m *Mask) placeTracked(folders []string) error {
	for _, folder := range folders {
		tracked, err := vault.TrackedIn(folder)
		if err != nil {
			continue // Git is missing or refuses the repository, and will do the same for the command.
		}
		for _, name := range tracked {
			path := standIn(m.dir, folder) + "/" + name
			if m.placed[path] || !filepath.IsLocal(name) {
				continue
			}
			err := os.MkdirAll(filepath.Dir(path), 0o311)
			if _, statErr := os.Lstat(path); err == nil && statErr != nil {
				err = seal(path)
			}
			// A name that was a file earlier in the session cannot become a folder, and stays sealed as a file.
			if err != nil && !disk.Missing(err) {
				return err
			}
			m.placed[path] = true
		}
	}
	return nil
}

// seal makes a placeholder. Root gives it away, or could open it from a user namespace such as the agent's sandbox.
func seal(path string) error {
	const nobody = 65534
	if err := os.WriteFile(path, nil, 0); err != nil || os.Geteuid() != 0 {
		return err
	}
	_ = os.Lchown(path, nobody, nobody) // A container may have no other user to give it to.
	return nil
}

// bubblewrapOptions masks the plan's paths, and changes as little else as it can.
func (p *plan) bubblewrapOptions(dir, cwd string) []string {
	// Bubblewrap would create a path that has gone since the plan was made, in the real vault.
	existing := func(paths []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			_, err := os.Lstat(path)
			return disk.Missing(err)
		})
	}
	// Without --chdir, a command whose folder is masked would run in the home folder instead.
	options := []string{"--dev-bind", "/", "/", "--chdir", cwd}
	if os.Geteuid() == 0 {
		// Root could otherwise open the placeholders, and take them for empty notes.
		options = append(options, "--cap-drop", "CAP_DAC_OVERRIDE", "--cap-drop", "CAP_DAC_READ_SEARCH")
	}
	for _, path := range existing(p.ReadOnly) {
		options = append(options, "--ro-bind", path, path)
	}
	hidden := existing(p.Hide)
	for _, path := range hidden {
		options = append(options, "--tmpfs", path)
	}
	for _, path := range existing(p.Except) {
		options = append(options, "--bind", path, path)
	}
	backstage := filepath.Join(dir, backstageName)
	options = append(options, "--ro-bind", dir, dir, "--tmpfs", backstage, "--symlink", p.Key, filepath.Join(backstage, keyName))
	for _, path := range hidden {
		options = append(options, "--remount-ro", path)
	}
	// A folder that is a mount point anywhere cannot be renamed. Making it one out of sight
	// leaves files free to be moved in and out of it, which a mount in place would not.
	for i, path := range existing(p.Pinned) {
		pin := filepath.Join(backstage, strconv.Itoa(i))
		options = append(options, "--bind", path, pin, "--tmpfs", pin)
	}
	for _, path := range existing(p.Folders) {
		if _, err := os.Stat(standIn(dir, path)); err == nil {
			options = append(options, "--ro-bind", standIn(dir, path), path)
		} else {
			options = append(options, "--perms", "0000", "--tmpfs", path, "--remount-ro", path)
		}
	}
	for _, path := range existing(p.Files) {
		options = append(options, "--ro-bind", filepath.Join(backstage, sealedName), path)
	}
	return options
}
