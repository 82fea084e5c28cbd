// Package mask hides private paths from the commands that an agent runs, whose reads the gate cannot know.
//
// A session owns a [Mask], whose wrapper program the agent puts before each command. The wrapper calls
// [Main] in our own binary, which starts the command under bubblewrap on Linux and sandbox-exec on macOS.
//
// A masked path is unreadable and unwritable, and never looks empty or absent: git, rsync and their
// like would record that. So that git still works, a stand-in for it (git.go) has it pass over those paths.
//
// This stops accidents. It does not confine a program that sets out to get around it.
package mask

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"chaperone/server/internal/posix"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/disk"
)

// maxPaths bounds the masks of one command, since bubblewrap's time grows with the square of their number.
const maxPaths = 200

// What a mask's folder holds. Commands can read all of it but the backstage, and can change none of it.
const (
	wrapperName = "run"
	planName    = "plan"
	binName     = "bin"
	// backstageName holds what is mounted over private paths, and so the names of tracked private files.
	backstageName = "backstage"
)

// Options says what a mask covers besides a vault's private paths. All paths are absolute.
type Options struct {
	// Binary is our own program, whose subcommand "mask" passes its arguments to [Main].
	Binary string
	// Hide are folders that look empty, such as Chaperone's data, but for the folders in Except.
	Hide, Except []string
	// ReadOnly are files and folders that commands cannot change, such as Chaperone's settings.
	// The vault's .chaperone.json always is.
	ReadOnly []string
}

// A plan is what the wrapper masks. Its paths have no links in them.
type plan struct {
	// Key is [Coverage.Key].
	Key string
	// Tool is bubblewrap or sandbox-exec.
	Tool           string
	Folders, Files []string
	// Pinned are the folders above what is private by its path. Renaming one would make that public.
	Pinned                 []string
	Hide, Except, ReadOnly []string
}

// A Mask is one session's wrapper. It is safe for concurrent use.
type Mask struct {
	dir, tool string
	options   Options

	mu sync.Mutex
	// placed holds the placeholders that have been made.
	placed map[string]bool
}

// New makes a wrapper in dir, a folder that is the mask's alone, and removes what an earlier one left there.
// The wrapper refuses every command until [Mask.Refresh] has succeeded. Use it only after a [Probe].
func New(dir string, options Options) (*Mask, error) {
	tool, err := findTool()
	if err != nil {
		return nil, err
	}
	if dir, err = vault.Resolve(dir); err != nil {
		return nil, err
	}
	if strings.Contains(dir, " -") || strings.ContainsRune(dir, os.PathListSeparator) {
		// Claude Code takes all after " -" in its shell prefix for arguments, and bin goes on PATH.
		return nil, fmt.Errorf(`commands cannot be masked from %s, as the path holds " -" or ":"`, dir)
	}
	if _, err := os.Stat(filepath.Join(dir, backstageName)); err == nil {
		if err := Remove(dir); err != nil {
			return nil, err
		}
	}
	script := func(name, role string) error {
		text := fmt.Sprintf("#!/bin/sh\nexec %s mask %s %s \"$@\"\n", posix.Quote(options.Binary), role, posix.Quote(dir))
		return disk.Replace(filepath.Join(dir, name), []byte(text), 0o700)
	}
	err = errors.Join(
		os.MkdirAll(filepath.Join(dir, backstageName), 0o700),
		os.MkdirAll(filepath.Join(dir, binName), 0o700),
		seal(filepath.Join(dir, backstageName, sealedName)),
		script(wrapperName, roleShell),
		script(filepath.Join(binName, "git"), roleGit),
	)
	if err != nil {
		return nil, fmt.Errorf("making the wrapper that masks private notes: %w", err)
	}
	return &Mask{dir: dir, tool: tool, options: options, placed: map[string]bool{}}, nil
}

