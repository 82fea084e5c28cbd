package session

import (
	"reflect"
	"slices"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/judge"
)

// Remedy says what would let denied calls through in the session's next turn, under the settings as they are now.
func Remedy(s *Session, denials []protocol.Denial) (protocol.Remedy, error) {
	now, err := s.snapshot()
	if err != nil {
		return protocol.Remedy{}, err
	}
	next := nextTurn(s, now)
	unplanned := next
	unplanned.plan = false

	remedy := protocol.Remedy{Rules: []string{}}
	var blocked []permissions.Call
	for _, denial := range denials {
		call := deniedCall(s, denial)
		if !next.blocks(call) {
			remedy.Retry = true
			continue
		}
		blocked = append(blocked, call)
		remedy.EndPlan = remedy.EndPlan || !unplanned.blocks(call)
		grants := next.decide(call).Grants
		if len(grants) > 0 && len(denial.Rules) > 0 {
			// These were made for the whole call in its own folder, and a denial keeps only the start of a long one.
			grants = denial.Rules
		}
		for _, rule := range grants {
			if !slices.Contains(remedy.Rules, rule) {
				remedy.Rules = append(remedy.Rules, rule)
			}
		}
	}
	remedy.Blocked, remedy.Upgrades = len(blocked) > 0, next.upgrades(blocked)
	return remedy, nil
}

// deniedCall returns the call behind a denial, which itself lacks the working folder and the end of a long input.
// After a restart, those are no longer known.
func deniedCall(s *Session, line protocol.Denial) permissions.Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.denied {
		if d.Tool == line.Tool && d.Reason == line.Reason && reflect.DeepEqual(decode(d.Input), decode(line.Input)) {
			return d.call
		}
	}
	return permissions.Call{Tool: line.Tool, Input: line.Input}
}

// A prospect is the terms on which a call would be decided if it were tried again.
type prospect struct {
	now  *judge.Snapshot
	mode permissions.Mode
	plan bool
	// unattended is set when nobody would be there to ask.
	unattended bool
}

// nextTurn counts a change of mode that still waits for the running turn to end.
func nextTurn(s *Session, now *judge.Snapshot) prospect {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.chosen()
	return prospect{now: now, mode: modeOf(next), plan: next.Plan}
}

func (p prospect) decide(call permissions.Call) permissions.Decision {
	return p.now.Decide(call, p.mode, p.plan)
}

// blocks reports whether a call would be refused, rather than run or put to the user.
func (p prospect) blocks(call permissions.Call) bool {
	if call.Tool == toolRequestAccess {
		return p.mode == permissions.ChatOnly
	}
	verdict := p.decide(call).Verdict
	return verdict == permissions.Deny || verdict == permissions.Ask && (p.unattended || !mayAsk(p.now))
}

// upgrades offers Standard out of Chat only and otherwise Full access, if that lifts the block on any of the calls,
// beside each smaller step that lifts as many.
func (p prospect) upgrades(calls []permissions.Call) []protocol.Mode {
	steps := looserThan(p.mode)
	if p.mode == permissions.ChatOnly {
		steps = []permissions.Mode{permissions.Standard}
	}
	offers, most := []protocol.Mode{}, 0
	for _, step := range slices.Backward(steps) {
		looser, lifted := p, 0
		looser.mode = step
		for _, call := range calls {
			if p.blocks(call) && !looser.blocks(call) {
				lifted++
			}
		}
		if lifted > 0 && lifted >= most {
			most, offers = lifted, slices.Insert(offers, 0, protocol.Mode(step))
		}
	}
	return offers
}
