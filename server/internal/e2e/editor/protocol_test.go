package editor

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

func TestBadInputGetsAClearErrorAndTheServerLivesOn(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"~/elsewhere/a.md": ""})
	e := w.Editor()
	s := e.NewSession(protocol.ModeReadOnly)
	for _, c := range []struct{ method, params, cause string }{
		{"chaperone/nothing", `{}`, "unknown method"},
		{protocol.MethodSessionNew, `{"mode": "root"}`, "unknown mode"},
		{protocol.MethodSessionNew, `{"mode": ""}`, "unknown mode"},
		{protocol.MethodSessionNew, `{"Mode": "Full"}`, "unknown mode"},
		{protocol.MethodSessionNew, `{"mode": 3}`, "bad params"},
		{protocol.MethodSessionNew, `{"engine": "hal"}`, "unknown engine"},
		{protocol.MethodSessionNew, `{"vault": "` + rehearsal.URI(w.Path("~/missing")) + `"}`, "missing"},
		{protocol.MethodSessionNew, `{"vault": "` + rehearsal.URI(w.Path("~/elsewhere")) + `"}`, "workspace folders"},
		{protocol.MethodSessionNew, `{"vault": "https://example.com/"}`, "not a file URI"},
		{protocol.MethodSessionGet, `null`, "sessionId is missing"},
		{protocol.MethodSessionGet, `{"sessionId": "../x"}`, "unknown session"},
		{protocol.MethodSessionSetMode, `{"sessionId": "ID"}`, "unknown mode"},
		{protocol.MethodSessionUpgrade, `{"sessionId": "ID", "mode": "bypass"}`, "unknown mode"},
		{protocol.MethodSessionPrompt, `{"sessionId": "ID", "text": " "}`, "empty"},
		{protocol.MethodSessionPrompt, `{"sessionId": "ID", "text": "x", "attachments": [{"uri": "data:,x"}]}`, "base64"},
		{protocol.MethodSessionPrompt, `{"sessionId": "ID", "text": "x", "attachments": [{"uri": "` + rehearsal.URI(w.Path("gone.md")) + `"}]}`, "gone.md"},
		{protocol.MethodSessionRetry, `{"sessionId": "ID"}`, "no request"},
		{protocol.MethodSessionUndo, `{"sessionId": "ID", "turn": 7}`, "turn 7"},
		{protocol.MethodApprovalAnswer, `{"approvalId": "x", "choice": "once"}`, "unknown approval"},
		{protocol.MethodSettingsSetDefaultMode, `{}`, "unknown mode"},
		{protocol.MethodSettingsSetDefaultMode, `{"mode": "full", "vault": ""}`, "vault is empty"},
		{protocol.MethodSettingsUpdate, `{"prompts": "always"}`, "prompts must be"},
		{protocol.MethodRulesAdd, `{"rule": "Bash", "scope": "global"}`, "unknown verdict"},
		{protocol.MethodRulesAdd, `{"rule": "Bash", "verdict": "allow"}`, "scope"},
		{protocol.MethodRulesAdd, `{"rule": "Bash(", "verdict": "deny", "scope": "vault"}`, "Bash("},
		{protocol.MethodLog, `{"verdict": "maybe"}`, "unknown verdict"},
		{"workspace/executeCommand", `{"command": "x"}`, "unknown command"},
		{"initialize", `{"capabilities": {}}`, "already"},
	} {
		params := json.RawMessage(strings.Replace(c.params, `"ID"`, assert.JSON(s.ID), 1))
		err := e.Call(stage.Context(t), c.method, params, nil)
		if coded, ok := errors.AsType[*jsonrpc2.Error](err); !ok || coded.Code >= 0 || !strings.Contains(coded.Message, c.cause) {
			t.Errorf("%s %s: got %v, want a coded error about %q", c.method, c.params, err, c.cause)
		}
		if err := e.Notify(stage.Context(t), "$/cancelRequest", params); err != nil {
			t.Fatal(err)
		}
	}
	after := history(e, s.ID)
	assert.Equal(t, "afterwards", []any{after.Session.Mode, after.Session.Override, count(after.Events, protocol.EventPrompt), w.Exists(rehearsal.SettingsFile)},
		[]any{protocol.ModeReadOnly, protocol.Mode(""), 0, false})
}

