// These tests are an editor: they drive the built server over stdio, with the real Claude Code and a scripted model.
package editor

import (
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/stage"
)

type (
	files = map[string]string
	input = rehearsal.Input
)

// refused asserts that a request fails with an error that holds the given text.
func refused(t *testing.T, e *stage.Editor, method string, params any, cause string) {
	t.Helper()
	err := e.Call(stage.Context(t), method, params, nil)
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s %.200v: got the error %v, want one about %q", method, params, err, cause)
	}
}

func history(e *stage.Editor, id string) protocol.SessionHistory {
	return stage.Do[protocol.SessionHistory](e, protocol.MethodSessionGet, protocol.GetSessionParams{SessionID: id})
}

func setMode(e *stage.Editor, method, id string, mode protocol.Mode) protocol.Session {
	return stage.Do[protocol.Session](e, method, protocol.ModeParams{SessionID: id, Mode: mode})
}

func write(w *stage.World, name, text string) rehearsal.Step {
	return rehearsal.Use("Write", input{"file_path": w.Path(name), "content": text})
}

func read(w *stage.World, name string) rehearsal.Step {
	return rehearsal.Use("Read", input{"file_path": w.Path(name)})
}

func count(events []protocol.Event, kind string) (n int) {
	for _, event := range events {
		if event.Type == kind {
			n++
		}
	}
	return n
}

// agents returns the command lines of the Claude Code sessions that are running.
func agents(w *stage.World) (commands []string) {
	for _, command := range w.Processes() {
		if strings.Contains(command, "stream-json") {
			commands = append(commands, command)
		}
	}
	return commands
}
