package session

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// whenWorkEnds runs done once a call that has its result can change no more files: now, or when its command in the
// background ends, and at the latest with the turn.
func (c call) whenWorkEnds(done func()) {
	c.trail.mu.Lock()
	c.trail.afterWork = done
	background := c.trail.background
	c.trail.mu.Unlock()
	if !background && c.detached() == "" {
		c.trail.endWork()
	}
}

// endWork does what waits for the end of a call's work, once.
func (r *trail) endWork() {
	r.mu.Lock()
	done := r.afterWork
	r.afterWork = nil
	r.mu.Unlock()
	if done != nil {
		done()
	}
}

// detached returns a shell call's command if it starts something with "&" and does not wait for it, or else "".
// The agent never hears of the end of that.
func (c call) detached() string {
	if !isShell(c.Call.Call) {
		return ""
	}
	command := textField(decode(c.Input), "command")
	if !strings.Contains(command, "&") {
		return ""
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return "" // A command that cannot be read is uncovered as a whole.
	}
	running := false
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			running = running || node.Background
		case *syntax.CallExpr:
			running = running && (len(node.Args) != 1 || node.Args[0].Lit() != "wait")
		}
		return true
	})
	if !running {
		return ""
	}
	return command
}
