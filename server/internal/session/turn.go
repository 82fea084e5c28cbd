package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/store"
)

// MaxPromptBytes bounds the text of a prompt. It is several times what any model takes.
const MaxPromptBytes = 4 << 20

// retryText asks for the last request again. It never repeats the prompt, which the agent still has.
const retryText = "Permissions have changed. Try my last request again, including what they blocked, but nothing that I denied myself."

var errBusy = errors.New("this session is still answering; wait for it or stop it")

// A Prompt is what starts a turn.
type Prompt struct {
	Text        string
	Attachments []protocol.Attachment
	// Unattended is set when nobody is there to answer.
	Unattended *Unattended
}

// Unattended holds the terms of a turn that nobody watches. What would have asked is denied and kept as a proposal.
type Unattended struct {
	// Rules hold for this turn only.
	Rules []permissions.Rule
	// Env is added to the environment of the agent and its commands.
	Env []string
	// Admit is asked once for each call. An error denies the call and ends the turn.
	Admit func() error
}

// A Turn is one prompt and all that the agent does until it is idle again.
type Turn struct {
	session *Session
	prompt  Prompt
	number  int
	// ctx ends with the turn. Its cause is context.Canceled when the user stopped it.
	ctx  context.Context
	stop context.CancelCauseFunc
	done chan struct{}
	// agent starts the turn's agent when it is first needed.
	agent func() (engine.Agent, error)
	// gating counts the calls that are at the gate.
	gating sync.WaitGroup
	lanes  lanes
	// proposing keeps two calls from taking one proposal number.
	proposing sync.Mutex

	mu sync.Mutex
	// open is set while the agent may make calls.
	open      bool
	calls     map[string]*trail
	denials   []denial
	receipt   protocol.Receipt
	subagents map[string]spending
	answered  bool
	reply     strings.Builder
	// interrupted is set when a call has come since the last piece of the reply.
	interrupted bool
	err         error
}

// Begin reserves the session for a turn. It never waits, so turns and changes of mode keep the order in which they
// were asked for. The caller must then call [Turn.Run].
func (s *Session) Begin(prompt Prompt) (*Turn, error) {
	if strings.TrimSpace(prompt.Text) == "" && len(prompt.Attachments) == 0 {
		return nil, errors.New("the prompt is empty")
	}
	if len(prompt.Text) > MaxPromptBytes {
		return nil, fmt.Errorf("the prompt is over the limit of %d MB; put the text in a file and let the agent read it", MaxPromptBytes>>20)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn != nil {
		return nil, errBusy
	}
	if err := s.claim(claimPatience); err != nil {
		return nil, err
	}
	// A change that could not be stored when the last turn ended must not be skipped.
	if s.pending != nil {
		if err := s.apply(*s.pending); err != nil {
			s.release()
			return nil, err
		}
	}
	t := &Turn{
		session: s, prompt: prompt, number: s.record.Turns + 1, done: make(chan struct{}),
		calls: map[string]*trail{}, subagents: map[string]spending{}, receipt: newResult("").Receipt,
	}
	t.ctx, t.stop = context.WithCancelCause(s.life)
	t.agent = sync.OnceValues(func() (engine.Agent, error) { return s.agent(t.ctx, t) })
	s.turn = t
	return t, nil
}

// BeginRetry is Begin for a turn that asks the agent to try its last request again.
func (s *Session) BeginRetry() (*Turn, error) {
	if s.stored().Turns == 0 {
		return nil, errors.New("there is no request to try again")
	}
	return s.Begin(Prompt{Text: retryText})
}

// Cancel stops the running turn, if there is one.
func (s *Session) Cancel() {
	if t := s.running(); t != nil {
		t.stop(context.Canceled)
	}
}

func (s *Session) running() *Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn
}

// Run sends the prompt and returns when the turn ends; ending ctx stops it.
// An error means that the prompt was refused, and neither stored nor sent. A later failure is in the result.
func (t *Turn) Run(ctx context.Context) (protocol.PromptResult, error) {
	defer t.leave()
	defer context.AfterFunc(ctx, func() { t.stop(context.Cause(ctx)) })()

	message, err := t.prepare()
	if err != nil && t.ctx.Err() != nil {
		return t.outcome(err), nil
	}
	if err == nil {
		err = t.record(message)
	}
	if err != nil {
		return protocol.PromptResult{}, err
	}
	return t.finish(message, t.converse(message)), nil
}

// prepare makes every check that can refuse the prompt, and composes the message.
func (t *Turn) prepare() (*message, error) {
	s := t.session
	now, err := t.snapshot()
	if err != nil {
		return nil, err
	}
	if err := s.vault.present(); err != nil {
		return nil, err
	}
	if err := s.reviewGaps(t.ctx, now); err != nil {
		return nil, err
	}
	c := s.composer(now, t.agent)
	s.news.beforePrompt(t.ctx, now)
	if err := c.compose(t.ctx, t.prompt); err != nil {
		return nil, err
	}
	return &c.message, t.addProposalNews(&c.message)
}

