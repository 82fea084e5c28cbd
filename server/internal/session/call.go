package session

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/redact"
	"chaperone/server/internal/store"
)

// Who settled a call, as the log names them.
const (
	byPolicy   = "policy"
	byUser     = "user"
	byProposal = "proposal"
	byStanding = "standing"
	byEngine   = "engine"
	byNobody   = "nobody"
)

// A trail is what the user and the log are told of one call, from the model's request to the result.
type trail struct {
	mu       sync.Mutex
	request  engine.Call
	shown    protocol.ToolCall
	entry    protocol.LogEntry
	admitted bool
	// after is set while the call runs, and is told whether it succeeded.
	after func(succeeded bool)
	// background is set when the call's work goes on after its result. afterWork then waits for the end of that.
	background bool
	afterWork  func()
}

// A call is one visit to the gate: an input that no longer changes, and the trail that it shares with earlier looks at it.
type call struct {
	engine.Call
	trail *trail
}

func (t *Turn) trail(request engine.Call) (_ *trail, isNew bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known, ok := t.calls[request.ID]; ok {
		return known, false
	}
	fresh := &trail{request: request, shown: protocol.ToolCall{ID: request.ID, Status: protocol.ToolPending}}
	t.calls[request.ID], t.interrupted = fresh, true
	return fresh, true
}

func (t *Turn) call(request engine.Call) call {
	request.ID = cmp.Or(request.ID, uuid.NewString())
	trail, _ := t.trail(request)
	return call{Call: request, trail: trail}
}

// mention shows a call that has not reached the gate yet.
func (t *Turn) mention(request engine.Call) {
	if trail, isNew := t.trail(request); isNew {
		t.show(call{Call: request, trail: trail}, func(*protocol.ToolCall) {})
	}
}

// show tells clients the new state of a call.
func (t *Turn) show(c call, change func(*protocol.ToolCall)) {
	c.trail.mu.Lock()
	defer c.trail.mu.Unlock()
	c.trail.request = c.Call
	shown := &c.trail.shown
	shown.Name, shown.Input, shown.Subagent = c.Tool, shortInput(c.Input, maxShownBytes), c.Subagent != ""
	shown.Summary = shorten(summarize(c.Call.Call), maxShownBytes)
	change(shown)
	t.session.journal.note(protocol.Event{Type: protocol.EventTool, Tool: new(*shown)})
}

// log adds the call to the decision log, or updates its entry there.
func (t *Turn) log(c call, change func(*protocol.LogEntry)) error {
	s := t.session
	mode, _ := s.inForce()
	c.trail.mu.Lock()
	defer c.trail.mu.Unlock()
	entry := &c.trail.entry
	if entry.ID == 0 {
		// Masking comes before the final cut, which could leave half a credential that no pattern knows.
		masked := permissions.Call{Tool: c.Tool, Input: redact.JSON(shortInput(c.Input, 4*maxShownBytes))}
		*entry = protocol.LogEntry{
			Time: time.Now().UTC(), Vault: s.vault.Root(), SessionID: s.id, Mode: protocol.Mode(mode),
			Tool: c.Tool, Input: shortInput(masked.Input, maxShownBytes), Summary: shorten(summarize(masked), maxShownBytes),
		}
	}
	change(entry)
	return s.manager.Store.SaveDecision(entry)
}

// noteDecision copies the policy's word on a call to its log entry.
func noteDecision(entry *protocol.LogEntry, decision permissions.Decision) {
	entry.Verdict, entry.Reason, entry.Rule = decision.Verdict.String(), shorten(redact.Text(decision.Reason), maxShownBytes), ""
	if rule := decision.Rule; rule != nil {
		entry.Rule = redact.Text(rule.Text)
		if rule.File != "" {
			entry.Rule += fmt.Sprintf(" (%s:%d)", rule.File, rule.Line)
		}
	}
}

// finishCall takes a call's result.
func (t *Turn) finishCall(result engine.ToolFinished) {
	t.mu.Lock()
	trail := t.calls[result.ID]
	t.mu.Unlock()
	if trail == nil {
		return
	}
	trail.mu.Lock()
	c, status := call{Call: trail.request, trail: trail}, trail.shown.Status
	trail.background = result.Background
	trail.mu.Unlock()
	if status != protocol.ToolPending && status != protocol.ToolRunning {
		if c.detached() == "" {
			trail.endWork()
		}
		return
	}
	if result.Blocked && t.refuseBlocked(c, result.Output) {
		return
	}
	trail.settle(!result.Failed)
	t.noteResult(c, result.Output)
	t.show(c, func(shown *protocol.ToolCall) {
		shown.Status, shown.Output = protocol.ToolDone, shorten(result.Output, maxShownBytes)
		if result.Failed {
			shown.Status = protocol.ToolFailed
		}
	})
}

// settle does what waits for the end of a running call, once.
func (r *trail) settle(succeeded bool) {
	r.mu.Lock()
	after := r.after
	r.after = nil
	r.mu.Unlock()
	if after != nil {
		after(succeeded)
	}
}

// closeGate waits for the calls at the gate, which the end of the turn has cancelled, and ends those without a result.
func (t *Turn) closeGate() {
	t.mu.Lock()
	t.open = false
	t.mu.Unlock()
	t.gating.Wait()
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		t.finishCall(engine.ToolFinished{ID: id, Failed: true, Output: "The turn ended before this call did."})
		t.calls[id].endWork()
	}
}

func outcomeOf(succeeded bool) string {
	if succeeded {
		return store.OutcomeSucceeded
	}
	return store.OutcomeFailed
}
