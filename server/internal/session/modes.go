package session

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/store"
)

// inForce returns the mode and the Plan switch that the gate applies now.
func (s *Session) inForce() (permissions.Mode, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return modeOf(s.current()), s.record.Plan
}

func modeOf(standing protocol.Pending) permissions.Mode {
	return permissions.Mode(cmp.Or(standing.Override, standing.Mode))
}

// SetMode sets the session's mode and clears its override.
// Entering Chat only returns a new session instead, because this one's history may hold the vault's text.
func (s *Session) SetMode(mode protocol.Mode) (protocol.Session, error) {
	if _, err := permissions.ParseMode(string(mode)); err != nil {
		return protocol.Session{}, err
	}
	errLeftChatOnly := errors.New("the session has been outside Chat only")
	state, err := s.choose(func(next *protocol.Pending) error {
		if mode == protocol.ModeChatOnly && s.record.Mode != protocol.ModeChatOnly {
			return errLeftChatOnly
		}
		next.Mode, next.Override = mode, ""
		next.Plan = next.Plan && mode != protocol.ModeChatOnly
		return nil
	})
	if !errors.Is(err, errLeftChatOnly) {
		return state, err
	}
	state = s.State()
	fresh, err := s.vault.NewSession(Options{Mode: &mode, Engine: state.Engine, Model: state.Model})
	if err != nil {
		return protocol.Session{}, err
	}
	fresh.Warm()
	return fresh.State(), nil
}

// Upgrade takes a denial card's offer. It sets an override or, out of Chat only, the session's own mode.
func (s *Session) Upgrade(mode protocol.Mode) (protocol.Session, error) {
	wanted, err := permissions.ParseMode(string(mode))
	if err != nil {
		return protocol.Session{}, err
	}
	return s.choose(func(next *protocol.Pending) error {
		own := permissions.Mode(next.Mode)
		switch {
		case wanted == own && own != permissions.ChatOnly:
			// The user has picked the mode since the offer was made.
			next.Override = ""
		case !slices.Contains(looserThan(own), wanted):
			return fmt.Errorf("%s is no upgrade from %s; change the session's mode instead", wanted.Title(), own.Title())
		case own == permissions.ChatOnly:
			next.Mode = mode
		default:
			next.Override = mode
		}
		return nil
	})
}

func looserThan(mode permissions.Mode) []permissions.Mode {
	modes := permissions.Modes()
	return modes[slices.Index(modes, mode)+1:]
}

// SetPlan turns Plan on or off.
func (s *Session) SetPlan(plan bool) (protocol.Session, error) {
	return s.choose(func(next *protocol.Pending) error {
		if plan && next.Mode == protocol.ModeChatOnly {
			return errors.New("there is nothing to plan in Chat only; choose another mode first")
		}
		next.Plan = plan
		return nil
	})
}

// clearOverride is what a change of the default mode in settings does to an open session.
func (s *Session) clearOverride() {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.chosen()
	if next.Override == "" {
		return
	}
	next.Override = ""
	if s.turn != nil {
		s.postpone(next)
	} else {
		s.override = ""
	}
	s.announce()
}

// choose changes the mode, override or Plan: at once when the session is idle, and otherwise when its turn ends.
func (s *Session) choose(change func(next *protocol.Pending) error) (protocol.Session, error) {
	state, err := s.update(func() error {
		next := s.chosen()
		if err := change(&next); err != nil {
			return err
		}
		if s.turn != nil {
			s.postpone(next)
			return nil
		}
		return s.apply(next)
	})
	if err == nil {
		s.Warm()
	}
	return state, err
}

func (s *Session) current() protocol.Pending {
	return protocol.Pending{Mode: s.record.Mode, Override: s.override, Plan: s.record.Plan}
}

// chosen returns the values that the next turn will run under. The caller holds mu, here and below.
func (s *Session) chosen() protocol.Pending {
	if s.pending != nil {
		return *s.pending
	}
	return s.current()
}

func (s *Session) postpone(next protocol.Pending) {
	s.pending = &next
	if next == s.current() {
		s.pending = nil
	}
}

func (s *Session) apply(next protocol.Pending) error {
	if err := s.save(func(r *store.Session) { r.Mode, r.Plan = next.Mode, next.Plan }); err != nil {
		return err
	}
	s.override, s.pending = next.Override, nil
	return nil
}

// endPlan turns Plan off in the middle of a turn, which only the user's approval of the plan does.
func (s *Session) endPlan() error {
	_, err := s.update(func() error {
		next := s.chosen()
		next.Plan = false
		if err := s.save(func(r *store.Session) { r.Plan = false }); err != nil {
			return err
		}
		s.postpone(next)
		return nil
	})
	return err
}
