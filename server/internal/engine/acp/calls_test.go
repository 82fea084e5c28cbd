package acp

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"chaperone/permissions"
	"chaperone/server/internal/engine"
)

func TestTranslate(t *testing.T) {
	shell := func(command, explanation string) string {
		data, _ := json.Marshal(object{"toolCallId": "run_shell_command__1", "title": command, "content": []object{{"content": object{"text": explanation}}}})
		return string(data)
	}
	const here = "[current working directory /v]"
	gemini, cursor := Gemini(nil).profile, Cursor(nil).profile
	for _, test := range []struct {
		profile profile
		// messages are about one call, a line each. want is its tool, input and folder, or "refused".
		messages, want string
	}{
		{gemini, shell("ls", "[in sub] (List it)"), `Bash {"command":"ls"} /v/sub`},
		{gemini, shell("ls", here+" ([in sub])"), `Bash {"command":"ls"} /v`},
		{gemini, shell("ls", "[in a] (b] (c)"), "refused"},
		{gemini, shell("ls", ""), "refused"},
		{gemini, shell("bash -c 'ls'", here), `Bash {"command":"bash -c 'ls'"} /v`},
		{gemini, shell("sh -c 'echo a' 'b'", here), "refused"},
		{cursor, `{"kind": "execute", "rawInput": {"command": "ls"}}` + "\n" + `{"title": "List", "rawInput": null}`, `Bash {"command":"ls"} /v`},
		{cursor, "{\"kind\": \"execute\", \"title\": \"`git push`\"}", `Bash {"command":"git push"} `},
		{cursor, `{"kind": "execute", "title": "Run something"}`, "refused"},
		{cursor, `{"kind": "delete", "locations": [{"path": "/v/a"}]}`, `Patch {"changes":[{"kind":"delete","path":"/v/a"}],"patch":""} /v`},
		{cursor, `{"kind": "fetch", "rawInput": {"url": "https://a.example"}}`, `WebFetch {"url":"https://a.example"} /v`},
		{cursor, `{"kind": "read", "title": "Read"}`, `acp__read {"input":null,"title":"Read"} /v`},
		{cursor, `{}`, `acp__other {"input":null,"title":""} /v`},
	} {
		var call toolCall
		for line := range strings.Lines(test.messages) {
			var update toolCall
			if err := json.Unmarshal([]byte(line), &update); err != nil {
				t.Fatal(err)
			}
			call.merge(update)
		}
		got := "refused"
		if call, err := test.profile.translate(call, "/v"); err == nil {
			got = call.Tool + " " + string(call.Input) + " " + filepath.ToSlash(call.Cwd)
		}
		if got != test.want {
			t.Errorf("%s is read as\n%s, want\n%s", test.messages, got, test.want)
		}
	}
}

func TestALastingOptionIsNeverChosen(t *testing.T) {
	lasting := []sdk.PermissionOption{{Kind: sdk.PermissionOptionKindAllowAlways, OptionId: "a"}, {Kind: sdk.PermissionOptionKindRejectAlways, OptionId: "r"}}
	for _, allow := range []bool{true, false} {
		if outcome := choose(lasting, allow).Outcome; outcome.Cancelled == nil {
			t.Errorf("allow %v chose %+v", allow, outcome.Selected)
		}
	}
}

func TestCursorEditsOnlyWhereTheModeDoes(t *testing.T) {
	for want, turns := range map[string][]engine.Turn{
		"agent": {{Mode: permissions.Standard}, {Mode: permissions.Full}},
		"plan":  {{Mode: permissions.Full, Plan: true}},
		"ask":   {{Mode: permissions.ReadOnly}, {Mode: permissions.ChatOnly}, {}},
	} {
		for _, turn := range turns {
			if got := cursorMode(turn); got != want {
				t.Errorf("%+v runs in the mode %s, want %s", turn, got, want)
			}
		}
	}
	result, plan := cursorExtension("cursor/create_plan", json.RawMessage(`{"plan": "Do it."}`))
	if answer, _ := json.Marshal(result); plan != "Do it." || !strings.Contains(string(answer), `{"outcome":{"outcome":"rejected"`) {
		t.Errorf("a plan is answered with %s, and kept as %q", answer, plan)
	}
}
