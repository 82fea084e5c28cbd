package session

import (
	"context"
	"os"
	"reflect"
	"slices"
	"time"

	"chaperone/permissions"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/settings"
)

const instructions = `You work in a vault of notes or code, through Chaperone, which decides each tool call by the user's permissions.
When a call is denied, follow the advice that comes with the denial, and do not look for a way round it.
Search with the grep and glob tools, which are never denied for what a folder holds. Refer to a note as [[its name]].`

const chatOnlyInstructions = `You are a helpful assistant in a chat panel. You can search and fetch the web.
You cannot see or change the user's files, beyond what they attach to a message, and you cannot run commands.
If a request needs that, call request_access with the reason, and say what you would do with the access.`

// A process is the place of a session's one agent, which is kept warm between turns.
type process struct {
	// busy is held while the agent is started or stopped. Unlike a mutex, the wait for it can be cancelled.
	busy  chan struct{}
	agent engine.Agent
	spec  engine.Spec
	// scratch is the agent's working folder in Chat only.
	scratch string
	idle    *time.Timer
}

// Warm starts the agent in the background, so that the next prompt does not wait for it.
// A failure is not reported here, because that prompt will try again.
func (s *Session) Warm() {
	s.manager.spawn(func() { _, _ = s.warmAgent(s.life) })
}

// warmAgent returns the agent for someone who is not a turn, and so must not restart it under one.
func (s *Session) warmAgent(ctx context.Context) (engine.Agent, error) {
	now, err := s.snapshot()
	if err != nil {
		return nil, err
	}
	if err := s.reviewGaps(ctx, now); err != nil {
		return nil, err
	}
	defer s.rest()
	return s.agent(ctx, nil)
}

// agent returns a running agent that fits the session as it is now. One that has died, or was
// started under other terms, is replaced by one that resumes its conversation.
func (s *Session) agent(ctx context.Context, turn *Turn) (engine.Agent, error) {
	p := &s.process
	select {
	case p.busy <- struct{}{}:
		defer func() { <-p.busy }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.running() != turn {
		if p.agent == nil {
			return nil, errBusy
		}
		return p.agent, nil
	}
	// The claim comes first, as it may bring a mode that another window has set. A running agent keeps it.
	s.mu.Lock()
	err := s.claim(claimPatience)
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	spec, err := s.spec(ctx, turn)
	if err == nil && (p.agent == nil || hasEnded(p.agent) || !reflect.DeepEqual(spec, p.spec)) {
		s.closeAgent()
		if err = s.startAgent(ctx, spec); err == nil {
			return p.agent, nil
		}
	}
	s.mu.Lock()
	s.release()
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return p.agent, nil
}

func hasEnded(agent engine.Agent) bool {
	select {
	case <-agent.Done():
		return true
	default:
		return false
	}
}

// spec describes the agent that the session needs now. In Chat only its folder is left for startAgent to make.
func (s *Session) spec(ctx context.Context, turn *Turn) (engine.Spec, error) {
	now, err := s.snapshot()
	if err != nil {
		return engine.Spec{}, err
	}
	spec, err := s.manager.Spec(s.State().Engine, now.Settings.Global)
	if err != nil {
		return engine.Spec{}, err
	}
	spec.StateDir = s.dir("engine")
	if turn != nil && turn.prompt.Unattended != nil {
		spec.Env = slices.Concat(spec.Env, turn.prompt.Unattended.Env)
	}
	if mode, _ := s.inForce(); mode == permissions.ChatOnly {
		spec.ChatOnly, spec.Instructions, spec.Tools = true, chatOnlyInstructions, chatOnlyTools()
		return spec, nil
	}
	spec.Dir, spec.Trusted, spec.Instructions, spec.Tools = s.vault.Root(), now.Settings.Trusted, instructions, vaultTools()
	return spec, s.mask.prepare(ctx, now, &spec)
}

// startAgent and closeAgent are called with busy held.
func (s *Session) startAgent(ctx context.Context, spec engine.Spec) (err error) {
	p := &s.process
	p.spec = spec
	if err := os.MkdirAll(spec.StateDir, 0o700); err != nil {
		return err
	}
	if spec.ChatOnly {
		// The model is told its working folder, so this one's name says nothing.
		if p.scratch, err = os.MkdirTemp("", "chat-"); err != nil {
			return err
		}
		spec.Dir = p.scratch
	}
	agent, err := s.manager.Engines[s.State().Engine].Start(ctx, spec, host{s})
	if err != nil {
		s.closeAgent()
		return err
	}
	s.mask.started(agent.Offer().Masks)
	s.mu.Lock()
	defer s.mu.Unlock()
	p.agent = agent
	return nil
}

func (s *Session) closeAgent() {
	p := &s.process
	if p.idle != nil {
		p.idle.Stop()
	}
	if p.agent != nil {
		p.agent.Close()
		s.mu.Lock()
		p.agent = nil
		s.release()
		s.mu.Unlock()
	}
	if p.scratch != "" {
		_ = os.RemoveAll(p.scratch) // An empty temporary folder is no loss.
		p.scratch = ""
	}
}

// stopAgent ends the agent, if that is still wanted once nobody else is starting or stopping it.
func (s *Session) stopAgent(wanted func() bool) {
	s.process.busy <- struct{}{}
	defer func() { <-s.process.busy }()
	if wanted() {
		s.closeAgent()
	}
}

// rest starts the wait after which an idle agent is stopped. The next prompt resumes it.
func (s *Session) rest() {
	s.manager.tidying.Reset(tidyAfter)
	limits := settings.Defaults().Limits
	if global, _, err := s.manager.Settings.Global(); err == nil {
		limits = global.Limits
	}
	p := &s.process
	p.busy <- struct{}{}
	defer func() { <-p.busy }()
	if p.idle != nil {
		p.idle.Stop()
	}
	if p.agent != nil {
		p.idle = time.AfterFunc(limits.Idle(), s.Release)
	}
}

// Release stops an idle agent now, so that another process can drive the session.
func (s *Session) Release() {
	s.stopAgent(func() bool { return s.running() == nil })
}