// record stores the start of the turn.
func (t *Turn) record(message *message) error {
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	prompt := protocol.Event{Type: protocol.EventPrompt, Turn: t.number, Text: t.prompt.Text, Sent: message.listing()}
	err := s.saveWith(prompt, func(r *store.Session) {
		r.Turns, r.Running, r.Updated = t.number, true, time.Now().UTC()
		r.Title = cmp.Or(r.Title, titleFrom(t.prompt.Text, 80), "Attachments")
	})
	if err != nil {
		return err
	}
	s.journal.during(t.number, t.stop)
	s.announce()
	return nil
}

func (t *Turn) converse(message *message) error {
	s := t.session
	agent, err := t.agent()
	if err != nil {
		return err
	}
	s.manager.spawn(s.news.update)
	if err := s.noteMessage(message, agent.Offer()); err != nil {
		return err
	}
	mode, plan := s.inForce()
	t.mu.Lock()
	t.open = true
	t.mu.Unlock()
	return agent.Turn(t.ctx, engine.Turn{
		Blocks: message.blocks(), Compact: message.compact, Mode: mode, Plan: plan, Model: s.State().Model,
		CostCanWait: t.prompt.Unattended == nil,
	})
}

// Reply returns the agent's text so far.
func (t *Turn) Reply() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reply.String()
}

// Err returns what cut the turn short, once Run has returned.
func (t *Turn) Err() error { return t.err }

// outcome says how a turn ended, given what its agent returned.
func (t *Turn) outcome(err error) protocol.PromptResult {
	if t.ctx.Err() != nil {
		err = context.Cause(t.ctx)
	}
	switch t.err = err; {
	case err == nil:
		return newResult(protocol.StopDone)
	case errors.Is(err, context.Canceled):
		return newResult(protocol.StopCancelled)
	}
	result := newResult(protocol.StopError)
	result.Error = err.Error()
	return result
}

// newResult has empty lists, which JSON shows as [] and not null.
func newResult(stopReason string) protocol.PromptResult {
	return protocol.PromptResult{
		StopReason: stopReason, Denials: []protocol.Denial{}, Upgrades: []protocol.Mode{},
		Receipt: protocol.Receipt{Read: []string{}, Changed: []protocol.Change{}, Hosts: []string{}, Uncovered: []string{}},
	}
}

// finish closes the gate, settles what was still open, and stores the end of the turn.
func (t *Turn) finish(message *message, err error) protocol.PromptResult {
	s := t.session
	s.journal.commitText() // A turn whose last words cannot be stored has failed.
	result := t.outcome(err)
	t.stop(context.Canceled)
	t.closeGate()
	if result.StopReason == protocol.StopError {
		notice := protocol.Event{Type: protocol.EventNotice, Level: protocol.LevelError, Text: result.Error}
		if problem, ok := errors.AsType[*engine.Problem](err); ok {
			notice.Problem = string(problem.Kind)
		}
		s.journal.note(notice)
	}
	s.news.update()
	result.Denials, result.Upgrades = t.denialCard()
	result.Receipt = t.receipt

	s.mu.Lock()
	defer s.mu.Unlock()
	result.Receipt.Changed, s.denied = s.changes(t.number), t.denials
	s.record.ContextSent = s.record.ContextSent || message.hasContext && t.answered
	if err := s.closeTurn(&result, time.Now().UTC()); err != nil {
		result.StopReason, result.Error = protocol.StopError, cmp.Or(result.Error, err.Error())
		t.err = cmp.Or(t.err, err)
		s.unstored = new(result) // The watcher and the next claim try again.
	}
	// The session is free before its state is told, so a client may answer either event with the next prompt.
	t.free()
	return result
}

// free makes the session idle, with any change that waited, and gives up the turn's claim.
// The caller holds the session's mu.
func (t *Turn) free() {
	s := t.session
	s.turn = nil
	changed := s.pending != nil
	if changed {
		_ = s.apply(*s.pending) // It stays pending if it cannot be stored, and Begin tries again.
	}
	if changed || s.record.Turns == t.number {
		s.announce()
	}
	s.journal.during(0, nil)
	s.release()
}

// leave undoes Begin, however the turn went.
func (t *Turn) leave() {
	s := t.session
	t.stop(context.Canceled)
	s.mu.Lock()
	if s.turn == t {
		t.free()
	}
	s.mu.Unlock()
	close(t.done)
	s.manager.spawn(s.rest)
}
