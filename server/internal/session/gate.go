package session

import (
	"context"
	"errors"
	"slices"
	"strings"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/store"
)

// A ruling is the policy's decision on a call, with the settings under which it was made.
type ruling struct {
	permissions.Decision
	now *judge.Snapshot
	// stale is closed when a rule or grant has changed since.
	stale <-chan struct{}
}

// A consent says on whose word a call may run.
type consent struct {
	by     string
	choice protocol.Choice
	// fingerprint is the state of the files that the user was shown. It is empty when they saw none.
	fingerprint string
	// answers go back with a question.
	answers map[string]string
	// proposal is the approved proposal that the call uses up.
	proposal *store.Approval
	// standing is the use of a standing approval that the call counts as.
	standing *standingUse
}

// snapshot returns the settings, rules and grants in force for this turn, as they are at this moment.
func (t *Turn) snapshot(more ...permissions.Rule) (*judge.Snapshot, error) {
	if run := t.prompt.Unattended; run != nil {
		more = slices.Concat(run.Rules, more)
	}
	return t.session.snapshot(more...)
}

func (s *Session) snapshot(more ...permissions.Rule) (*judge.Snapshot, error) {
	now, err := s.vault.Judge.Now(append(s.Grants(), more...)...)
	if err == nil && !s.mask.expected() {
		now = now.Unmasked()
	}
	return now, err
}

// rule puts a call to the turn's limits and to the policy.
func (t *Turn) rule(c call) (ruling, *refusal) {
	if refusal := t.admit(c); refusal != nil {
		return ruling{}, refusal
	}
	stale := t.session.manager.rulesChanged.next()
	now, err := t.snapshot()
	if err != nil {
		return ruling{}, failure(err)
	}
	mode, plan := t.session.inForce()
	r := ruling{Decision: now.Decide(c.Call.Call, mode, plan), now: now, stale: stale}
	if r.Verdict == permissions.Ask {
		r.Reason = strings.TrimSpace(r.Reason + " " + t.session.mask.uncovered(t.ctx, c, r))
	}
	if r.Verdict == permissions.Deny {
		return r, &refusal{decision: r.Decision, by: byPolicy, reason: r.Reason, advice: r.Instead, byMode: true}
	}
	return r, nil
}

// authorize takes a call through the gate. Every way out of it but the last denies the call.
func (t *Turn) authorize(ctx context.Context, c call) engine.Answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	c.trail.settle(true) // An agent that asks twice about one call must not queue behind itself.

	for {
		consent, refusal := t.attempt(ctx, c)
		switch {
		case refusal == askAgain:
		case refusal != nil:
			return engine.Answer{Message: t.refuse(c, refusal)}
		default:
			return engine.Answer{Allow: true, Answers: consent.answers}
		}
	}
}

// askAgain is the result of an attempt during which the rules changed, or its approval was used up.
var askAgain = new(refusal)

func (t *Turn) attempt(ctx context.Context, c call) (consent, *refusal) {
	first, refusal := t.rule(c)
	if refusal != nil {
		return consent{}, refusal
	}
	given, refusal := t.seekConsent(ctx, c, first)
	if refusal != nil {
		return consent{}, refusal
	}
	queued := false
	leave, err := t.lanes.enter(ctx, c.Call, first.Effects, first.now.Settings.Global.Limits, func() {
		queued = true
		t.show(c, func(shown *protocol.ToolCall) { shown.Reason = "It waits for other calls to end." })
	})
	if err != nil {
		return consent{}, withdrawn(first.Decision)
	}
	last := first
	if queued || given.by != byPolicy {
		last, refusal = t.ruleAgain(c, first, given)
	}
	if refusal == nil && given.standing != nil && (queued || last.now.Settings != first.now.Settings) {
		// Its conditions must hold when the call runs, and an edit or the calls before it may have changed them.
		if given.standing, refusal = t.tryStanding(ctx, c, last); given.standing == nil && refusal == nil {
			refusal = askAgain
		}
	}
	if refusal == nil {
		refusal = t.start(ctx, c, first.Decision, last, given, leave)
	}
	if refusal != nil {
		leave()
	}
	return given, refusal
}

