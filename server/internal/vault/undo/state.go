package undo

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/disk"
)

// maxFolderFiles bounds the wait before a call such as "rm -r node_modules".
const maxFolderFiles = 5000

type kind string

const (
	missing kind = ""
	file    kind = "file"
	folder  kind = "folder"
	link    kind = "link"
	// opaque is what cannot be copied, and is known only by its size and time.
	opaque kind = "opaque"
)

// A state is what was at a path at one moment. The zero state is nothing.
type state struct {
	Kind kind        `json:"kind,omitzero"`
	Mode fs.FileMode `json:"mode,omitzero"`
	// Content is the hash of a file's bytes, a link's target, or the size and time of what is opaque.
	Content string `json:"content,omitzero"`
	Size    int64  `json:"size,omitzero"`
	// NoCopy says why the state cannot be brought back.
	NoCopy string `json:"noCopy,omitzero"`
}

func (s state) same(other state) bool {
	return s.Kind == other.Kind && s.Mode == other.Mode && s.Content == other.Content
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A camera takes the states of paths.
type camera struct {
	maxFileBytes int64
	// keep, if set, is given each file's bytes, and may set NoCopy.
	keep func(s *state, data []byte) error
}

// one returns the state of a path, but not of what is beneath it. Only keep can fail.
func (c camera) one(path string) (state, error) {
	info, err := os.Lstat(path)
	switch {
	case disk.Missing(err):
		return state{}, nil
	case err != nil:
		return state{Kind: opaque, NoCopy: "it could not be examined"}, nil //nolint:nilerr // The state records the failure.
	case info.IsDir():
		return state{Kind: folder, Mode: info.Mode().Perm()}, nil
	}
	if target, err := os.Readlink(path); err == nil {
		return state{Kind: link, Content: target}, nil
	}
	if info.Size() > c.maxFileBytes {
		return opaqueState(info, fmt.Sprintf("it is larger than %s", size(c.maxFileBytes))), nil
	}
	data, _, err := disk.Read(path, nil, c.maxFileBytes)
	if err != nil {
		return opaqueState(info, "it could not be read"), nil //nolint:nilerr // The state records the failure.
	}
	s := state{Kind: file, Mode: info.Mode().Perm(), Content: hashOf(data), Size: int64(len(data))}
	if c.keep != nil {
		err = c.keep(&s, data)
	}
	return s, err
}

func opaqueState(info fs.FileInfo, why string) state {
	return state{Kind: opaque, Mode: info.Mode().Perm(), Content: fmt.Sprint(info.Size(), info.ModTime().UnixNano()), NoCopy: why}
}

func size(bytes int64) string {
	if bytes < 1<<20 {
		return fmt.Sprintf("%d bytes", bytes)
	}
	return fmt.Sprintf("%d MB", bytes>>20)
}

// all returns the states of the roots and of all beneath them. What is missing is left out.
func (c camera) all(roots []string) (map[string]state, error) {
	states := map[string]state{}
	for _, root := range roots {
		paths, why := beneath(root)
		if why != "" {
			if info, err := os.Lstat(root); err == nil {
				states[root] = opaqueState(info, why)
			}
			continue
		}
		for _, path := range paths {
			s, err := c.one(path)
			if err != nil {
				return nil, err
			}
			if s.Kind != missing {
				states[path] = s
			}
		}
	}
	return states, nil
}

// beneath lists root and all in it, or says why it cannot.
func beneath(root string) (paths []string, why string) {
	tooMany := fmt.Errorf("the folder holds more than %d files", maxFolderFiles)
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if paths = append(paths, path); len(paths) > maxFolderFiles {
			return tooMany
		}
		if disk.Missing(err) {
			return nil
		}
		return err
	})
	switch {
	case errors.Is(err, tooMany):
		return nil, err.Error()
	case err != nil:
		return nil, "it could not all be read"
	}
	return paths, ""
}

// rootsOf resolves the folders above each path. A link stands for itself, as a delete would take it,
// and for the file behind it, as a write would.
func rootsOf(paths []string) ([]string, error) {
	var roots []string
	for _, path := range paths {
		target, err := vault.Resolve(path)
		if err != nil {
			return nil, err
		}
		dir, name := filepath.Split(path)
		if dir, err = vault.Resolve(dir); err != nil {
			return nil, err
		}
		roots = append(roots, filepath.Join(dir, name))
		if info, err := os.Stat(target); err != nil || !info.IsDir() {
			roots = append(roots, target)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots), nil
}

// Fingerprint returns a string that changes when any of these absolute paths does: its bytes, its mode,
// where its links lead, or what it holds. An approval is void if it differs from when the question was put.
func Fingerprint(paths []string) (string, error) {
	roots, err := rootsOf(paths)
	if err != nil {
		return "", err
	}
	states, err := camera{maxFileBytes: defaultFileBytes}.all(roots)
	text := fmt.Appendf(nil, "%q", roots)
	for _, path := range slices.Sorted(maps.Keys(states)) {
		text = fmt.Appendf(text, "%q %v\n", path, states[path])
	}
	return hashOf(text), err
}
