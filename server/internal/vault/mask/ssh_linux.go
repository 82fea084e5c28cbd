package mask

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownSSHSettings keeps ssh, and so git push, working in a user namespace. There root's files seem to be nobody's,
// and ssh refuses to start with such settings. So each is covered by a copy of the user's own, made in scratch.
// Where that fails, ssh says what is wrong, and no other command is held up.
func ownSSHSettings(scratch string) {
	if os.Geteuid() == 0 {
		return
	}
	home := os.Getenv("HOME")
	seen := map[string]bool{}
	var visit func(path, base string)
	visit = func(path, base string) {
		if seen[path] {
			return
		}
		seen[path] = true
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return
		}
		// The copy has the same mode, so ssh still refuses what others may write.
		copied := filepath.Join(scratch, "ssh"+strconv.Itoa(len(seen)))
		if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() && os.WriteFile(copied, text, 0o600) == nil &&
			os.Chmod(copied, info.Mode().Perm()) == nil && unix.Mount(copied, path, "", unix.MS_BIND, "") == nil {
			_ = remountReadOnly(path)
		}
		for _, pattern := range sshIncludes(string(text)) {
			if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
				pattern = filepath.Join(home, rest)
			} else if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(base, pattern)
			}
			matches, _ := filepath.Glob(pattern) // Ssh finds nothing for a bad pattern either.
			for _, match := range matches {
				visit(match, base)
			}
		}
	}
	visit(filepath.Join(home, ".ssh", "config"), filepath.Join(home, ".ssh"))
	visit("/etc/ssh/ssh_config", "/etc/ssh")
}

// sshIncludes returns the patterns of a file's Include lines.
func sshIncludes(text string) (patterns []string) {
	for _, match := range regexp.MustCompile(`(?im)^[ \t]*include[ \t=]+(.*)`).FindAllStringSubmatch(text, -1) {
		patterns = append(patterns, strings.Fields(strings.ReplaceAll(match[1], `"`, ""))...)
	}
	return patterns
}
