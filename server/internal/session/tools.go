package session

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"chaperone/permissions"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/search"
)

// chatOnlyTools has the one tool that Chat only adds. A model does not try a tool that it was not given,
// so without this there would be no denial, and no card to offer the upgrade.
func chatOnlyTools() []engine.Tool {
	return []engine.Tool{{
		Name: "request_access", As: toolRequestAccess,
		Description: "Tell the user that their request needs their files or a command. They are offered a way to allow that.",
		Schema:      json.RawMessage(`{"type":"object","required":["reason"],"properties":{"reason":{"type":"string","description":"What you need, and why"}}}`),
	}}
}

func vaultTools() []engine.Tool {
	tools := []engine.Tool{{
		Name: "propose", As: toolPropose,
		Description: "List tool calls for the user to approve later, as a numbered list. Nothing runs. " +
			"Use it when nobody is there to ask, or to have several risky steps approved together. An approved call must be made exactly as proposed.",
		Schema: json.RawMessage(`{"type":"object","required":["calls"],"properties":{"calls":{"type":"array","items":{
			"type":"object","required":["tool","input"],"properties":{
			"tool":{"type":"string","description":"The tool's name. A shell command is Bash, with the input {\"command\": \"...\"}"},
			"input":{"type":"object","description":"The whole input, exactly as it will be sent"},
			"why":{"type":"string"}}}}}}`),
	}}
	for _, tool := range search.Tools() {
		tools = append(tools, engine.Tool(tool))
	}
	return tools
}

// runTool takes a call to one of our own tools through the gate, and runs it.
func (t *Turn) runTool(ctx context.Context, c call) (string, error) {
	if mode, _ := t.session.inForce(); c.Tool == toolRequestAccess && mode == permissions.ChatOnly {
		return t.refuse(c, &refusal{
			by: byPolicy, byMode: true, reason: "Chat only lets the agent use no file and run no command.",
			advice: "The user will be offered a way to allow it when you finish. Say briefly what you would do, and stop.",
		}), nil
	}
	if answer := t.authorize(ctx, c); !answer.Allow {
		return "", errors.New(answer.Message)
	}
	run := t.search
	if c.Tool == toolPropose {
		run = t.proposeAhead
	}
	output, err := run(ctx, c)
	result := engine.ToolFinished{ID: c.ID, Output: output}
	if err != nil {
		result.Failed, result.Output = true, err.Error()
	}
	t.finishCall(result)
	return output, err
}

func (t *Turn) search(ctx context.Context, c call) (string, error) {
	now, err := t.snapshot()
	if err != nil {
		return "", err
	}
	// A file that the call names has been through the gate. One that the search only meets has not.
	named, _ := vault.Resolve(searchPath(now, c))
	hidden := now.HidesName
	if c.Tool == toolGrep {
		hidden = func(path string) bool { return path != named && now.HidesText(path) }
	}
	searcher := search.Searcher{View: now.View, Cwd: c.Cwd, Readable: func(path string) bool { return !hidden(path) }}
	found, err := searcher.Run(ctx, c.Tool, c.Input)
	t.addReads(c.withoutScratch(found.Shown))
	return found.Text, err
}

func searchPath(now *judge.Snapshot, c call) string {
	path := textField(decode(c.Input), "path")
	if c.Cwd != "" && !filepath.IsAbs(path) {
		return c.Cwd + string(filepath.Separator) + path
	}
	return now.View.Abs(path)
}
