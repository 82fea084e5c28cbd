package session

import (
	"cmp"
	"context"
	"errors"

	"chaperone/protocol"
	"chaperone/server/internal/engine"
)

var errNoTurn = errors.New("no turn is running, so no tool may be used")

// A host is a session as its agent sees it. It hands everything to the running turn.
type host struct{ session *Session }

// enter admits a call to the gate of the running turn. The caller must then call t.gating.Done.
func (h host) enter() (*Turn, bool) {
	t := h.session.running()
	if t == nil {
		return nil, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open {
		t.gating.Add(1)
	}
	return t, t.open
}

func (h host) Screen(request engine.Call) error {
	t, ok := h.enter()
	if !ok {
		return errNoTurn
	}
	defer t.gating.Done()
	c := t.call(request)
	if _, refusal := t.rule(c); refusal != nil {
		return errors.New(t.refuse(c, refusal))
	}
	return nil
}

func (h host) Authorize(ctx context.Context, request engine.Call) engine.Answer {
	t, ok := h.enter()
	if !ok {
		return engine.Answer{Message: errNoTurn.Error()}
	}
	defer t.gating.Done()
	return t.authorize(ctx, t.call(request))
}

func (h host) Run(ctx context.Context, request engine.Call) (string, error) {
	t, ok := h.enter()
	if !ok {
		return "", errNoTurn
	}
	defer t.gating.Done()
	return t.runTool(ctx, t.call(request))
}

func (h host) Report(event engine.Event) {
	s := h.session
	switch event := event.(type) {
	case engine.Notice:
		s.journal.note(protocol.Event{Type: protocol.EventNotice, Level: protocol.LevelWarning, Text: event.Text, Problem: string(event.Kind)})
	case engine.Usage:
		s.spend(event)
	case engine.Compacted:
		s.mu.Lock()
		s.record.ContextSent = false // A summary may have dropped it.
		s.mu.Unlock()
		s.journal.notice(protocol.LevelInfo, "The conversation was summarised to make room.")
	default:
		if t, ok := h.enter(); ok {
			defer t.gating.Done()
			t.observe(event)
		}
	}
}

// spend adds to the session's usage, which is stored with the record when the turn ends.
func (s *Session) spend(more engine.Usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	usage := &s.record.Usage
	usage.InputTokens += more.InputTokens
	usage.OutputTokens += more.OutputTokens
	usage.CostUSD += more.CostUSD
	usage.ContextTokens = cmp.Or(more.ContextTokens, usage.ContextTokens)
	usage.ContextWindow = cmp.Or(more.ContextWindow, usage.ContextWindow)
	s.announce()
}

func (t *Turn) observe(event engine.Event) {
	switch event := event.(type) {
	case engine.Text:
		t.say(event.Text)
	case engine.Step:
		t.step(event.Subagent)
	case engine.ToolStarted:
		t.mention(event.Call)
	case engine.ToolFinished:
		t.finishCall(event)
	}
}

// say streams a piece of the reply.
func (t *Turn) say(text string) {
	t.session.journal.addText(text)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.interrupted && t.reply.Len() > 0 {
		t.reply.WriteString("\n\n")
	}
	t.interrupted = false
	t.reply.WriteString(text)
}
