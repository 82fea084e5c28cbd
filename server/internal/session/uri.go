package session

import (
	"fmt"
	"path/filepath"
	"strings"

	"go.lsp.dev/uri"
)

// FileURI returns the URI of an absolute path.
func FileURI(path string) string { return string(uri.File(path)) }

// FilePath returns the path of a file URI.
func FilePath(text string) (string, error) {
	parsed, err := uri.Parse(text)
	if err != nil || !strings.HasPrefix(strings.ToLower(text), "file:") {
		return "", fmt.Errorf("%q is not a file URI", shorten(text, 200))
	}
	return filepath.Clean(parsed.FsPath()), nil
}
