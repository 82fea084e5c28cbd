package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"chaperone/capabilities"
	"chaperone/protocol"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/store"
	"chaperone/server/internal/vault/mask"
)

// erasePatience bounds an engine that has to start its CLI to delete a chat.
const erasePatience = 2 * time.Minute

// Delete removes the chat with every copy of it: the agent's, those for undo, and its text in the log.
// When a copy cannot be removed, the rest still are, and the error says what is left.
func (s *Session) Delete() error {
	s.stop()
	s.manager.forget(s)
	defer s.manager.changed(protocol.TopicInbox)
	return s.erase(func(store.Session) bool { return true })
}

// erase removes the session if that is still wanted once no other process can change its record.
func (s *Session) erase(wanted func(store.Session) bool) error {
	m := s.manager
	lock := flock.New(s.lock.Path())
	if err := takeLock(m.life, lock, claimPatience); err != nil {
		return err
	}
	defer lock.Close()
	record, err := m.Store.Session(s.id)
	if err == nil && !wanted(record) || err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// The agent's copies go first: after a crash the chat is still listed, and can be deleted again.
	var left error
	if record.Turns > 0 {
		left = m.eraseAgentCopies(record)
	}
	// On a full disk the database needs the room that the undo copies take. A failure is met again below.
	_ = os.RemoveAll(s.dir("undo"))
	// Windows cannot remove an open file, so the lock goes before the folder. By then nobody can load the session.
	if err := errors.Join(m.Store.DeleteSession(s.id), lock.Close()); err != nil {
		return err
	}
	if err := errors.Join(mask.Remove(s.dir("mask")), os.RemoveAll(s.dir())); err != nil {
		left = errors.Join(left, fmt.Errorf("its folder stays: %w", err))
	}
	if record.Title != "" {
		// The manager's life is not the limit here, because an editor that closes must not leave the text behind.
		left = errors.Join(left, m.Store.Scrub(context.Background()))
	}
	if left != nil {
		return fmt.Errorf("the chat is deleted, but %w", left)
	}
	return nil
}

func (m *Manager) eraseAgentCopies(record store.Session) error {
	eraser, ok := m.Engines[record.Engine].(engine.Eraser)
	if !ok {
		return nil
	}
	// Broken settings must not keep a chat from being deleted.
	global, _, err := m.Settings.Global()
	if err != nil {
		global = settings.Defaults()
	}
	spec, err := m.Spec(record.Engine, global)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), erasePatience)
		defer cancel()
		spec.StateDir = m.sessionDir(record.ID, "engine")
		err = eraser.Erase(ctx, spec)
	}
	if err != nil {
		known, _ := capabilities.Lookup(record.Engine)
		return fmt.Errorf("%s may still have a copy: %w", known.Title, err)
	}
	return nil
}
