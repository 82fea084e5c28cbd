package session

import (
	"errors"
	"fmt"
	"os"

	"github.com/gofrs/flock"

	"chaperone/server/internal/store"
	"chaperone/server/internal/vault/mask"
)

// Delete removes the chat, its engine's state and its undo copies.
func (s *Session) Delete() error {
	s.stop()
	s.manager.forget(s)
	return s.erase(func(store.Session) bool { return true })
}

// erase removes the session if that is still wanted once no other process can change its record.
func (s *Session) erase(wanted func(store.Session) bool) error {
	lock := flock.New(s.lock.Path())
	if err := takeLock(s.manager.life, lock, claimPatience); err != nil {
		return err
	}
	defer lock.Close()
	record, err := s.manager.Store.Session(s.id)
	if err == nil && !wanted(record) || err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// Windows cannot remove an open file, so the lock goes before the folder. By then nobody can load the session.
	if err := errors.Join(s.manager.Store.DeleteSession(s.id), lock.Close()); err != nil {
		return err
	}
	if err := errors.Join(mask.Remove(s.dir("mask")), os.RemoveAll(s.dir())); err != nil {
		return fmt.Errorf("the chat is deleted, but not its folder: %w", err)
	}
	return nil
}
