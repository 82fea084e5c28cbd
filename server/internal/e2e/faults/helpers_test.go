//go:build linux

package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

type (
	files = map[string]string
	input = rehearsal.Input
)

const (
	dataDir  = "~/.local/share/chaperone"
	database = dataDir + "/chaperone.db"
)

// markScript needs approval, notes that it ran, and leaves a process behind.
const markScript = `#!/bin/sh
echo "$1" >> "$HOME/ran"
sleep 600 >/dev/null 2>&1 &
`

func newWorld(t *testing.T) *stage.World {
	t.Helper()
	return stage.NewWorld(t, files{"mark": markScript, "~/ran": ""})
}

func mark(name string) rehearsal.Step { return rehearsal.Bash("./mark " + name) }

// ran lists the marks that have been made.
func ran(w *stage.World) []string { return strings.Fields(w.Read("~/ran")) }

func write(w *stage.World, name, text string) rehearsal.Step {
	return rehearsal.Use("Write", input{"file_path": w.Path(name), "content": text})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused wants a request to fail with an error that holds each of the causes.
func refused(t *testing.T, e *stage.Editor, method string, params any, causes ...string) {
	t.Helper()
	if err := e.Call(stage.Context(t), method, params, nil); err == nil {
		t.Errorf("%s succeeded, want an error about %q", method, causes)
	} else {
		assert.Contains(t, err.Error(), causes...)
	}
}

func history(e *stage.Editor, id string) protocol.SessionHistory {
	return stage.Do[protocol.SessionHistory](e, protocol.MethodSessionGet, protocol.GetSessionParams{SessionID: id})
}

func sessions(e *stage.Editor) []protocol.Session {
	return stage.Do[protocol.SessionList](e, protocol.MethodSessionList, nil).Sessions
}

func awaitMessage(t *testing.T, e *stage.Editor, text string) {
	t.Helper()
	_, err := e.AwaitMessage(stage.Context(t), func(m rehearsal.Message) bool {
		return m.Method == "window/showMessage" && strings.Contains(string(m.Params), text)
	})
	must(t, err)
}

// goesOn wants a turn to end well.
func goesOn(t *testing.T, e *stage.Editor, id, prompt string) {
	t.Helper()
	if result := e.Prompt(id, prompt); result.StopReason != protocol.StopDone {
		t.Fatalf("%q ended as %s: %s", prompt, result.StopReason, result.Error)
	}
}

// wantWhole checks an idle session's stored history: it holds every event that was seen, just as it was seen,
// no seq is missing, and each turn and approval ends exactly once.
func wantWhole(t *testing.T, stored protocol.SessionHistory, seen []protocol.Event) {
	t.Helper()
	assert.Equal(t, "the state", stored.Session.State, protocol.StateIdle)
	assert.Equal(t, "open approvals", stored.Approvals, []protocol.Approval{})
	for _, event := range seen {
		if int(event.Seq) > len(stored.Events) {
			t.Fatalf("an event that was seen is lost: %s", assert.JSON(event))
		}
		assert.Equal(t, "a stored event", assert.JSON(stored.Events[event.Seq-1]), assert.JSON(event))
	}
	var begun, ended []string
	for i, event := range stored.Events {
		assert.Equal(t, "a seq", event.Seq, int64(i+1))
		switch event.Type {
		case protocol.EventPrompt:
			begun = append(begun, strconv.Itoa(event.Turn))
		case protocol.EventTurnEnd:
			ended = append(ended, strconv.Itoa(event.Turn))
		case protocol.EventApproval:
			begun = append(begun, event.Approval.ID)
		case protocol.EventApprovalClosed:
			ended = append(ended, event.ApprovalID)
		}
	}
	assert.Equal(t, "the turns and approvals that ended", slices.Sorted(slices.Values(ended)), slices.Sorted(slices.Values(begun)))
}

// awaitOnlyServers waits until nothing runs in the world but that many servers.
func awaitOnlyServers(t *testing.T, w *stage.World, servers int) {
	t.Helper()
	stage.Eventually(t, "the end of every other process", func() bool { return len(w.Processes()) == servers })
}

// signalAgents signals the Claude Code processes that a server has started, and returns how many there were.
func signalAgents(e *stage.Editor, signal syscall.Signal) (count int) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range stats {
		stat, _ := os.ReadFile(file)
		// The state and the parent follow the program's name.
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < 2 || fields[1] != strconv.Itoa(e.PID()) {
			continue
		}
		command, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline"))
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if err == nil && strings.Contains(string(command), "stream-json") && syscall.Kill(pid, signal) == nil {
			count++
		}
	}
	return count
}
