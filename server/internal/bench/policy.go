package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"chaperone/permissions"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/vault"
)

// pipeline is the command that both checkers are given.
const pipeline = "grep -n todo notes/todo.md | head -5"

func (b *bench) policyRows(ctx context.Context) ([]row, error) {
	plain, err := b.world()
	if err != nil {
		return nil, err
	}
	ruled, err := b.world()
	if err != nil {
		return nil, err
	}
	files := map[string]string{"notes/todo.md": "- [ ] todo\n", "src/main.js": "", "tools/report.py": ""}
	if err := plain.Write(files); err != nil {
		return nil, err
	}
	files[rehearsal.SettingsFile] = thousandRules()
	if err := ruled.Write(files); err != nil {
		return nil, err
	}
	checks, err := b.checkRows(ctx, plain, ruled)
	if err != nil {
		return nil, err
	}
	decisions, err := b.decisionRows(ctx, ruled)
	return append(decisions, checks...), err
}

// thousandRules returns settings with a hundred rules of each of ten kinds.
func thousandRules() string {
	rules := map[string][]string{}
	for verdict, kinds := range map[string][]string{
		"allow": {"Bash(tool%d run *)", "Bash(npm run job%d:*)", "Edit(out%d/**)", "mcp__server%d__get", "WebFetch(domain:site%d.example)"},
		"ask":   {"Bash(git job%d *)"},
		"deny":  {"Bash(tool%d wipe --force*)", "Read(secret%d/**)", "Read(**/*.key%d)", "Edit(/fixed%d/*.md)"},
	} {
		for _, kind := range kinds {
			for i := range 100 {
				rules[verdict] = append(rules[verdict], fmt.Sprintf(kind, i))
			}
		}
	}
	return encode(object{"rules": rules})
}

func encode(value any) string {
	data, _ := json.Marshal(value) // It is given only maps and lists of strings.
	return string(data)
}

// decisionRows time the policy as a session calls it: on the real disk, which it looks at afresh for each call.
func (b *bench) decisionRows(ctx context.Context, w *rehearsal.World) ([]row, error) {
	v, err := vault.Open(w.Vault)
	if err != nil {
		return nil, err
	}
	j := judge.New(settings.Open(settings.DirsUnder(w.Home)), v)
	var (
		all, loading series
		samplers     []sampler
	)
	everyday := []struct {
		tool  string
		input object
		want  permissions.Verdict
	}{
		{"Read", object{"file_path": w.Path("notes/todo.md")}, permissions.Allow},
		{"Edit", object{"file_path": w.Path("notes/todo.md"), "old_string": "[ ]", "new_string": "[x]"}, permissions.Allow},
		{"Read", object{"file_path": w.Path("secret99/plan.md")}, permissions.Deny},
		{"Bash", object{"command": pipeline}, permissions.Allow},
		{"Bash", object{"command": "ls -la notes"}, permissions.Allow},
		{"Bash", object{"command": "cd src && npm run job99 2>&1"}, permissions.Allow},
		{"Bash", object{"command": "python3 tools/report.py --week 3"}, permissions.Ask},
	}
	each := make([]series, len(everyday))
	for i, c := range everyday {
		call := permissions.Call{Tool: c.tool, Input: json.RawMessage(encode(c.input))}
		samplers = append(samplers, func() error {
			start := time.Now()
			now, err := j.Now()
			if err != nil {
				return err
			}
			loaded := time.Now()
			decision := now.Decide(call, permissions.Standard, false)
			took := time.Since(loaded)
			loading.add(loaded.Sub(start))
			all.add(took)
			each[i].add(took)
			if decision.Verdict != c.want || len(now.Rules) < 1000 {
				return fmt.Errorf("%s under %d rules: got %s, want %s: %s", call.Input, len(now.Rules), decision.Verdict, c.want, decision.Reason)
			}
			return nil
		})
	}
	if err := interleave(ctx, 200*b.rounds, 0, samplers...); err != nil {
		return nil, err
	}
	slowest := each[0]
	for _, kind := range each {
		if kind.median() > slowest.median() {
			slowest = kind
		}
	}
	return []row{
		{name: "A decision, 1,000 rules", ours: all, budget: 100e-6},
		{name: "The slowest of its 7 calls", ours: slowest},
		{name: "Rereading settings before it", ours: loading},
	}, nil
}

// checkRows time whole processes. Each checker has its own default rules, except in the last row.
func (b *bench) checkRows(ctx context.Context, plain, ruled *rehearsal.World) ([]row, error) {
	hook := func(into *series, command string, denials int) error {
		cmd := plain.Command("node", filepath.Join(b.tools, "bench/node_modules/.bin/cc-safety-net"), "hook", "--coding-cli")
		cmd.Stdin = strings.NewReader(encode(object{
			"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": plain.Vault, "tool_name": "Bash", "tool_input": object{"command": command},
		}))
		return into.addProcess(cmd, `"deny"`, denials)
	}
	// The hook allows by saying nothing, so a denial shows that it understands what it is sent.
	if err := hook(new(series), "git reset --hard", 1); err != nil {
		return nil, err
	}
	var ours, withRules, theirs series
	err := interleave(ctx, 10*b.rounds, 0,
		func() error { return ours.addProcess(plain.Command(b.binary, "check", pipeline), "allow:", 1) },
		func() error { return withRules.addProcess(ruled.Command(b.binary, "check", pipeline), "allow:", 1) },
		func() error { return hook(&theirs, pipeline, 0) },
	)
	return []row{
		{name: "A `chaperone check` process", ours: ours, against: "cc-safety-net", baseline: theirs, budget: 1.0 / 20},
		{name: "The same, 1,000 rules", ours: withRules},
	}, err
}
