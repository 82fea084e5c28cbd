package claude

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"chaperone/server/internal/engine"
)

// A call is what is known of one tool call, from its first mention until its result.
type call struct {
	// hostID is the id under which the host knows the call.
	hostID string
	// announced is set when the model asked for it, and hooked when the hook has seen it.
	announced, hooked bool
	// cwd and transcript are told only to the hook.
	cwd, transcript string
	subagent        string
	// judged is set once the host has had its say. If that was yes, allowed is the input that it saw.
	judged  bool
	allowed json.RawMessage
	answer  engine.Answer
	// background is set when it has started a task that outlasts its result, and taskEnded if that ended first after all.
	background, taskEnded bool
}

// track changes the record of a call, making one if need be, and returns it.
func (a *agent) track(id string, change func(*call)) call {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := a.calls[id]
	if c == nil {
		c = &call{hostID: id}
		if a.turn != nil {
			a.calls[id] = c
		}
	}
	change(c)
	return *c
}

func (a *agent) startCall(started engine.Call) {
	a.track(started.ID, func(c *call) { c.announced = true })
	if tool, ok := a.ownTool(started.Tool); ok {
		started.Tool = tool.As
	}
	a.host.Report(engine.ToolStarted{Call: started})
}

func (a *agent) finishCall(id, output string, failed bool) {
	a.mu.Lock()
	c, open := a.calls[id]
	var final call
	if open {
		final = *c
		delete(a.calls, id)
		if failed && a.turn != nil {
			// A model whose calls all fail before they are authorized still spends.
			go a.reportCost(a.turn.ctx)
		}
	}
	a.mu.Unlock()
	if !open {
		return
	}
	output = strings.TrimSuffix(strings.TrimPrefix(output, "<tool_use_error>"), "</tool_use_error>")
	if label, reason, ok := strings.Cut(output, " hook error: "); ok && failed && strings.HasPrefix(label, "PreToolUse:") {
		output = reason
	}
	a.host.Report(engine.ToolFinished{
		ID: final.hostID, Output: output, Failed: failed,
		Blocked: failed && !final.judged && refusedByCLI(output), Background: final.background && !final.taskEnded,
	})
	if !failed && final.hooked && final.allowed == nil {
		a.abort(&engine.Problem{Kind: engine.Crashed, Text: "Claude Code ran a call that Chaperone had not allowed, and was stopped. " +
			"Run `chaperone doctor` to try the gate on this version."})
	}
}

func (a *agent) enterBackground(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c := a.calls[id]; c != nil {
		c.background = true
	}
}

// leaveBackground takes the end of a call's task, which may come before or after the call's result.
func (a *agent) leaveBackground(id string) {
	a.mu.Lock()
	c, open := a.calls[id]
	if open {
		c.taskEnded = true
	}
	a.mu.Unlock()
	if !open {
		a.host.Report(engine.ToolFinished{ID: id})
	}
}

// refusedByCLI tells a withheld tool or a deny rule from other early failures, such as bad input.
func refusedByCLI(output string) bool {
	return strings.HasPrefix(output, "Error: No such tool available") || strings.HasPrefix(output, "Permission to ") ||
		strings.Contains(output, "your permission settings")
}

// finishOpenCalls closes the calls to which a stop or a crash left no result.
func (a *agent) finishOpenCalls() {
	a.mu.Lock()
	open := slices.Sorted(maps.Keys(a.calls))
	a.mu.Unlock()
	for _, id := range open {
		a.finishCall(id, "The turn ended before this call did.", true)
	}
}
