package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// An Eraser is an [Engine] that can remove what its CLI keeps of a conversation outside [Spec.StateDir].
type Eraser interface {
	// Erase removes the copies of the conversation whose state is in spec.StateDir, and of no other. Its agent
	// has ended, and only Path, Env and StateDir are set. It goes on after a failure, and the error says what is left.
	Erase(ctx context.Context, spec Spec) error
}

// Matches returns the paths under root that match any of the patterns. The name of root itself is no pattern.
func Matches(root string, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(root), pattern) // The patterns are the callers' own, and well formed.
		for _, name := range names {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	return paths
}

// RemoveAll removes files and folders, as many as it can. It does not follow a link.
func RemoveAll(paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, os.RemoveAll(path))
	}
	return err
}

// Getenv returns the last value of a variable in env.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
