// These tests are a cron job and the person who looks at it the next morning: they run the built binary,
// with the real Claude Code and a scripted model.
package runs

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

type (
	files = map[string]string
	input = rehearsal.Input
	step  = rehearsal.Step
)

var (
	bash = rehearsal.Bash
	use  = rehearsal.Use
	say  = rehearsal.Say
)

// resumed is the marker of a resumed run's prompt.
const resumed = "Carry on with the task"

// A world has chaperone on its PATH.
type world struct {
	*stage.World
	t *testing.T
}

func newWorld(t *testing.T, contents files) world {
	t.Helper()
	w := world{stage.NewWorld(t, contents), t}
	w.onPath(filepath.Dir(stage.Binary(t)))
	w.Setenv("GH_NO_UPDATE_NOTIFIER", "1")
	w.Setenv("DO_NOT_TRACK", "1")
	return w
}

func (w world) onPath(folder string) {
	for _, entry := range w.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			w.Setenv("PATH", folder+string(filepath.ListSeparator)+path)
		}
	}
}

// An ending is what a program left behind.
type ending struct {
	code           int
	stdout, stderr string
}

// start starts a program, and returns the function that waits for it and wants an exit code.
func (w world) start(cmd *exec.Cmd) func(code int) ending {
	w.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	kill := func() { _ = cmd.Process.Kill() }
	stuck := time.AfterFunc(stage.Patience, kill)
	w.t.Cleanup(kill)
	return func(code int) ending {
		w.t.Helper()
		_ = cmd.Wait()
		stuck.Stop()
		end := ending{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
		if end.code != code {
			w.t.Fatalf("%.300q exited %d, want %d\n%s\n%s", cmd.Args[1:], end.code, code, end.stdout, end.stderr)
		}
		return end
	}
}

func (w world) command(args ...string) *exec.Cmd { return w.Command(stage.Binary(w.t), args...) }

// chaperone runs the binary in the vault, and wants an exit code.
func (w world) chaperone(code int, args ...string) ending {
	w.t.Helper()
	return w.start(w.command(args...))(code)
}

func (w world) run(code int, args ...string) protocol.Run {
	w.t.Helper()
	return parse[protocol.Run](w.t, w.chaperone(code, append([]string{"run", "--json"}, args...)...).stdout)
}

func (w world) resume(code int, run protocol.Run, steps ...step) protocol.Run {
	w.t.Helper()
	w.Model.On(resumed, steps...)
	return parse[protocol.Run](w.t, w.chaperone(code, "inbox", "resume", "--json", run.SessionID).stdout)
}

func (w world) inbox() protocol.Inbox {
	w.t.Helper()
	return parse[protocol.Inbox](w.t, w.chaperone(0, "inbox", "--json").stdout)
}

func (w world) log(args ...string) (entries []protocol.LogEntry) {
	w.t.Helper()
	for line := range strings.Lines(w.chaperone(0, append([]string{"log", "--json"}, args...)...).stdout) {
		entries = append(entries, parse[protocol.LogEntry](w.t, line))
	}
	return entries
}

// ran says, for each call of a script, "y" when it succeeded and "n" when it did not.
func (w world) ran(marker string) (outcomes string) {
	for _, result := range w.Model.Results(marker) {
		if result.Failed {
			outcomes += "n"
		} else {
			outcomes += "y"
		}
	}
	return outcomes
}

func (w world) wantRan(marker, want string) {
	w.t.Helper()
	if got := w.ran(marker); got != want {
		w.t.Fatalf("the calls of %s went %s, want %s:\n%s", marker, got, want, assert.JSON(w.Model.Results(marker)))
	}
}

// told returns what the model was told of a script's call.
func (w world) told(marker string, call int) string { return w.Model.Results(marker)[call].Text }

func (w world) write(name, text string) step {
	return use("Write", input{"file_path": w.Path(name), "content": text})
}

func (w world) read(name string) step { return use("Read", input{"file_path": w.Path(name)}) }

// repository makes the vault a git repository with an author, one commit and a bare origin.
func (w world) repository(branch string) {
	w.t.Helper()
	w.Write(files{"~/.gitconfig": "[user]\nname = Sam\nemail = sam@example.com\n"})
	w.Git("init", "-q", "-b", branch)
	w.Git("init", "-q", "--bare", "-b", branch, w.Path("~/origin.git"))
	w.Git("add", "-A")
	w.Git("commit", "-q", "--allow-empty", "-m", "Start")
	w.Git("remote", "add", "origin", w.Path("~/origin.git"))
	w.Git("push", "-q", "origin", branch)
}

// together makes the calls of several steps in one answer.
func together(steps ...step) (all step) {
	for _, one := range steps {
		all.Calls = append(all.Calls, one.Calls...)
	}
	return all
}

func subagent(prompt string) step {
	return use("Agent", input{"description": "Help", "prompt": prompt, "subagent_type": "general-purpose", "run_in_background": false})
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v: %q", err, text)
	}
	return value
}

func each[T, R any](items []T, pick func(T) R) (picked []R) {
	for _, item := range items {
		picked = append(picked, pick(item))
	}
	return picked
}

func summaries(approvals []protocol.Approval) []string {
	return each(approvals, func(a protocol.Approval) string { return a.Summary })
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, one := range unwanted {
		if strings.Contains(text, one) {
			t.Errorf("%q is in %q", one, text)
		}
	}
}

// count returns how many files match a pattern.
func (w world) count(pattern string) int {
	found, _ := filepath.Glob(w.Path(pattern))
	return len(found)
}
