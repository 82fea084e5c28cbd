package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/store"
)

// How an approval closes, other than by one of its choices.
const (
	outcomeWithdrawn = "withdrawn"
	outcomeVoid      = "void"
)

// maxMessageBytes bounds what the user says to the agent with a denial.
const maxMessageBytes = 64 << 10

var errNotOpen = errors.New("this approval is no longer open")

// A waiter is an approval that a call of this process waits for.
type waiter struct {
	session  *Session
	approval store.Approval
	// effects name the files behind the approval's fingerprint.
	effects permissions.Effects

	// mu makes an answer and a withdrawal exclude each other.
	mu sync.Mutex
	// closed is closed once outcome and answer are final.
	closed  chan struct{}
	outcome string
	answer  protocol.AnswerParams
}

// newApproval describes a call for the user.
func (s *Session) newApproval(kind string, call permissions.Call, decision permissions.Decision) store.Approval {
	approval := store.Approval{State: store.StateOpen, Cwd: call.Cwd, Approval: protocol.Approval{
		ID: uuid.NewString(), SessionID: s.id, Kind: kind, Created: time.Now().UTC(),
		Tool: call.Tool, Input: call.Input, Summary: summarize(call), Reason: decision.Reason,
		Choices: []protocol.Choice{protocol.ChoiceOnce, protocol.ChoiceDeny}, Rules: []string{},
	}}
	if len(decision.Grants) > 0 {
		approval.Rules = decision.Grants
		approval.Choices = []protocol.Choice{protocol.ChoiceOnce, protocol.ChoiceSession, protocol.ChoiceAlways, protocol.ChoiceDeny}
	}
	touched := slices.Concat(decision.Effects.Writes, decision.Effects.Deletes, decision.Effects.Reads)
	if isShell(call) {
		approval.Marks = questionedSpans(approval.Summary, decision.Parts)
	} else if len(touched) > 0 && isFileTool(call) {
		approval.Summary = touched[0]
	}
	approval.Fingerprint = fingerprint(decision.Effects)
	approval.Edits = s.previewEdits(call, decision.Effects)
	return approval
}

// askUser puts a call to the user and waits for the answer.
func (t *Turn) askUser(ctx context.Context, c call, r ruling) (consent, *refusal) {
	approval := t.session.newApproval(protocol.ApprovalCall, c.Call.Call, r.Decision)
	return t.await(ctx, c, r, approval)
}

// consult shows the user one of the model's questions, or its plan.
func (t *Turn) consult(ctx context.Context, c call, r ruling) (consent, *refusal) {
	s := t.session
	if _, plan := s.inForce(); c.Tool == toolPlan && !plan {
		return consent{by: byPolicy}, nil
	}
	if t.prompt.Unattended != nil {
		return consent{}, &refusal{
			decision: r.Decision, by: byNobody, reason: "Nobody is there to answer.",
			advice: "Take the most cautious course, and say in your reply what you would have asked.",
		}
	}
	var input struct {
		Questions []protocol.Question
		Plan      string
	}
	if err := json.Unmarshal(c.Input, &input); err != nil {
		return consent{}, failure(err)
	}
	kind, reason := protocol.ApprovalQuestion, "The agent has a question."
	if c.Tool == toolPlan {
		kind, reason = protocol.ApprovalPlan, "The agent has a plan. Approving it ends Plan."
	}
	r.Decision = permissions.Decision{Verdict: permissions.Ask, Reason: reason}
	r.stale = nil // No rule answers these.
	approval := s.newApproval(kind, c.Call.Call, r.Decision)
	approval.Questions, approval.Plan, approval.Summary = input.Questions, input.Plan, input.Plan
	for _, question := range input.Questions {
		approval.Summary = strings.TrimSpace(approval.Summary + " " + question.Question)
	}
	given, refusal := t.await(ctx, c, r, approval)
	if refusal == nil && c.Tool == toolPlan {
		if err := s.endPlan(); err != nil {
			return consent{}, failure(err)
		}
	}
	return given, refusal
}

// await opens an approval and waits until it is answered or withdrawn, or the rules have settled it.
func (t *Turn) await(ctx context.Context, c call, r ruling, approval store.Approval) (consent, *refusal) {
	s := t.session
	err := t.log(c, func(entry *protocol.LogEntry) {
		noteDecision(entry, r.Decision)
		entry.AnsweredBy, entry.Outcome = byNobody, store.OutcomeWaiting
	})
	if err != nil {
		return consent{}, failure(err)
	}
	t.show(c, func(shown *protocol.ToolCall) { shown.Verdict, shown.Reason = r.Verdict.String(), r.Reason })
	w := &waiter{session: s, approval: approval, effects: r.Effects, closed: make(chan struct{})}
	s.manager.waiters.Store(approval.ID, w)
	defer s.manager.waiters.Delete(approval.ID)
	// The state changes first, so whoever has seen the approval finds the session waiting.
	s.countWaiting(1)
	defer s.countWaiting(-1)
	if err := s.open(approval); err != nil {
		return consent{}, failure(err)
	}

	for stale := r.stale; ; {
		select {
		case <-w.closed:
			return w.result(ctx, r.Decision)
		case <-ctx.Done():
			w.withdraw()
		case <-stale:
			again, refusal := t.rule(c)
			if stale = again.stale; refusal != nil || again.Verdict != permissions.Ask {
				w.withdraw()
			}
		}
	}
}

