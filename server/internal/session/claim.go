package session

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"chaperone/protocol"
	"chaperone/server/internal/store"
)

// claimPatience outlasts the moment for which another server claims a session only to look at it.
const claimPatience = 250 * time.Millisecond

var (
	errElsewhere = errors.New("this chat is in use by another window or an unattended run; close it there, or start a new session")
	errUnknown   = errors.New("unknown session")
	errClosed    = errors.New("this session is being closed")
)

// claim makes this process the session's only driver until release, and closes a turn that was left open.
// The caller holds mu.
func (s *Session) claim(patience time.Duration) (err error) {
	if s.life.Err() != nil {
		return errClosed
	}
	if s.claims == 0 {
		if err := takeLock(s.life, s.lock, patience); err != nil {
			return err
		}
		err = s.reload()
	}
	s.claims++
	if err == nil && s.mayBeCut() {
		err = s.closeCutTurn()
	}
	if err != nil {
		s.release()
	}
	if errors.Is(err, errUnknown) {
		// Another process has deleted the session, and taking the lock made its folder again.
		s.record.Running = false
		_ = errors.Join(os.Remove(s.lock.Path()), os.Remove(s.dir()))
	}
	return err
}

func takeLock(ctx context.Context, lock *flock.Flock, patience time.Duration) error {
	if err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700); err != nil {
		return err
	}
	locked, err := lock.TryLock()
	if err == nil && !locked && patience > 0 {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		locked, _ = lock.TryLockContext(ctx, patience/10)
	}
	if !locked {
		return cmp.Or(err, errElsewhere)
	}
	return nil
}

// mayBeCut reports whether the record tells of a turn that is not running here. The caller holds mu.
func (s *Session) mayBeCut() bool { return s.record.Running && s.turn == nil }

func (s *Session) release() {
	if s.claims--; s.claims == 0 {
		s.mask.close()
		s.undo = nil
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
		s.override, s.pending = "", nil
	}
	if !record.Running || record.Turns != s.record.Turns {
		s.unstored = nil
	}
	s.record = record
	return s.journal.follow()
}

// refresh brings a session that another process may be driving up to date, and tidies up if that process has died.
func (s *Session) refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.claims == 0 {
		if err := s.reload(); err != nil {
			return err
		}
	}
	s.mendCutTurn()
	return nil
}

// mendCutTurn closes a turn that no process is running, if it can. The caller holds mu.
func (s *Session) mendCutTurn() {
	if s.mayBeCut() && s.claim(0) == nil {
		s.release()
	}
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

// closeCutTurn ends the record of a turn whose server died, or whose end could not be stored.
// The caller holds mu and a claim, here and below.
func (s *Session) closeCutTurn() error {
	result := s.unstored
	if result == nil {
		result = new(newResult(protocol.StopError))
		result.Error = "Chaperone stopped during this turn. Nothing that was waiting for approval ran. Send a prompt to go on."
		result.Receipt.Changed = s.changes(s.record.Turns)
	}
	if err := s.closeTurn(result, s.record.Updated); err != nil {
		return err
	}
	s.announce()
	return nil
}

// closeTurn stores the end of the last turn, after that of all that it left open.
func (s *Session) closeTurn(result *protocol.PromptResult, ended time.Time) error {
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
	if result.StopReason == protocol.StopError {
		if err := s.manager.Store.AbandonDecisions(s.id); err != nil {
			return err
		}
	}
	end := protocol.Event{Type: protocol.EventTurnEnd, Turn: s.record.Turns, Result: result}
	if err := s.saveWith(end, func(r *store.Session) { r.Running, r.Updated = false, ended }); err != nil {
		return err
	}
	s.unstored = nil
	return nil
}
