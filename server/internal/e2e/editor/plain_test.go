package editor

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// A toast is a window/showMessageRequest that waits for a click.
type toast struct {
	Message string
	Actions []struct{ Title string }
	// click takes a button's title, or nil to dismiss the message.
	click chan any
}

func plainEditor(w *stage.World) (*stage.Editor, func(*testing.T) toast) {
	toasts := make(chan toast, 10)
	e := w.EditorWith(rehearsal.EditorOptions{Plain: true, Reply: func(ctx context.Context, request rehearsal.Message) any {
		shown := toast{click: make(chan any, 1)}
		if json.Unmarshal(request.Params, &shown) != nil || request.Method != "window/showMessageRequest" {
			return nil
		}
		toasts <- shown
		select {
		case title := <-shown.click:
			if title != nil {
				return input{"title": title}
			}
		case <-ctx.Done():
		}
		return nil
	}})
	return e, func(t *testing.T) toast {
		t.Helper()
		select {
		case shown := <-toasts:
			return shown
		case <-stage.Context(t).Done():
			t.Fatal("no message with buttons came")
			return toast{}
		}
	}
}

// command runs a command in the background, and returns what waits for its result as JSON.
func command(t *testing.T, e *stage.Editor, name string, arguments ...any) func() string {
	done := make(chan string, 1)
	go func() {
		var result json.RawMessage
		if err := e.Call(stage.Context(t), "workspace/executeCommand", input{"command": name, "arguments": arguments}, &result); err != nil {
			result = json.RawMessage(err.Error())
		}
		done <- string(result)
	}()
	return func() string { return <-done }
}

func TestAPlainClientIsAskedInAMessageWhoseTextStaysText(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, nil)
	w.Model.On("[m]", rehearsal.Bash("echo '[safe](command:evil)\u202e'\ntouch a"), rehearsal.Say("See [this](command:evil)\nnow"))
	e, next := plainEditor(w)
	wait := command(t, e, "chaperone.ask", "[m]")

	first := next(t)
	assert.Contains(t, first.Message, "[safe] (command:evil)<U+202E>' ⏎ touch a")
	assert.Equal(t, "buttons", assert.JSON(first.Actions), `[{"Title":"Allow once"},{"Title":"Allow for this session"},{"Title":"Always allow"},{"Title":"Deny"}]`)
	first.click <- nil
	command(t, e, "chaperone.showApprovals")()
	again := next(t)
	assert.Equal(t, "ran after a dismissal", w.Exists("a"), false)
	again.click <- "Allow once"
	assert.Contains(t, wait(), `"stopReason":"done"`)
	assert.Equal(t, "ran", w.Exists("a"), true)
	awaitMessage(t, e, "window/showMessage", "See [this] (command:evil) ⏎ now")
	for _, message := range e.Messages() {
		if strings.Contains(string(message.Params), "](") {
			t.Errorf("a link reached the screen: %s", message.Params)
		}
	}
}

func TestAPlainClientChangesModeUpgradesAndStops(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, nil)
	w.Model.On("[edit]", write(w, "new.md", "x"))
	w.Model.On("Try my last request again", write(w, "new.md", "x"))
	e, next := plainEditor(w)
	picked := command(t, e, "chaperone.changeMode")
	next(t).click <- "Read only"
	assert.Contains(t, picked(), `"mode":"read-only"`)

	assert.Contains(t, command(t, e, "chaperone.ask", "[edit]")(), `"upgrades":["standard","full"]`)
	card := next(t)
	assert.Contains(t, card.Message, "Blocked: Write")
	card.click <- "Upgrade to Standard"
	stage.Eventually(t, "the retry to write the file", func() bool { return w.Exists("new.md") })

	assert.Contains(t, command(t, e, "chaperone.newSession")(), `"mode":"`+string(protocol.ModeStandard))
	wait := command(t, e, "chaperone.ask", w.Model.On("[held]", rehearsal.Step{Text: "hm", Hold: true}))
	w.AwaitHold("[held]")
	command(t, e, "chaperone.stop")()
	assert.Contains(t, wait(), `"stopReason":"cancelled"`)
}