func TestEveryRequestOfTheProtocolHasAHandler(t *testing.T) {
	t.Parallel()
	e := stage.NewWorld(t, nil).Editor()
	for _, method := range protocol.Methods() {
		if method.Notification {
			continue
		}
		err := e.Call(stage.Context(t), method.Name, nil, nil)
		if coded, ok := errors.AsType[*jsonrpc2.Error](err); err != nil && (!ok || coded.Code == jsonrpc2.MethodNotFound || coded.Code == jsonrpc2.InternalError) {
			t.Errorf("%s: %v", method.Name, err)
		}
	}
	status := stage.Do[protocol.Status](e, protocol.MethodStatus, nil)
	assert.Equal(t, "status", []string{status.Engines[0].Name, status.Engines[0].Version, status.Engines[0].Problem}, []string{"claude", "2.1.358", ""})
}

func awaitMessage(t *testing.T, e *stage.Editor, method, text string) string {
	t.Helper()
	message, err := e.AwaitMessage(stage.Context(t), func(m rehearsal.Message) bool { return m.Method == method && strings.Contains(string(m.Params), text) })
	if err != nil {
		t.Fatalf("no %s with %q: %v", method, text, err)
	}
	return string(message.Params)
}

func TestASettingsFileGetsDiagnosticsAtTheRightPlace(t *testing.T) {
	t.Parallel()
	const text = "{ // 🌱\n  \"private\": [\"Jornal/\"],\n  /* é🌱 */ \"rules\": {\"deny\": [\"Grep(notes)\"]}\n}\n"
	w := stage.NewWorld(t, files{".chaperone.json": `{"private": ["Jornal/"]}`})
	e := w.Editor()
	document := input{"uri": rehearsal.URI(w.Path(".chaperone.json")), "version": 1, "languageId": "jsonc", "text": w.Read(".chaperone.json")}
	notify := func(method string, params input) {
		if err := e.Notify(stage.Context(t), method, params); err != nil {
			t.Fatal(err)
		}
	}
	notify("textDocument/didOpen", input{"textDocument": document})
	awaitMessage(t, e, "textDocument/publishDiagnostics", "Jornal/")
	notify("textDocument/didChange", input{"textDocument": document, "contentChanges": []input{{"text": text}}})
	assert.Contains(t, awaitMessage(t, e, "textDocument/publishDiagnostics", "Grep(notes)"), `"start":{"line":2,"character":31}`)
}

func TestANoteSaysThatItIsMarkedAndOffersToMarkIt(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a b.md": "text", "pin.md": "---\nchaperone-context: always\n---\n"})
	e := w.Editor()
	at := func(name string) input {
		start := input{"line": 0, "character": 0}
		return input{
			"textDocument": input{"uri": rehearsal.URI(w.Path(name))}, "position": start,
			"range": input{"start": start, "end": start}, "context": input{"diagnostics": []input{}},
		}
	}
	assert.Contains(t, assert.JSON(stage.Do[any](e, "textDocument/codeLens", at("pin.md"))), "Pinned")
	assert.Equal(t, "lenses of a plain note", assert.JSON(stage.Do[any](e, "textDocument/codeLens", at("a b.md"))), "[]")

	actions := stage.Do[[]input](e, "textDocument/codeAction", at("a b.md"))
	assert.Equal(t, "actions", len(actions), 2)
	e.Do("workspace/executeCommand", actions[0]["command"], nil)
	assert.Contains(t, assert.JSON(stage.Do[any](e, "textDocument/hover", at("a b.md"))), "Private", ".chaperone.json")
	assert.Equal(t, "mentions", stage.Do[protocol.Mentions](e, protocol.MethodVaultMentions, protocol.MentionsParams{Query: "a b"}).Files, []protocol.Link{})
}
