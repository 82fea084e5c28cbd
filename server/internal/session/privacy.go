package session

import (
	"context"
	"slices"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/vault/mask"
)

// warnOfSettings gives each problem of the settings once, and each private or locked entry that matches nothing.
// An entry can come to that with no change to the settings, when its folder is renamed outside the editor.
func (s *Session) warnOfSettings(ctx context.Context, now *judge.Snapshot) {
	unmatched, _ := now.Unmatched(ctx)
	for _, problem := range slices.Concat(now.Settings.Problems, unmatched) {
		s.tellOnceOf(problem.File+problem.Message, protocol.LevelWarning, problem.Error())
	}
}

// warnOfScripts says once what scripts can read, unless the mode runs none.
func (s *Session) warnOfScripts(text string) {
	if mode, _ := s.inForce(); mode != permissions.ReadOnly {
		s.tellOnceOf("unmasked", protocol.LevelWarning, text)
	}
}

// shellWrapper returns the program through which the agent's commands run with private paths masked, and the
// key of those paths. Where there can be none it returns "", and tells the user what that leaves open. The caller holds a claim.
func (s *Session) shellWrapper(ctx context.Context, now *judge.Snapshot) (path, key string, err error) {
	m := s.manager
	err = m.masking()
	s.mu.Lock()
	if s.mask == nil && err == nil {
		dirs := m.Settings.Dirs()
		s.mask, err = mask.New(s.dir("mask"), mask.Options{
			Binary: m.Binary, Hide: []string{dirs.Data}, Except: []string{s.dir("engine")}, ReadOnly: []string{dirs.Config},
		})
	}
	wrapper := s.mask
	s.mu.Unlock()
	if wrapper == nil {
		s.warnOfScripts(mask.Unavailable(err))
		return "", "", nil
	}
	coverage, err := s.refreshMask(ctx, wrapper, now)
	return wrapper.Path(), coverage.Key, err
}

func (s *Session) refreshMask(ctx context.Context, wrapper *mask.Mask, now *judge.Snapshot) (mask.Coverage, error) {
	coverage, err := wrapper.Refresh(ctx, now.View)
	if len(coverage.Unmasked) > 0 {
		s.warnOfScripts(coverage.Notice())
	}
	return coverage, err
}

// maskPrivate hides from a command what is private at this moment.
func (t *Turn) maskPrivate(ctx context.Context, c call, r ruling) *refusal {
	s := t.session
	if !isShell(c.Call.Call) {
		return nil
	}
	isScript := !r.Effects.ReadOnly && len(r.Effects.Opaque) > 0
	s.mu.Lock()
	wrapper, prepared := s.mask, s.startedPrivate
	s.mu.Unlock()
	if prepared && wrapper != nil {
		coverage, err := s.refreshMask(ctx, wrapper, r.now)
		if err != nil {
			return failure(err)
		}
		// What a complete mask leaves open matters only once a script runs, and most chats run none.
		if text := coverage.Notice(); isScript && text != "" && len(coverage.Unmasked) == 0 {
			s.tellOnceOf("masked", protocol.LevelInfo, text)
		}
	}
	if prepared || !isScript {
		return nil
	}
	// An agent can be given a mask only as it starts, and this one started in a vault with nothing to hide.
	if private, err := r.now.View.HasPrivate(ctx); err != nil {
		return failure(err)
	} else if !private {
		return nil
	}
	reason := "The vault got its first private note during this turn, and it can be hidden from scripts only from the next prompt."
	if err := s.manager.masking(); err != nil {
		s.warnOfScripts(mask.Unavailable(err))
		reason = "The vault got its first private note during this turn, and this script could read it."
	}
	return &refusal{decision: r.Decision, by: byPolicy, reason: reason, advice: "Stop here, and ask the user to tell you to go on."}
}