func (s *Session) countWaiting(more int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting += more
	s.announce()
}

func (w *waiter) result(ctx context.Context, decision permissions.Decision) (consent, *refusal) {
	switch w.outcome {
	case string(protocol.ChoiceOnce), string(protocol.ChoiceSession), string(protocol.ChoiceAlways):
		return consent{by: byUser, choice: w.answer.Choice, fingerprint: w.approval.Fingerprint, answers: w.answer.Answers}, nil
	case string(protocol.ChoiceDeny):
		return consent{}, declined(w.approval.Kind, decision, w.answer.Message)
	case outcomeVoid:
		return consent{}, void(decision)
	}
	if ctx.Err() == nil {
		return consent{}, askAgain
	}
	return consent{}, withdrawn(decision)
}

func (w *waiter) withdraw() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome == "" {
		// If this cannot be stored, it is closed with the turn.
		_ = w.session.advance(w.approval, store.StateClosed, outcomeWithdrawn)
		w.outcome = outcomeWithdrawn
		close(w.closed)
	}
}

// take gives the waiter the user's answer. After an error the approval is still open.
func (w *waiter) take(answer protocol.AnswerParams) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome != "" {
		return errNotOpen
	}
	if err := checkAnswer(w.approval.Approval, answer); err != nil {
		return err
	}
	outcome := string(answer.Choice)
	if answer.Choice != protocol.ChoiceDeny && fingerprint(w.effects) != w.approval.Fingerprint {
		outcome = outcomeVoid
	} else if err := w.session.saveGrants(answer.Choice, w.approval.Rules); err != nil {
		return err
	}
	if err := w.session.advance(w.approval, store.StateClosed, outcome); err != nil {
		return err
	}
	w.outcome, w.answer = outcome, answer
	close(w.closed)
	return nil
}

func checkAnswer(approval protocol.Approval, answer protocol.AnswerParams) error {
	if !slices.Contains(approval.Choices, answer.Choice) {
		return fmt.Errorf("%q is not one of this approval's choices, which are %q", answer.Choice, approval.Choices)
	}
	if len(answer.Message) > maxMessageBytes {
		return fmt.Errorf("the message is over the limit of %d KB", maxMessageBytes>>10)
	}
	for _, question := range approval.Questions {
		if answer.Choice != protocol.ChoiceDeny && answer.Answers[question.Question] == "" {
			return fmt.Errorf("answers holds no reply to %q", question.Question)
		}
	}
	return nil
}

// Answer settles an approval, a question, a plan or a proposal.
func (m *Manager) Answer(answer protocol.AnswerParams) error {
	if w, ok := m.waiters.Load(answer.ApprovalID); ok {
		return w.(*waiter).take(answer)
	}
	approval, err := m.Store.Approval(answer.ApprovalID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return fmt.Errorf("unknown approval %q", answer.ApprovalID)
	case err != nil:
		return err
	case approval.Kind != protocol.ApprovalProposal && approval.State == store.StateOpen:
		return errors.New("this approval can be answered only in the window that is running its chat")
	case approval.Kind != protocol.ApprovalProposal:
		return errNotOpen
	}
	s, err := m.Session(approval.SessionID)
	if err != nil {
		return err
	}
	return s.answerProposal(approval, answer)
}

// open stores a new approval and shows it.
func (s *Session) open(approval store.Approval) error {
	defer s.manager.changed(protocol.TopicInbox)
	return s.journal.add(protocol.Event{Type: protocol.EventApproval, Approval: &approval.Approval}, store.AddApproval(approval))
}

// advance moves an approval on from the state in which it was read. Clients are shown it again when it
// goes back to open, and with an outcome they are told that it has closed.
func (s *Session) advance(approval store.Approval, to store.ApprovalState, outcome string) (err error) {
	from := approval.State
	approval.State = to
	switch change := store.AdvanceApproval(from, approval); {
	case to == store.StateOpen:
		err = s.journal.add(protocol.Event{Type: protocol.EventApproval, Approval: &approval.Approval}, change)
	case outcome != "":
		err = s.journal.add(protocol.Event{Type: protocol.EventApprovalClosed, ApprovalID: approval.ID, Outcome: outcome}, change)
	default:
		err = s.manager.Store.Apply(change)
	}
	if errors.Is(err, store.ErrNotFound) {
		return errNotOpen
	}
	if err == nil {
		s.manager.changed(protocol.TopicInbox)
	}
	return err
}

func stillOpen(approvals []store.Approval) []protocol.Approval {
	open := []protocol.Approval{}
	for _, approval := range approvals {
		if approval.State == store.StateOpen {
			open = append(open, approval.Approval)
		}
	}
	return open
}
