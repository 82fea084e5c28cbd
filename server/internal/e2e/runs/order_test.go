//go:build unix

package runs

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// mostAtOnce returns the most calls that a chat showed as running together, its subagents aside.
func mostAtOnce(events []protocol.Event) (most int) {
	running := map[string]bool{}
	for _, event := range events {
		if event.Type != protocol.EventTool || event.Tool.Name == "Agent" {
			continue
		}
		if delete(running, event.Tool.ID); event.Tool.Status == protocol.ToolRunning {
			running[event.Tool.ID] = true
		}
		most = max(most, len(running))
	}
	return most
}

// awaitCalls waits until the model has asked for so many calls in a chat.
func awaitCalls(e *stage.Editor, chat string, count int) {
	seen := map[string]bool{}
	e.Await(chat, protocol.EventTool, func(event protocol.Event) bool {
		seen[event.Tool.ID] = true
		return len(seen) >= count
	})
}

func TestReadsRunSideBySideUpToTheLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"limits": {"parallelReads": 2}}`})
	var pipes []string
	var reads []step
	for i := range 5 {
		name := fmt.Sprint("pipe", i)
		assert.Equal(t, "making a pipe", syscall.Mkfifo(w.Path(name), 0o600), nil)
		pipes, reads = append(pipes, w.Path(name)), append(reads, bash("cat "+name))
	}
	e := w.Editor()
	chat := e.NewSession("").ID
	wait := e.Begin(chat, w.Model.On("[go]", together(reads...)))

	// A pipe opens for writing only while a command reads it, and that command ends when it is closed.
	var open []*os.File
	for left := len(pipes); left > 0; left-- {
		stage.Eventually(t, "the reads to fill their lanes", func() bool {
			pipes = slices.DeleteFunc(pipes, func(path string) bool {
				pipe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
				if err == nil {
					open = append(open, pipe)
				}
				return err == nil
			})
			return len(open) >= min(left, 2)
		})
		assert.Equal(t, "reads at once", len(open), min(left, 2))
		// The oldest ends last, so the others must pass it.
		open[len(open)-1].Close()
		open = open[:len(open)-1]
	}
	wait()
	w.wantRan("[go]", "yyyyy")
}

// An agent that kept a result back until the calls before it had ended would keep the only lane from them for ever.
func TestALaterReadGivesUpTheOnlyLaneToAnEarlierOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"a.md": "a\n", "b.md": "b\n", "~/outside.md": "o\n", rehearsal.SettingsFile: `{"limits": {"parallelReads": 1}}`})
	e := w.Editor()
	reads := together(w.read("~/outside.md"), w.read("a.md"), bash("cat b.md"), use("mcp__chaperone__grep", input{"pattern": "a"}), w.read("b.md"))
	background := subagent("[in the background]")
	background.Calls[0].Input["run_in_background"] = true
	for marker, prompt := range map[string]string{
		"[main]":              "[main]",
		"[in a subagent]":     w.Model.On("[delegate]", subagent("[in a subagent]")),
		"[in the background]": w.Model.On("[detach]", background),
	} {
		w.Model.On(marker, reads)
		chat := e.NewSession("").ID
		wait := e.Begin(chat, prompt)
		question := e.NextApproval(chat)
		done := map[string]bool{}
		e.Await(chat, protocol.EventTool, func(event protocol.Event) bool {
			if event.Tool.Status == protocol.ToolDone && event.Tool.Name != "Agent" {
				done[event.Tool.ID] = true
			}
			return len(done) == 4
		})
		e.Answer(question.ID, protocol.ChoiceOnce)
		wait()
		w.wantRan(marker, "yyyyy")
	}
}

func TestSideEffectsTakeTurnsAndHoldUpNoOtherChat(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{
		"work":                 "#!/bin/sh\necho start >> trace\nuntil [ -e go ]; do sleep 0.05; done\necho end >> trace\n",
		"old.md":               "old\n",
		"trace":                "",
		rehearsal.SettingsFile: `{"rules": {"allow": ["Bash(./work)"]}}`,
	})
	e := w.Editor()
	chat := e.NewSession("").ID
	w.Model.On("[worker]", bash("./work"))
	w.Model.On("[remover]", bash("rm old.md"))
	wait := e.Begin(chat, w.Model.On("[go]", together(subagent("[worker]"), subagent("[worker]"), subagent("[worker]"), subagent("[remover]"))))
	awaitCalls(e, chat, 8)
	stage.Eventually(t, "the first command", func() bool { return w.Read("trace") != "" })
	// A call that must wait is still asked about, and its approval does not let it jump the queue.
	e.Answer(e.NextApproval(chat).ID, protocol.ChoiceOnce)

	e.Prompt(e.NewSession("").ID, w.Model.On("[other]", w.write("other.md", "x")))
	assert.Equal(t, "meanwhile", []any{w.Exists("other.md"), w.Exists("old.md"), w.Read("trace")}, []any{true, true, "start\n"})
	w.Write(files{"go": ""})
	wait()
	assert.Equal(t, "afterwards", []any{w.Exists("old.md"), w.Read("trace")}, []any{false, "start\nend\nstart\nend\nstart\nend\n"})
}

func TestEachMCPServerHasALimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	d := w.desk()
	e := w.Editor()
	chat := e.NewSession(protocol.ModeFull).ID
	for i, c := range []struct {
		server, limits string
		want           int
	}{
		{"desk", `{}`, 3}, {"far", `{}`, 6}, {"desk", `{"localMcp": 1}`, 1}, {"far", `{"remoteMcp": 2}`, 2}, {"desk", `{"mcpServers": {"desk": 4}}`, 4},
	} {
		w.Write(files{rehearsal.SettingsFile: `{"limits": ` + c.limits + `}`})
		hold := fmt.Sprint("hold", i)
		var calls []step
		for n := range 6 {
			calls = append(calls, use("mcp__"+c.server+"__lookup", input{"hold": hold, "n": n}))
		}
		before := len(e.Events(chat))
		wait := e.Begin(chat, w.Model.On("["+hold+"]", together(calls...)))
		awaitCalls(e, chat, 6*i+6)
		stage.Eventually(t, "the server's calls", func() bool { return len(d.calls()) >= 6*i+c.want })
		assert.Equal(t, c.server+" at once with "+c.limits, []int{len(d.calls()) - 6*i, mostAtOnce(e.Events(chat)[before:])}, []int{c.want, c.want})
		w.Write(files{"~/desk/" + hold: ""})
		wait()
		w.wantRan("["+hold+"]", "yyyyyy")
	}
}
