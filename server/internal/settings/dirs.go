package settings

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"github.com/adrg/xdg"
)

// Dirs are the absolute folders that hold settings and data. None needs to exist.
type Dirs struct {
	Home string
	// Config holds settings.json, Data holds chats and the log, and Cache holds what can be made again.
	// All are for the user's eyes only: create them with mode 0700, and files in them with 0600.
	Config, Data, Cache string
	// ClaudeUser and ClaudeManaged hold the user's and an administrator's Claude Code settings.
	// An empty one is not read.
	ClaudeUser, ClaudeManaged string
}

// UserDirs returns the folders that this process's environment names.
func UserDirs() Dirs {
	dirs := Dirs{
		Home:          xdg.Home,
		Config:        filepath.Join(xdg.ConfigHome, "chaperone"),
		Data:          filepath.Join(xdg.DataHome, "chaperone"),
		Cache:         filepath.Join(xdg.CacheHome, "chaperone"),
		ClaudeUser:    cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(xdg.Home, ".claude")),
		ClaudeManaged: "/etc/claude-code",
	}
	switch runtime.GOOS {
	case "darwin":
		dirs.ClaudeManaged = "/Library/Application Support/ClaudeCode"
	case "windows":
		dirs.ClaudeManaged = `C:\Program Files\ClaudeCode`
	}
	return dirs
}

// DirsUnder returns the usual Linux layout beneath home, with no administrator's settings.
// It is for a scratch home, which must not see this machine's files.
func DirsUnder(home string) Dirs {
	return Dirs{
		Home:       home,
		Config:     filepath.Join(home, ".config", "chaperone"),
		Data:       filepath.Join(home, ".local", "share", "chaperone"),
		Cache:      filepath.Join(home, ".cache", "chaperone"),
		ClaudeUser: filepath.Join(home, ".claude"),
	}
}

// File is the path of settings.json.
func (d Dirs) File() string { return filepath.Join(d.Config, "settings.json") }
