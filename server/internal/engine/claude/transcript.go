package claude

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"sync"

	"github.com/google/uuid"

	"chaperone/server/internal/engine"
)

// A transcript is the CLI's record of a conversation. The CLI deletes old ones, so a copy is kept with the session.
type transcript struct {
	id string
	// resumed is set when the conversation has begun.
	resumed bool
	// projects holds a folder of transcripts for each working folder, and copy is the path of ours.
	projects, copy string

	mu sync.Mutex
	// path is the CLI's file, once it has been seen.
	path string
}

// openTranscript finds the session's conversation, putting it back if the CLI has deleted it, or names a new one.
func openTranscript(spec engine.Spec, configDir string) (*transcript, error) {
	t := &transcript{projects: filepath.Join(configDir, "projects"), copy: filepath.Join(spec.StateDir, "claude.jsonl")}
	idFile := filepath.Join(spec.StateDir, "claude.id")
	id, err := os.ReadFile(idFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if t.id = string(id); uuid.Validate(t.id) == nil {
		if t.locate(); hasPrompt(t.path) {
			t.resumed = true
			return t, nil
		}
		if hasPrompt(t.copy) {
			t.resumed, t.path = true, cmp.Or(t.path, filepath.Join(t.projects, slug(spec.Dir), t.id+".jsonl"))
			return t, copyFile(t.path, t.copy)
		}
	}
	// The CLI neither resumes nor reuses the id of a conversation that never began.
	t.id, t.path = uuid.NewString(), ""
	if err := os.MkdirAll(spec.StateDir, 0o700); err != nil {
		return nil, err
	}
	return t, os.WriteFile(idFile, []byte(t.id), 0o600)
}

// arguments resume by path, which works from any working folder: after Chat only, and after the vault has moved.
func (t *transcript) arguments() []string {
	if t.resumed {
		return []string{"--resume", t.path}
	}
	return []string{"--session-id", t.id}
}

func (t *transcript) locate() {
	folders, _ := os.ReadDir(t.projects)
	for _, folder := range folders {
		path := filepath.Join(t.projects, folder.Name(), t.id+".jsonl")
		if _, err := os.Stat(path); err == nil {
			t.path = path
			return
		}
	}
}

// save brings the copy up to date.
func (t *transcript) save() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.path == "" {
		t.locate()
	}
	if !hasPrompt(t.path) {
		return nil
	}
	return copyFile(t.copy, t.path)
}

func hasPrompt(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	for lines := bufio.NewReader(file); err == nil; {
		var line []byte
		var entry struct{ Type string }
		if line, err = lines.ReadBytes('\n'); json.Unmarshal(line, &entry) == nil && entry.Type == "user" {
			return true
		}
	}
	return false
}

// copyFile replaces to in one step, so that a crash leaves the older version whole.
func copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	draft, err := os.OpenFile(to+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, source)
	if err := errors.Join(err, draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), to)
}

var notAlphanumeric = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^a-zA-Z0-9]`) })

// slug is the CLI's name for a working folder. To one that it has to cut, the CLI also adds a hash.
func slug(dir string) string {
	name := notAlphanumeric().ReplaceAllString(dir, "-")
	return name[:min(len(name), 200)]
}

// taskOutput returns the folder in which the CLI keeps the output of this conversation's background commands.
func (t *transcript) taskOutput(spec engine.Spec) string {
	temp, user := cmp.Or(engine.Getenv(spec.Env, "TMPDIR"), "/tmp"), "claude-"+strconv.Itoa(os.Getuid())
	switch runtime.GOOS {
	case "darwin":
		temp = "/tmp"
	case "windows":
		temp, user = engine.Getenv(spec.Env, "TEMP"), "claude"
	}
	temp = cmp.Or(engine.Getenv(spec.Env, "CLAUDE_CODE_TMPDIR"), temp)
	if resolved, err := filepath.EvalSymlinks(temp); err == nil {
		temp = resolved
	}
	return filepath.Join(temp, user, slug(spec.Dir), t.id, "tasks")
}