func findTool() (string, error) {
	switch runtime.GOOS {
	case "linux":
		if path, err := exec.LookPath("bwrap"); err == nil {
			return path, nil
		}
		return "", errors.New("bubblewrap is not installed")
	case "darwin":
		return "/usr/bin/sandbox-exec", nil
	}
	return "", fmt.Errorf("there is no way to mask files on %s", runtime.GOOS)
}

// Path returns the wrapper: a program that runs its one argument as a shell command. It never changes.
//
// No mask can be made within Claude Code's own sandbox. For that case "wrapper -- PROGRAM ARGS..." starts the whole
// agent under the mask, on Linux. Its commands then run while the mask is the same, and are refused once
// [Coverage.Key] has changed, until the agent is started again.
func (m *Mask) Path() string { return filepath.Join(m.dir, wrapperName) }

// Refresh masks what is private now, for commands that start from now on.
// After an error the wrapper refuses every command, until Refresh next succeeds.
func (m *Mask) Refresh(ctx context.Context, view *vault.View) (Coverage, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	coverage, err := m.refresh(ctx, view)
	if err != nil {
		return Coverage{}, fmt.Errorf("masking private notes: %w", errors.Join(err, os.RemoveAll(filepath.Join(m.dir, planName))))
	}
	return coverage, nil
}

func (m *Mask) refresh(ctx context.Context, view *vault.View) (Coverage, error) {
	index, err := view.Index(ctx, nil)
	if err != nil {
		return Coverage{}, err
	}
	p := plan{Tool: m.tool}
	p.Folders = index.PrivateFolders[:min(len(index.PrivateFolders), maxPaths)]
	p.Files = index.PrivateFiles[:min(len(index.PrivateFiles), maxPaths-len(p.Folders))]
	coverage := Coverage{
		Folders: len(p.Folders), Files: len(p.Files),
		Unmasked: slices.Concat(index.PrivateFolders[len(p.Folders):], index.PrivateFiles[len(p.Files):]),
	}
	for _, path := range slices.Concat(p.Folders, p.Files) {
		if node, err := view.Find(path); err != nil || node.PathMarks().Private != "" {
			for dir := filepath.Dir(path); strings.HasPrefix(dir, view.Root()+"/"); dir = filepath.Dir(dir) {
				p.Pinned = append(p.Pinned, dir)
			}
		}
	}
	slices.Sort(p.Pinned)
	p.Pinned = slices.Compact(p.Pinned)

	var errs [3]error
	p.Hide, errs[0] = resolveAll(m.options.Hide)
	p.Except, errs[1] = resolveAll(m.options.Except)
	p.ReadOnly, errs[2] = resolveAll(append([]string{view.Abs(".chaperone.json")}, m.options.ReadOnly...))
	if err := errors.Join(errs[:]...); err != nil {
		return Coverage{}, err
	}
	if runtime.GOOS == "darwin" {
		err = disk.Replace(filepath.Join(m.dir, profileName), []byte(p.profile(m.dir)), 0o600)
	} else {
		err = m.placeTracked(p.Folders)
	}
	if err != nil {
		return Coverage{}, err
	}
	p.Key = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", p.Folders, p.Files)))
	coverage.Key = p.Key
	// JSON would alter a name that is not UTF-8, and so leave that file unmasked.
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(p); err != nil {
		return Coverage{}, err
	}
	return coverage, disk.Replace(filepath.Join(m.dir, planName), data.Bytes(), 0o600)
}

func resolveAll(paths []string) ([]string, error) {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if resolved[i], err = vault.Resolve(path); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// Close removes the wrapper, which from then on runs nothing.
func (m *Mask) Close() error { return Remove(m.dir) }

// Remove deletes a mask's folder, which os.RemoveAll cannot: some of the folders in it may not be listed.
func Remove(dir string) error {
	// Whatever this walk misses, RemoveAll reports.
	_ = filepath.WalkDir(filepath.Join(dir, backstageName), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return err
	})
	return os.RemoveAll(dir)
}
