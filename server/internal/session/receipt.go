package session

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/undo"
)

// addToReceipt notes what a finished call read, fetched, and may have changed unseen.
func (t *Turn) addToReceipt(c call, effects permissions.Effects, succeeded bool) {
	// A command that fails may have printed a file first. A file tool that fails has not.
	// Our grep lists the files that it quoted, not the folder that it searched.
	if succeeded && c.Tool != toolGrep || isShell(c.Call.Call) {
		t.addReads(effects.Reads)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.receipt.Hosts = appendNew(t.receipt.Hosts, effects.Hosts...)
	for _, command := range effects.Opaque {
		t.receipt.Uncovered = appendNew(t.receipt.Uncovered, shorten(command, maxShownBytes))
	}
}

// addReads notes that the text of these files, or of files in these folders, reached the model.
func (t *Turn) addReads(paths []string) {
	s := t.session
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { _, err := os.Stat(path); return err != nil })
	if err := s.manager.Store.AddSentFiles(s.id, paths); err != nil {
		t.stop(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, path := range paths {
		t.receipt.Read = appendNew(t.receipt.Read, s.vault.Name(path))
	}
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// copies returns the session's undo store. The caller holds mu and a claim, since only the driver may have it open.
func (s *Session) copies() (_ *undo.Store, err error) {
	if s.undo == nil {
		s.undo, err = undo.Open(s.dir("undo"), undo.Limits{})
	}
	return s.undo, err
}

// keepCopies copies the files that a call is about to change, and returns what records the changes once it has run.
func (s *Session) keepCopies(turn int, effects permissions.Effects) (settle func(), _ error) {
	if len(changed(effects)) == 0 {
		return func() {}, nil
	}
	s.mu.Lock()
	copies, err := s.copies()
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	kept, err := copies.Keep(turn, changed(effects))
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
		if options.Path, err = FilePath(uri); err != nil {
			return result, err
		}
		// The editor may know the vault by another path. The file itself may be a link, so only its folder is resolved.
		if folder, err := vault.Resolve(filepath.Dir(options.Path)); err == nil {
			options.Path = filepath.Join(folder, filepath.Base(options.Path))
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
		s.journal.note(protocol.Event{Type: protocol.EventUndo, Turn: turn, Undo: &result})
		return nil
	})
	return result, err
}
