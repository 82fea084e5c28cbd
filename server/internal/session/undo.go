package session

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chaperone/protocol"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/briefing"
	"chaperone/server/internal/vault/undo"
)

// undoneFile, in a session's folder, lists the files that were put back since the model last heard from the user.
const undoneFile = "undone"

// copies returns the session's undo store. The caller holds mu and a claim, since only the driver may have it open.
func (s *Session) copies() (_ *undo.Store, err error) {
	if s.undo == nil {
		s.undo, err = undo.Open(s.dir("undo"), undo.Limits{})
	}
	return s.undo, err
}

// keepCopies copies the files that a call is about to change, and returns what records the changes once it has run.
func (s *Session) keepCopies(turn int, paths []string) (settle func(), _ error) {
	if len(paths) == 0 {
		return func() {}, nil
	}
	s.mu.Lock()
	copies, err := s.copies()
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	kept, err := copies.Keep(turn, paths)
	return func() {
		if err := copies.Settle(kept); err != nil {
			s.journal.notice(protocol.LevelWarning, "A change could not be recorded for undo: "+err.Error())
		}
	}, err
}

// changes lists what a turn changed. The caller holds mu and a claim.
func (s *Session) changes(turn int) []protocol.Change {
	changes := []protocol.Change{}
	copies, err := s.copies()
	if err != nil {
		// No call could change a file without its copy being kept.
		slog.Warn("cannot open the undo copies", "session", s.id, "error", err)
		return changes
	}
	for _, change := range copies.Changes(turn) {
		changes = append(changes, protocol.Change{Path: s.vault.Name(change.Path), URI: FileURI(change.Path), Kind: change.Kind, NoUndo: change.NoUndo})
	}
	return changes
}

// Undo puts back the files that a turn changed, or the one with the given URI.
// A file that has changed since is left alone unless force is set, and then its newer text is saved first.
func (s *Session) Undo(turn int, uri string, force bool) (result protocol.UndoResult, err error) {
	options := undo.Options{Force: force, Refuse: func(path string) string {
		if s.manager.unsaved.within(s.vault.Volume(), path) != "" {
			return "it has unsaved typing in the editor; save it first"
		}
		return ""
	}}
	if uri != "" {
		if options.Path, err = s.changedFile(turn, uri); err != nil {
			return result, err
		}
	}
	_, err = s.update(func() error {
		if s.turn != nil {
			return errBusy
		}
		if len(s.changes(turn)) == 0 {
			return fmt.Errorf("turn %d changed no file that Chaperone kept a copy of", turn)
		}
		files, err := s.undo.Undo(turn, options)
		if err != nil {
			return err
		}
		for _, file := range files {
			result.Files = append(result.Files, protocol.UndoneFile{Path: s.vault.Name(file.Path), URI: FileURI(file.Path), Outcome: file.Outcome, Detail: file.Detail})
		}
		s.noteUndone(result.Files)
		s.journal.note(protocol.Event{Type: protocol.EventUndo, Turn: turn, Undo: &result})
		return nil
	})
	return result, err
}

// changedFile returns the path under which the undo store knows the file of a receipt.
func (s *Session) changedFile(turn int, uri string) (string, error) {
	path, err := FilePath(uri)
	if err != nil {
		return "", err
	}
	// The editor may know the vault by another path. The file itself may be a link, so only its folder is resolved.
	if folder, err := vault.Resolve(filepath.Dir(path)); err == nil {
		path = filepath.Join(folder, filepath.Base(path))
	}
	if _, inside := s.vault.Rel(path); inside {
		return path, nil
	}
	// A receipt from before the vault was moved has the old URI, but its relative path still holds.
	events, err := s.manager.Store.Events(s.id, 0)
	for _, event := range events {
		if event.Turn != turn || event.Result == nil {
			continue
		}
		for _, change := range event.Result.Receipt.Changed {
			if change.URI == uri {
				path = s.vault.Abs(change.Path)
			}
		}
	}
	return path, err
}

func (s *Session) undone() []string {
	names, _ := os.ReadFile(s.dir(undoneFile)) // Most of the time there is none.
	return strings.FieldsFunc(string(names), func(r rune) bool { return r == 0 })
}

func (s *Session) noteUndone(files []protocol.UndoneFile) {
	names := s.undone()
	for _, file := range files {
		if file.Outcome == undo.Restored {
			names = appendNew(names, file.Path)
		}
	}
	if err := os.WriteFile(s.dir(undoneFile), []byte(strings.Join(names, "\x00")), 0o600); err != nil {
		slog.Warn("cannot keep an undo for the next prompt", "session", s.id, "error", err)
	}
}

// addUndone tells the model which of its changes no longer stand, so that it does not build on them.
func (c *composer) addUndone() {
	names := slices.DeleteFunc(c.session.undone(), func(name string) bool { return c.now.View.Marks(name).Private != "" })
	if c.tellsOfUndo = len(names) > 0; c.tellsOfUndo {
		text := "The user undid your changes to these files:\n" + shorten(strings.Join(names, "\n"), maxShownBytes)
		c.items = append(c.items, briefing.Item{Name: "Undo", Text: text, Why: "the agent must know what was put back"})
	}
}

// moveCopies points the undo copies of a vault's sessions at its new place.
func (m *Manager) moveCopies(from, to string) error {
	records, err := m.Store.Sessions(from)
	for _, record := range records {
		err = errors.Join(err, undo.Move(m.sessionDir(record.ID, "undo"), from, to))
	}
	return err
}
