//go:build linux

package mask

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chaperone/server/internal/posix"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/stage"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/vaulttest"
)

const single = "---\nchaperone: private\n---\nSECRET\n"

type fixture struct {
	*testing.T
	vault *vault.Vault
	mask  *Mask
}

func notes() vaulttest.Files {
	return vaulttest.Files{
		"Life/Journal/2024/HIDDEN.md": "SECRET\n", "notes/me [1].md": single, "notes/todo.md": "todo\n", "Life/open.md": "open\n",
		".chaperone.json": "{}", "../data/chats.db": "SECRET", "../data/plans/plan.md": "plan\n", "../config/settings.json": "{}",
	}
}

func setUp(t *testing.T, root string) *fixture {
	t.Helper()
	v, err := vault.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	data := filepath.Join(root, "../data")
	m, err := New(filepath.Join(data, "Sam's mask"), Options{
		Binary: stage.Binary(t), Hide: []string{data}, Except: []string{data + "/plans"}, ReadOnly: []string{filepath.Join(root, "../config")},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := m.Close(); err != nil {
			t.Error(err)
		}
	})
	return &fixture{t, v, m}
}

func (f *fixture) refresh() Coverage {
	f.Helper()
	coverage, err := f.mask.Refresh(f.Context(), f.vault.View([]string{"Life/Journal/"}, nil))
	if err != nil {
		f.Fatal(err)
	}
	return coverage
}

// masked runs a script through the wrapper, and outside runs one as the user would.
func (f *fixture) masked(script string) (string, error) {
	command := exec.Command(f.mask.Path(), script)
	command.Dir, command.Env = f.vault.Root(), append(vaulttest.GitEnv(), "SHELL=/bin/bash", "GORACE=atexit_sleep_ms=0")
	output, err := command.CombinedOutput()
	return string(output), err
}

func (f *fixture) outside(script string) string { return vaulttest.Shell(f, f.vault.Root(), script) }

