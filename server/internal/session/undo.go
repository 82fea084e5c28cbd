package session

import (
	"cmp"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"chaperone/permissions"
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
		m := s.manager
		s.undo, err = undo.Open(undo.Config{
			Dir: s.dir("undo"), Vault: s.vault.Root(), Saved: filepath.Join(m.Settings.Dirs().Data, "saved"), Stores: m.undoStores,
		})
	}
	return s.undo, err
}

// undoStores lists the undo folders of all chats, whichever server drives them.
func (m *Manager) undoStores() (dirs []string) {
	chats, _ := os.ReadDir(m.sessionDir("")) // Without the list, no copy is dropped.
	for _, chat := range chats {
		dirs = append(dirs, m.sessionDir(chat.Name(), "undo"))
	}
	return dirs
}

// keepCopies keeps what is needed to undo a call's operations, and returns what records the changes once it has run.
func (s *Session) keepCopies(turn int, c call, effects permissions.Effects) (settle func(), _ error) {
	isScratch := c.scratch()
	operations := slices.DeleteFunc(slices.Clone(effects.Operations), func(op permissions.Operation) bool {
		return isScratch(op.Path) && (op.Kind != permissions.OpMove || isScratch(op.From))
	})
	if len(operations) == 0 {
		return func() {}, nil
	}
	s.mu.Lock()
	copies, err := s.copies()
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	running, err := copies.Begin(turn, operations)
	return func() {
		if err := copies.End(running); err != nil {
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
		changes = append(changes, protocol.Change{
			Path: s.vault.Name(change.Path), URI: FileURI(change.Path), Kind: change.Kind, From: s.vault.Name(change.From), NoUndo: change.NoUndo,
		})
	}
	return changes
}

// Undo puts back the files that a turn changed, or the one with the given URI.
// A change that is in conflict is left alone unless force is set. Whatever is removed or overwritten is saved first.
func (s *Session) Undo(turn int, uri string, force bool) (result protocol.UndoResult, err error) {
	options := undo.Options{Force: force, Refuse: func(path string) string {
		if s.manager.unsaved.within(s.vault.Volume(), path) != "" {
			return "it has unsaved typing in the editor; save it first"
		}
		return ""
	}}
	// Broken settings must not stand in the way of an undo.
	if now, err := s.snapshot(); err == nil {
		options.Private = func(path string) bool { return now.View.Marks(path).Private != "" }
	}
	if uri != "" {
		if options.Path, err = s.changedFile(turn, uri); err != nil {
			return result, err
		}
	}
	_, err = s.update(func() error {
		if s.turn != nil {
			return errBusy
		}
		copies, err := s.copies()
		if err != nil {
			return err
		}
		files, err := copies.Undo(turn, options)
		if err != nil {
			return err
		}
		for _, file := range files {
			result.Files = append(result.Files, undoneFileOf(s.vault.Vault, file))
		}
		s.noteUndone(result.Files, s.changes(turn))
		s.journal.note(protocol.Event{Type: protocol.EventUndo, Turn: turn, Undo: &result})
		return nil
	})
	return result, err
}

func undoneFileOf(v *vault.Vault, file undo.Undone) protocol.UndoneFile {
	undone := protocol.UndoneFile{Path: v.Name(file.Path), URI: FileURI(file.Path), Outcome: file.Outcome, Detail: file.Detail}
	if file.Now != "" {
		undone.NowPath, undone.NowURI = v.Name(file.Now), FileURI(file.Now)
	}
	for _, path := range file.Saved {
		undone.Saved = cmp.Or(undone.Saved, &protocol.SavedCopies{})
		undone.Saved.URIs = append(undone.Saved.URIs, FileURI(path))
	}
	return undone
}

// changedFile returns the path under which the undo store knows the file of a receipt.
func (s *Session) changedFile(turn int, uri string) (string, error) {
	path, err := FilePath(uri)
	if err != nil {
		return "", err
	}
	// FilePath leaves the bytes of a name that is not UTF-8 escaped.
	if parsed, err := url.Parse(uri); err == nil && !utf8.ValidString(parsed.Path) {
		path = parsed.Path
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

func (s *Session) noteUndone(files []protocol.UndoneFile, changes []protocol.Change) {
	names, oldNames := s.undone(), map[string]string{}
	for _, change := range changes {
		oldNames[change.Path] = change.From
	}
	for _, file := range files {
		if file.Outcome == undo.Restored {
			names = appendNew(names, file.Path, cmp.Or(oldNames[file.Path], file.Path))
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
