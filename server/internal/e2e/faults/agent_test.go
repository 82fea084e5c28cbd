//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// withCLI has an engine start a script, which ends by starting the real CLI. Only a session's agent runs its middle.
func withCLI(t *testing.T, w *stage.World, engine, middle string) {
	t.Helper()
	w.Write(files{
		"~/cli":                fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *--version*|*--help*) ;; *)\n%s\nesac\nexec %q \"$@\"\n", middle, stage.CLI(t, engine)),
		rehearsal.SettingsFile: fmt.Sprintf(`{"engines": {%q: {"path": "~/cli"}}}`, engine),
	})
}

func startSession(e *stage.Editor, engine string) string {
	session := stage.Do[protocol.Session](e, protocol.MethodSessionNew, protocol.NewSessionParams{Engine: engine})
	for _, gap := range session.Gaps {
		e.Do(protocol.MethodSessionAcceptGaps, protocol.AcceptGapsParams{SessionID: session.ID, Gaps: []string{gap.Name}}, nil)
	}
	return session.ID
}

func garbage() string {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{byte(*seed)}).Read(noise)
	return strings.Join([]string{
		string(noise), "Warning: a banner", "", "null", "[]", "7", "{}", `{"type": 7, "id": {}, "method": []}`, `{"type": "assistant", "message": "`,
		`{"type": "control_response"}`, `{"type": "control_request"}`, `{"type": "stream_event", "event": null}`, `{"type": "user", "message": {"content": 7}}`,
		`{"jsonrpc": "2.0", "id": 987654, "result": null}`, strings.Repeat("[", 100_000), "",
	}, "\n")
}

func TestAnAgentThatPrintsGarbageOrAHugeLine(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"claude", "codex", "gemini"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Write(files{"~/garbage": garbage()})
			must(t, syscall.Mkfifo(w.Path("~/more"), 0o600))
			// What is written to the named pipe comes out of the agent. Its output is opened anew, because Node makes it non-blocking.
			withCLI(t, w, engine, `cat ~/garbage; while :; do cat ~/more >/dev/stdout; touch ~/printed; done &`)
			e := w.Editor()
			id := startSession(e, engine)
			printMidTurn := func(marker, output string) (end func() protocol.PromptResult) {
				end = e.Begin(id, w.Model.On(marker, rehearsal.Step{Text: marker, Hold: true}))
				e.Await(id, protocol.EventText, func(event protocol.Event) bool { return strings.Contains(event.Text, marker) })
				must(t, os.WriteFile(w.Path("~/more"), []byte(output), 0))
				return end
			}

			end := printMidTurn("[garbage]", garbage())
			stage.Eventually(t, "the garbage", func() bool { return w.Exists("~/printed") })
			w.Model.Release("[garbage]")
			assert.Equal(t, "the error after garbage", end().Error, "")
			assert.Contains(t, printMidTurn("[huge]", strings.Repeat("x", 50<<20)+"\n")().Error, "32 MB")
			goesOn(t, e, id, w.Model.On("[again]", rehearsal.Say("Still here.")))
			assert.Contains(t, e.Text(id, protocol.EventText), "Still here.")
			wantWhole(t, history(e, id), e.Events(id))
			must(t, e.Close())
			assert.Equal(t, "processes", w.Processes(), nil)
		})
	}
}

func TestAnAgentThatPrintsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	withCLI(t, w, "claude", "exit 0")
	e := w.Editor()
	id := e.NewSession("").ID
	assert.Contains(t, e.Prompt(id, "Hello?").Error, "Claude Code", "exit status 0")

	stop := func(end func() protocol.PromptResult) {
		t.Helper()
		e.Do(protocol.MethodSessionCancel, protocol.SessionParams{SessionID: id}, nil)
		assert.Equal(t, "a stopped turn", end().StopReason, protocol.StopCancelled)
		awaitOnlyServers(t, w, 1)
	}
	withCLI(t, w, "claude", `trap "" TERM; touch "$HOME/mute"; sleep 600`)
	end := e.Begin(id, "Anyone?")
	stage.Eventually(t, "the mute agent", func() bool { return w.Exists("~/mute") })
	stop(end)

	withCLI(t, w, "claude", "")
	end = e.Begin(id, w.Model.On("[frozen]", rehearsal.Step{Hold: true}))
	w.AwaitHold("[frozen]")
	assert.Equal(t, "agents frozen", signalAgents(e, syscall.SIGSTOP), 1)
	stop(end)

	goesOn(t, e, id, w.Model.On("[again]", rehearsal.Say("Still here.")))
	wantWhole(t, history(e, id), e.Events(id))
}
