package mask

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"chaperone/server/internal/vault/disk"
	"chaperone/server/internal/vault/history"
)

// These are in the backstage, and are mounted over private paths on Linux. Nobody may open them.
const (
	sealedFile   = "file"
	sealedFolder = "folder"
)

func makeSeals(dir string) error {
	backstage := filepath.Join(dir, backstageName)
	return errors.Join(os.MkdirAll(backstage, 0o700), seal(filepath.Join(backstage, sealedFile)), os.Mkdir(filepath.Join(backstage, sealedFolder), 0))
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

// standIn returns the folder that is mounted over a private folder with files in git.
func standIn(dir, folder string) string {
	return filepath.Join(dir, backstageName, fmt.Sprintf("%x", sha256.Sum256([]byte(folder))))
}

// standIns gives each tracked file in a private folder a placeholder that cannot be opened, in folders that cannot be
// listed. A git that is not ours takes a file that it cannot find for deleted, but stops at one that it cannot open.
// Placeholders are never removed, because a command that is still running may have them mounted.
type standIns struct {
	// stamps holds, for each private folder, the stamp that git's index had when its placeholders were made.
	stamps map[string]uint64
	placed map[string]bool
}

func (s *standIns) place(dir string, folders []string) error {
	if s.placed == nil {
		s.stamps, s.placed = map[string]uint64{}, map[string]bool{}
	}
	repos, now := map[string]*history.Repo{}, time.Now()
	for _, folder := range folders {
		top := history.Above(folder)
		if top == "" {
			continue
		}
		// A linked worktree has its index elsewhere, and is asked each time.
		var stamp uint64
		if info, err := disk.Lstat(filepath.Join(top, ".git", "index")); err == nil {
			stamp = info.Stamp(now)
		}
		if stamp != 0 && stamp == s.stamps[folder] {
			continue
		}
		if repos[top] == nil {
			repos[top] = history.Open("git", top)
		}
		// Where git is missing or refuses the repository, it will do the same for the command.
		tracked, _ := repos[top].Index()
		prefix := repos[top].Rel(folder) + "/"
		for name := range tracked {
			if name, ok := strings.CutPrefix(name, prefix); ok && filepath.IsLocal(name) {
				if err := s.placeOne(filepath.Join(standIn(dir, folder), name)); err != nil {
					return err
				}
			}
		}
		s.stamps[folder] = stamp
	}
	return nil
}

func (s *standIns) placeOne(path string) error {
	if s.placed[path] {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(path), 0o311)
	if _, statErr := os.Lstat(path); err == nil && statErr != nil {
		err = seal(path)
	}
	// A name that was a file earlier in the session cannot become a folder, and stays sealed as a file.
	if err != nil && !disk.Missing(err) {
		return err
	}
	s.placed[path] = true
	return nil
}