func TestProbe(t *testing.T) {
	binary := stage.Binary(t)
	if err := Probe(t.Context(), binary); err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]string{
		"shift 3; exec \"$@\"":           "did not hide a test file",
		"echo no namespaces >&2; exit 1": "no namespaces",
	} {
		bin := t.TempDir()
		if err := os.WriteFile(filepath.Join(bin, "bwrap"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", bin+":/usr/bin:/bin")
		if err := Probe(t.Context(), binary); err == nil || !strings.Contains(Unavailable(err), want) {
			t.Errorf("with a bwrap that does %q: %v, want %q", script, err, want)
		}
	}
}

func TestScriptsCannotReadOrHarmPrivatePaths(t *testing.T) {
	f := setUp(t, vaulttest.New(t, notes()))
	f.outside("ln -s Life/Journal link; ln Life/Journal/2024/HIDDEN.md twin; git init -q; git add Life")
	f.refresh()
	output, _ := f.masked(`grep -R --exclude-dir=.git '' . ../data; find . ../data; cat /proc/$PPID/cmdline; cat Life/Journal/2024/H* twin`)
	if strings.Contains(output, "SECRET") || strings.Contains(output, "HIDDEN") || !strings.Contains(output, "todo.md:todo") || !strings.Contains(output, "plan.md:plan") {
		t.Errorf("a script saw:\n%s", output)
	}
	for _, script := range []string{
		"echo x >notes/me*", "echo x >new && mv new notes/me*", "rm -f notes/me*", "chmod 600 notes/me*", "ln notes/me* copy",
		"echo x >Life/Journal/2024/HIDDEN.md", "echo x >Life/Journal/new.md", "chmod 700 Life/Journal", "rm -r Life/Journal", "mv Life/Journal Diary", "mv Life Other",
		"echo x >.chaperone.json", "rm .chaperone.json", "echo x >../config/settings.json", "echo x >../data/new", "rm ../data/Sam*/plan",
	} {
		if output, err := f.masked(script); err == nil {
			t.Errorf("%q succeeded: %s", script, output)
		}
	}
	if got := f.outside("cat Life/Journal/2024/HIDDEN.md notes/me*"); got != "SECRET\n"+single {
		t.Errorf("the private notes now hold %q", got)
	}
	// A hard link, like a rename, works only within one mount.
	if output, err := f.masked("echo x >../data/plans/new && ln Life/open.md ../moved.md && mv notes renamed && echo $'a b' && exit 7"); output != "a b\n" || fmt.Sprint(err) != "exit status 7" {
		t.Errorf("ordinary work gave %q, %v", output, err)
	}
}

func TestWrapperFollowsRefreshAndFailsClosed(t *testing.T) {
	f := setUp(t, vaulttest.New(t, notes()))
	refused := func(when string) {
		t.Helper()
		if output, err := f.masked("echo RAN"); err == nil || strings.Contains(output, "RAN") || !strings.Contains(output, "could not be masked") {
			t.Errorf("%s: %q, %v", when, output, err)
		}
	}
	refused("before the first refresh")
	f.refresh()
	f.outside("cp notes/me* notes/todo.md; cp notes/todo.md gone.md; cp gone.md $(printf 'latin\\351.md'); for f in notes/me*; do echo public >\"$f\"; done")
	f.refresh()
	f.outside("rm gone.md")
	if output, _ := f.masked("cat notes/* *.md; ls"); strings.Contains(output, "SECRET") || !strings.Contains(output, "public") || strings.Contains(output, "gone.md") {
		t.Errorf("after the marks changed, a script saw:\n%s", output)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.mask.Refresh(ctx, f.vault.View(nil, nil)); err == nil {
		t.Fatal("a cancelled refresh succeeded")
	}
	refused("after a failed refresh")
}

func TestAgentStartedUnderTheMask(t *testing.T) {
	f := setUp(t, vaulttest.New(t, notes()))
	first := f.refresh()
	agent := exec.Command(f.mask.Path(), "--", "/bin/sh", "-c", `while read -r command; do "$0" "$command" 2>&1 </dev/null | tr '\n' ' '; echo; done`, f.mask.Path())
	agent.Dir = f.vault.Root()
	input, inErr := agent.StdinPipe()
	output, outErr := agent.StdoutPipe()
	if err := errors.Join(inErr, outErr, agent.Start()); err != nil {
		t.Fatal(err)
	}
	defer agent.Wait() //nolint:errcheck // It ends when its input does.
	defer input.Close()
	answers := bufio.NewScanner(output)
	run := func() string {
		fmt.Fprintln(input, "cat notes/*")
		answers.Scan()
		return answers.Text()
	}
	if got := run(); strings.Contains(got, "SECRET") || !strings.HasSuffix(got, "todo ") {
		t.Errorf("a command saw %q", got)
	}
	f.outside("cp notes/me* notes/todo.md")
	if f.refresh().Key == first.Key {
		t.Error("the key is the same with one more private note")
	}
	if got := run(); strings.Contains(got, "SECRET") || !strings.Contains(got, "has changed") {
		t.Errorf("under a stale mask, a command saw %q", got)
	}
}

func TestCoverage(t *testing.T) {
	f := setUp(t, vaulttest.New(t, notes()))
	if got := f.refresh(); len(got.Unmasked) != 0 || !strings.Contains(got.Notice(), "names of private notes") {
		t.Errorf("coverage = %+v: %s", got, got.Notice())
	}
	f.outside(fmt.Sprintf("for i in $(seq 1001 %d); do cp notes/me* z$i.md; done", 1000+maxPaths))
	if got := f.refresh().Notice(); !strings.Contains(got, "Only 200 of 202") || !strings.Contains(got, "z1199.md") {
		t.Errorf("the notice is %q", got)
	}
	if output, _ := f.masked("grep -rl SECRET . 2>/dev/null | sort"); output != "./z1199.md\n./z1200.md\n" {
		t.Errorf("a script can read %q", output)
	}
}

func TestGitNeverRecordsAMaskedNote(t *testing.T) {
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	// Each script must leave git's record of public notes as the second command says.
	const committed = "git show HEAD:notes/todo.md | grep -q done"
	for script, effect := range map[string]string{
		"git add -A && git commit -m x && git status":     committed,
		"git commit -am x":                                committed,
		"git commit -m x .":                               committed,
		"cd notes && git -C .. add -u && git commit -m x": committed,
		"git stash": "git show stash:notes/todo.md | grep -q done",
		"git stash -u && git stash pop && git diff":            "grep -q done notes/todo.md",
		"git reset --hard && git clean -fd":                    "! grep -q done notes/todo.md",
		"git checkout -- . && git switch -c other":             "! grep -q done notes/todo.md",
		"git mv Life/open.md notes/ && git commit -am x":       "git show HEAD:notes/open.md",
		"git init -q ../new && cd ../new && >a && git add -A":  "git -C ../new ls-files | grep -q a",
		"git ls-files -md | git update-index --remove --stdin": "git show :notes/todo.md | grep -q done",
	} {
		for name, git := range map[string]string{"on PATH": "git", "by its full path": program} {
			t.Run(script+" "+name, func(t *testing.T) {
				t.Parallel()
				f := setUp(t, vaulttest.New(t, notes()))
				f.outside(`git init -q; git add -A; git commit -qm one; echo done >>notes/todo.md
					echo SECRET >>Life/Journal/2024/HIDDEN.md; cp notes/me* UNTRACKED.md; cp notes/me* Life/Journal/UNTRACKED.md`)
				const private = "cat Life/Journal/*.md Life/Journal/2024/* notes/me* UNTRACKED.md; git ls-files -s -t | grep -v -e todo -e open;" +
					"git ls-tree -r HEAD | grep -v -e todo -e open; git log --all -m --format= --name-status --min-parents=1 Life/Journal notes/me* UNTRACKED.md; ls .git | grep -e lock -e chaperone || true"
				before := f.outside(private)
				f.refresh()
				output, err := f.masked("sh -c " + posix.Quote(strings.ReplaceAll(script, "git ", git+" ")))
				if after := f.outside(private); after != before || strings.Contains(output, "SECRET") {
					t.Errorf("before:\n%s\nafter:\n%s\nit printed:\n%s", before, after, output)
				}
				if git == "git" {
					if err != nil || strings.Contains(output, "HIDDEN") || strings.Contains(output, "UNTRACKED") {
						t.Errorf("%v: %s", err, output)
					}
					f.outside(effect + " || exit 1")
				}
			})
		}
	}
}

func TestClaudeCodeRunsThroughTheWrapper(t *testing.T) {
	w := stage.NewWorld(t, map[string]string{"Life/Journal/HIDDEN.md": "SECRET", "notes/me.md": single, "notes/todo.md": "CONTROL\n"})
	f := setUp(t, w.Vault)
	f.outside("git init -q; git config user.name test; git config user.email test@localhost; git add -A; git commit -qm one; echo more >>notes/todo.md")
	f.refresh()
	w.Setenv("CLAUDE_CODE_SHELL_PREFIX", f.mask.Path())
	w.Setenv("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1")
	w.Model.On("[m]", rehearsal.Bash("cd notes"), rehearsal.Bash("cat todo.md me.md ../Life/Journal/*"), rehearsal.Bash("git add -A && git commit -m two"), rehearsal.Say("Done."))
	if output, err := w.Command(stage.CLI(t, "claude"), "-p", "[m]", "--allowedTools", "Bash").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if !w.Model.Saw("CONTROL") || w.Model.Saw("SECRET") || w.Model.Saw("HIDDEN") {
		t.Errorf("the model saw %+v", w.Model.Results("[m]"))
	}
	if got := f.outside("git show --format=%s --name-status; git status --short"); got != "two\n\nM\tnotes/todo.md\n" {
		t.Errorf("git has %q; the model saw %+v", got, w.Model.Results("[m]"))
	}
}

func TestProfile(t *testing.T) {
	p := plan{Folders: []string{"/v/a/Journal"}, Files: []string{`/v/"me"\.md`}, Pinned: []string{"/v/a"}, Hide: []string{"/data"}}
	want := `(version 1)
(allow default)
(deny file-read-data file-read-xattr file-write* (subpath "/data"))
(allow file-read-data file-read-xattr file-write* (subpath "/data/m"))
(deny file-write* (subpath "/data/m"))
(deny file-write-unlink (literal "/v/a"))
(deny file-read-data file-read-xattr file-write* (subpath "/v/a/Journal"))
(deny file-read-data file-read-xattr file-write* (literal "/v/\"me\"\\.md"))
`
	if got := p.profile("/data/m"); got != want {
		t.Errorf("the profile is:\n%s", got)
	}
}
