// Package posix writes text for a POSIX shell.
package posix

import "strings"

// Quote returns text as one word in which the shell expands nothing.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
