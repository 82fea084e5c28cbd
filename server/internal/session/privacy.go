package session

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"chaperone/protocol"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/vault/mask"
)

// warnOfSentNotes says, once for each, which notes are private now but reached this session's model before.
func (s *Session) warnOfSentNotes() {
	s.warning.Lock()
	defer s.warning.Unlock()
	sent, err := s.manager.Store.SentFiles(s.id)
	if err != nil || len(sent) == 0 {
		return
	}
	now, err := s.snapshot()
	if err != nil {
		return
	}
	private := slices.DeleteFunc(sent, func(path string) bool { return now.View.Marks(path).Private == "" })
	if len(private) == 0 {
		return
	}
	var names []string
	for _, path := range private {
		names = append(names, s.vault.Name(path))
	}
	text := fmt.Sprintf("Private now, but sent to the model earlier in this chat: %s. It is hidden from here on. "+
		"What was sent stays in this conversation, so start a new session to leave it behind.", shorten(strings.Join(names, ", "), maxShownBytes))
	if s.journal.add(protocol.Event{Type: protocol.EventNotice, Level: protocol.LevelWarning, Text: text}) == nil {
		_ = s.manager.Store.ForgetSentFiles(s.id, private) // At worst the warning comes again.
	}
}

// warnOfSettings gives each problem of the settings once, and each private or locked entry that matches nothing.
func (s *Session) warnOfSettings(ctx context.Context, now *judge.Snapshot) {
	unmatched, _ := now.Unmatched(ctx)
	for _, problem := range slices.Concat(now.Settings.Problems, unmatched) {
		s.tellOnce(protocol.LevelWarning, problem.Error())
	}
}

// shellWrapper returns the program through which the agent's commands run with private paths masked.
// Where there can be none it returns "", and tells the user what that leaves open. The caller holds a claim.
func (s *Session) shellWrapper(ctx context.Context, now *judge.Snapshot) (_ string, err error) {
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
		s.tellOnce(protocol.LevelWarning, mask.Unavailable(err))
		return "", nil
	}
	return wrapper.Path(), s.refreshMask(ctx, wrapper, now)
}

func (s *Session) refreshMask(ctx context.Context, wrapper *mask.Mask, now *judge.Snapshot) error {
	coverage, err := wrapper.Refresh(ctx, now.View)
	if err == nil && coverage.Notice() != "" {
		level := protocol.LevelInfo
		if len(coverage.Unmasked) > 0 {
			level = protocol.LevelWarning
		}
		s.tellOnce(level, coverage.Notice())
	}
	return err
}

// maskPrivate hides from a command what is private at this moment.
func (t *Turn) maskPrivate(ctx context.Context, c call, r ruling) *refusal {
	s := t.session
	if !isShell(c.Call.Call) {
		return nil
	}
	s.mu.Lock()
	wrapper, prepared := s.mask, s.startedPrivate
	s.mu.Unlock()
	if prepared && wrapper != nil {
		if err := s.refreshMask(ctx, wrapper, r.now); err != nil {
			return failure(err)
		}
	}
	if prepared || r.Effects.ReadOnly || len(r.Effects.Opaque) == 0 {
		return nil
	}
	// An agent can be given a mask only as it starts, and this one started in a vault with nothing to hide.
	if private, err := r.now.View.HasPrivate(ctx); err != nil {
		return failure(err)
	} else if !private {
		return nil
	}
	return &refusal{
		decision: r.Decision, by: byPolicy,
		reason: "The vault got its first private note during this turn, and it can be hidden from scripts only from the next prompt.",
		advice: "Stop here, and ask the user to tell you to go on.",
	}
}
