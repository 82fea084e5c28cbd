package runs

import (
	"slices"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
)

func wantLimit(t *testing.T, report protocol.Run, cause, detail string) {
	t.Helper()
	assert.Equal(t, "the end", []string{report.Outcome, report.Cause}, []string{"limit", cause})
	assert.Contains(t, report.Detail, detail)
}

func TestTheTimeLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	wantLimit(t, w.run(5, "--timeout", "3s", "--mode", "full", w.Model.On("[go]", bash("tail -f /dev/null"))), "time", "3s")
	assert.Equal(t, "processes left", w.Processes(), nil)
}

func TestTheLimitOnCalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.Model.On("[go]", w.write("1.md", "x"), together(w.write("2.md", "x"), w.write("3.md", "x")), w.write("4.md", "x"))
	report := w.run(5, "--max-calls", "2", "[go]")
	wantLimit(t, report, "calls", "2 tool calls")
	assert.Equal(t, "the calls", report.ToolCalls, 2)
	assert.Equal(t, "the changes", each(report.Changes, func(c protocol.Change) string { return c.Path }), []string{"1.md", "2.md"})
	w.run(0, "--max-calls", "1", w.Model.On("[exactly]", bash("ls")))
}

func TestTheLimitOnSpendStopsATurnInItsMiddle(t *testing.T) {
	t.Parallel()
	// Many more tokens than this would fill the context, and the CLI would end the script by compacting it.
	dear := func(s step) step { s.OutputTokens = 20_000; return s }
	for name, script := range map[string]func(world){
		"the main agent": func(w world) {
			w.Model.On("[go]", w.write("early.md", "x"), dear(bash("ls")), w.write("late.md", "x"), step{Hold: true})
		},
		"a subagent": func(w world) {
			w.Model.On("[go]", subagent("[help]"), step{Hold: true})
			w.Model.On("[help]", w.write("early.md", "x"), dear(bash("ls")), w.write("late.md", "x"), step{Hold: true})
		},
		"calls that are all denied": func(w world) {
			w.Model.On("[go]", w.write("early.md", "x"), dear(w.write(".chaperone.json", "{}")), w.write("~/.config/chaperone/x", "{}"), step{Hold: true})
		},
		"the last answer": func(w world) { w.Model.On("[go]", w.write("early.md", "x"), dear(say("Done."))) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			script(w)
			report := w.run(5, "--max-cost", "0.05", "[go]")
			wantLimit(t, report, "cost", "$0.05")
			if report.CostUSD <= 0.05 || !w.Exists("early.md") || w.Exists("late.md") {
				t.Errorf("the run did not stop where it overspent: %+v", report)
			}
		})
	}
}

func TestThreeIdenticalDenialsEndARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"a.md": "a\n"})
	again := func(why string) step { return use("Bash", input{"command": "rm a.md", "description": why}) }
	report := w.run(3, w.Model.On("[same]", again("Remove"), bash("ls"), again("Try again"), again("Once more"), w.write("late.md", "x"), step{Hold: true}))
	assert.Equal(t, "the end", []any{report.Cause, len(report.Denials), len(report.Proposals), w.Exists("late.md")}, []any{"repeated-denial", 3, 1, false})

	report = w.run(3, w.Model.On("[different]", w.write("~/out.md", "1"), w.write("~/out.md", "2"), w.write("~/out.md", "3"), w.write("late.md", "x")))
	assert.Equal(t, "the end", []any{report.Cause, len(report.Proposals), w.Exists("late.md")}, []any{"", 3, true})
}

func TestEachSubagentHasItsOwnBudgetOfCalls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"limits": {"subagentCalls": 2}}`})
	ls := bash("ls")
	w.Model.On("[go]", subagent("[greedy]"), subagent("[modest]"), ls, ls, ls)
	w.Model.On("[greedy]", ls, ls, ls)
	w.Model.On("[modest]", ls, ls)
	wantLimit(t, w.run(5, "[go]"), "subagent", "2 tool calls")
	w.wantRan("[greedy]", "yyn")
	w.wantRan("[modest]", "yy")
	w.wantRan("[go]", "yyyyy")
}

func TestASubagentsStepsAreLimitedInAnEditor(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"limits": {"subagentSteps": 2}}`})
	e := w.Editor()
	chat := e.NewSession("")
	w.Model.On("[reports]", bash("ls"), bash("ls"), bash("ls"), bash("ls"), say("This is all that I found."))
	result := e.Prompt(chat.ID, w.Model.On("[first]", subagent("[reports]")))
	// The third answer's call can reach the gate before the CLI has reported that answer.
	if ran := w.ran("[reports]"); ran != "yynn" && ran != "yyyn" {
		t.Errorf("the subagent's calls went %s", ran)
	}
	assert.Contains(t, w.told("[first]", 0), "all that I found")
	assert.Equal(t, "the end", []any{result.StopReason, len(result.Denials) > 0, len(result.Upgrades)}, []any{"done", true, 0})

	w.Model.On("[goes on]", append(slices.Repeat([]step{bash("ls")}, 20), step{Hold: true})...)
	result = e.Prompt(chat.ID, w.Model.On("[second]", subagent("[goes on]")))
	assert.Equal(t, "the stop reason", result.StopReason, protocol.StopError)
	assert.Contains(t, result.Error, "2 steps")
	assert.Equal(t, "the next turn", e.Prompt(chat.ID, w.Model.On("[third]", say("Hello."))).StopReason, protocol.StopDone)
}