// ruleAgain checks, after a wait, that the call is still what was allowed. A new deny rule or a revocation holds at once.
func (t *Turn) ruleAgain(c call, first ruling, given consent) (ruling, *refusal) {
	last, refusal := t.rule(c)
	switch {
	case refusal != nil:
		return last, refusal
	case last.Verdict == permissions.Ask && first.Verdict == permissions.Allow:
		return last, askAgain
	case given.by != byPolicy && !samePaths(first.Effects, last.Effects):
		return last, void(last.Decision)
	}
	return last, nil
}

func samePaths(a, b permissions.Effects) bool {
	return slices.Equal(a.Reads, b.Reads) && slices.Equal(a.Writes, b.Writes) && slices.Equal(a.Deletes, b.Deletes)
}

// seekConsent finds whose word lets a call run that the policy has not denied.
func (t *Turn) seekConsent(ctx context.Context, c call, r ruling) (consent, *refusal) {
	if c.Tool == toolQuestion || c.Tool == toolPlan {
		return t.consult(ctx, c, r)
	}
	approved, err := t.approvedProposals()
	if err != nil {
		return consent{}, failure(err)
	}
	if i := slices.IndexFunc(approved, func(p store.Approval) bool { return t.session.isProposed(p, c.Call.Call) }); i >= 0 {
		return consent{by: byProposal, choice: protocol.ChoiceOnce, fingerprint: approved[i].Fingerprint, proposal: &approved[i]}, nil
	}
	if r.Verdict == permissions.Allow {
		return consent{by: byPolicy}, nil
	}
	if use, refusal := t.tryStanding(ctx, c, r); use != nil || refusal != nil {
		return consent{by: byStanding, standing: use}, refusal
	}
	if t.prompt.Unattended != nil || slices.ContainsFunc(approved, func(p store.Approval) bool { return resembles(p, c.Call.Call) }) {
		return consent{}, t.proposeInstead(c, r, approved)
	}
	if !mayAsk(r.now) {
		reason := r.Reason + ` It needs approval, and "prompts" is "none" in the settings.`
		return consent{}, &refusal{decision: r.Decision, by: byNobody, reason: reason, advice: adviceMoveOn, byMode: true}
	}
	return t.askUser(ctx, c, r)
}

// start makes the last checks and keeps what undo needs. Unless it refuses, the call may run.
func (t *Turn) start(ctx context.Context, c call, asked permissions.Decision, r ruling, given consent, leave func()) *refusal {
	s := t.session
	if refusal := t.protectFiles(c, r, given); refusal != nil {
		return refusal
	}
	if refusal := s.mask.beforeCommand(ctx, c, r); refusal != nil {
		return refusal
	}
	settleUndo, err := s.keepCopies(t.number, c, r.Effects)
	if err != nil {
		return failure(err)
	}
	if given.standing != nil {
		asked = given.standing.explain(asked)
	}
	err = t.log(c, func(entry *protocol.LogEntry) {
		noteDecision(entry, asked)
		entry.AnsweredBy, entry.Choice, entry.Outcome = given.by, given.choice, store.OutcomeStarted
	})
	if err != nil {
		settleUndo()
		return failure(err)
	}
	t.show(c, func(shown *protocol.ToolCall) {
		shown.Status, shown.Verdict, shown.Reason = protocol.ToolRunning, asked.Verdict.String(), asked.Reason
	})
	// An event that could not be stored has stopped the turn by now.
	if ctx.Err() != nil || t.ctx.Err() != nil {
		settleUndo()
		return withdrawn(asked)
	}
	settleProposal, err := s.useProposal(given.proposal)
	if err == nil {
		err = s.useStanding(given.standing)
	}
	if err != nil {
		settleUndo()
		if !errors.Is(err, errNotOpen) {
			return failure(err)
		}
		// Another call got there first.
		t.show(c, func(shown *protocol.ToolCall) { shown.Status = protocol.ToolPending })
		return askAgain
	}

	c.trail.mu.Lock()
	defer c.trail.mu.Unlock()
	c.trail.after = func(succeeded bool) {
		defer leave()
		c.whenWorkEnds(settleUndo)
		settleProposal(succeeded)
		t.addToReceipt(c, r.Effects, succeeded)
		if err := t.log(c, func(entry *protocol.LogEntry) { entry.Outcome = outcomeOf(succeeded) }); err != nil {
			t.stop(err)
		}
	}
	return nil
}

func mayAsk(now *judge.Snapshot) bool { return now.Settings.Global.Prompts == settings.PromptsAsk }
