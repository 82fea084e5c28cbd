package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"chaperone/protocol"
	"chaperone/server/internal/store"
)

// claimPatience outlasts the moment for which another server claims a session only to look at it.
const claimPatience = 250 * time.Millisecond

var (
	errElsewhere = errors.New("this chat is in use by another window or an unattended run; close it there, or start a new session")
	errClosed    = errors.New("this session is being closed")
)

// claim makes this process the session's only driver until release. The caller holds mu.
func (s *Session) claim(patience time.Duration) error {
	if s.life.Err() != nil {
		return errClosed
	}
	if s.claims > 0 {
		s.claims++
		return nil
	}
	if err := os.MkdirAll(s.dir(), 0o700); err != nil {
		return err
	}
	locked, err := s.lock.TryLock()
	if err == nil && !locked && patience > 0 {
		ctx, cancel := context.WithTimeout(s.life, patience)
		locked, _ = s.lock.TryLockContext(ctx, patience/10)
		cancel()
	}
	if !locked {
		return cmp.Or(err, errElsewhere)
	}
	s.claims = 1
	if err = s.reload(); err == nil && s.record.Running {
		err = s.closeCutTurn()
	}
	if err != nil {
		s.release()
	}
	return err
}

func (s *Session) release() {
	if s.claims--; s.claims == 0 {
		if s.mask != nil {
			_ = s.mask.Close() // The next one removes what is left.
		}
		s.undo, s.mask = nil, nil
		_ = s.lock.Close() // The lock also ends with the process.
	}
}

// reload takes up what another driver has changed. The caller holds mu.
func (s *Session) reload() error {
	record, err := s.manager.record(s.id)
	if err != nil {
		return err
	}
	if record.Mode != s.record.Mode {
		s.override = ""
	}
	s.record = record
	return s.journal.follow()
}

// refresh brings a session that another process may be driving up to date, and tidies up if that process has died.
func (s *Session) refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.claims > 0 {
		return nil
	}
	if err := s.reload(); err != nil {
		return err
	}
	if s.record.Running && s.claim(0) == nil {
		s.release()
	}
	return nil
}

// InUse reports whether this or another live process is driving the session.
func (s *Session) InUse() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn != nil || s.claim(0) != nil {
		return true
	}
	s.release()
	return false
}

// closeCutTurn ends the record of a turn whose server died. The caller holds mu and a claim.
func (s *Session) closeCutTurn() error {
	approvals, err := s.manager.Store.UnclosedApprovals(s.id)
	if err != nil {
		return err
	}
	for _, approval := range approvals {
		switch {
		case approval.Kind != protocol.ApprovalProposal:
			err = s.advance(approval, store.StateClosed, outcomeWithdrawn)
		case approval.State == store.StateRunning:
			err = s.reopen(approval, "It was running when Chaperone stopped, so it may or may not have happened.")
		}
		if err != nil {
			return err
		}
	}
	if err := s.manager.Store.AbandonDecisions(s.id); err != nil {
		return err
	}
	result := newResult(protocol.StopError)
	result.Error = "Chaperone stopped during this turn. Nothing that was waiting for approval ran. Send a prompt to go on."
	result.Receipt.Changed = s.changes(s.record.Turns)
	if err := s.journal.add(protocol.Event{Type: protocol.EventTurnEnd, Turn: s.record.Turns, Result: &result}); err != nil {
		return err
	}
	if err := s.save(func(r *store.Session) { r.Running = false }); err != nil {
		return err
	}
	s.announce()
	return nil
}
