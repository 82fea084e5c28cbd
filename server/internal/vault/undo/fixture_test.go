package undo

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chaperone/permissions"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/vaulttest"
)

// A fixture is a vault with one chat's store. The agent's commands are read by the real policy, and run by a real shell.
type fixture struct {
	*testing.T
	root, data string
	limits     Limits
	store      *Store
}

func setUp(t *testing.T, limits Limits) *fixture {
	f := inVault(t, limits, vaulttest.Files{
		"a.md": "alpha\n", "b.md": "beta\n", "n.md": "note\n", "dir/sub/c.md": "gamma\n", "dir/empty/": "", "dir/link": "-> ../a.md", "to-b.md": "-> b.md",
	})
	f.sh("chmod 750 a.md dir/sub; ln b.md hard.md")
	return f
}

func inVault(t *testing.T, limits Limits, files vaulttest.Files) *fixture {
	f := &fixture{T: t, root: vaulttest.New(t, files), data: t.TempDir(), limits: limits}
	f.restart()
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) restart() { f.open("chat") }

func (f *fixture) open(chat string) {
	var err error
	f.store, err = Open(Config{
		Dir: filepath.Join(f.data, "chats", chat), Vault: f.root, Saved: filepath.Join(f.data, "saved"), Limits: f.limits,
		Stores: func() []string { dirs, _ := filepath.Glob(filepath.Join(f.data, "chats", "*")); return dirs },
	})
	f.must(err)
}

func (f *fixture) sh(script string) string { return vaulttest.Shell(f, f.root, script) }

// describe gives the kind, mode and content of all beneath a folder.
func (f *fixture) describe(root string) string {
	var text strings.Builder
	f.must(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // A store has no folder until it needs one.
		}
		info, err := entry.Info()
		content, _ := os.Readlink(path)
		if entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		fmt.Fprintf(&text, "%q %v %q\n", path[len(root):], info.Mode(), content)
		return err
	}))
	return text.String()
}

func (f *fixture) listing() string { return f.describe(f.root) }

func (f *fixture) copies() string {
	return f.sh("cat " + f.data + "/chats/*/copies/* 2>/dev/null | sort")
}

func (f *fixture) effects(command string) permissions.Effects {
	v, err := vault.Open(f.root)
	f.must(err)
	input, err := json.Marshal(map[string]string{"command": command})
	f.must(err)
	policy := permissions.New(permissions.Config{Vault: f.root, Home: filepath.Dir(f.root)})
	return policy.Decide(permissions.Call{Tool: "Bash", Input: input}, permissions.Situation{Mode: permissions.Full, Files: v.View(nil, nil)}).Effects
}

// begin starts a call without running its command, and returns what ends it.
func (f *fixture) begin(turn int, command string) (end func()) {
	call, err := f.store.Begin(turn, f.effects(command).Operations)
	f.must(err)
	return func() { f.must(f.store.End(call)) }
}

// agent runs each command as one call.
func (f *fixture) agent(turn int, commands ...string) {
	for _, command := range commands {
		end := f.begin(turn, command)
		f.sh("{ " + command + "; } 2>/dev/null || true")
		end()
	}
}

func (f *fixture) wantChanges(turn int, want string) {
	f.Helper()
	var rows []string
	for _, c := range f.store.Changes(turn) {
		rows = append(rows, strings.Join(strings.Fields(c.Path+" "+c.Kind+" "+c.From+" "+c.NoUndo), " "))
	}
	if got := strings.ReplaceAll(strings.Join(rows, "; "), f.root+"/", ""); got != want {
		f.Errorf("changes = %s\n       want %s", got, want)
	}
}

// undo wants the outcomes, each as "path outcome detail", to hold some text.
func (f *fixture) undo(turn int, options Options, want string) []Undone {
	f.Helper()
	if options.Path != "" {
		options.Path = filepath.Join(f.root, options.Path)
	}
	results, err := f.store.Undo(turn, options)
	var rows []string
	for _, r := range results {
		rows = append(rows, strings.Join(strings.Fields(r.Path+" "+r.Outcome+" "+r.Detail), " "))
	}
	if got := strings.ReplaceAll(strings.Join(rows, "; "), f.root+"/", ""); err != nil || !strings.Contains(got, want) {
		f.Fatalf("Undo = %s, %v, want %q", got, err, want)
	}
	return results
}

// undoAll wants a whole turn to be undone, and the vault then to be as listed.
func (f *fixture) undoAll(turn int, want string) {
	f.Helper()
	for _, result := range f.undo(turn, Options{}, "") {
		if result.Outcome != Restored {
			f.Errorf("%+v", result)
		}
	}
	f.wantListing(want)
}

func (f *fixture) wantListing(want string) {
	f.Helper()
	if got := f.listing(); got != want {
		f.Errorf("the vault holds:\n%s\nwant:\n%s", got, want)
	}
}

func (f *fixture) want(script, want string) {
	f.Helper()
	if got := strings.Join(strings.Fields(f.sh(script)), " "); got != want {
		f.Errorf("%s gives %q, want %q", script, got, want)
	}
}
