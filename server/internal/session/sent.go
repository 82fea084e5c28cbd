package session

import (
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"

	"chaperone/server/internal/engine"
	"chaperone/server/internal/vault/briefing"
)

// A session keeps a record of the files whose text or name its model was sent. When one of them becomes private
// it is hidden from then on, but the conversation still holds it, and the user has to be told.

// noteMessage records what a prompt is about to send, and what the agent adds to the first one.
func (s *Session) noteMessage(m *message, offer engine.Offer) error {
	items := m.items
	if m.hasContext && offer.LoadedMemory != "" {
		now, err := s.snapshot()
		if err != nil {
			return err
		}
		items = slices.Concat(items, briefing.Source{View: now.View}.UserMemory(offer.LoadedMemory))
	}
	var quoted, named []string
	for _, item := range items {
		switch {
		case item.Withheld:
		case item.Path == "" || strings.HasSuffix(item.Name, "/"):
			named = append(named, s.vault.Named(item.Text)...)
		case item.Why == briefing.WhyActive:
			named = append(named, item.Path)
		default:
			quoted = append(quoted, item.Path)
		}
	}
	if m.tellsOfUndo {
		_ = os.Remove(s.dir(undoneFile)) // At worst the model is told twice.
	}
	return errors.Join(s.manager.Store.AddSentFiles(s.id, quoted, true), s.noteNames(named))
}

// noteResult records the files that the output of a search or a command names.
func (t *Turn) noteResult(c call, output string) {
	if c.Tool == toolGrep || c.Tool == "Glob" || isShell(c.Call.Call) {
		if err := t.session.noteNames(t.session.vault.Named(output)); err != nil {
			t.stop(err)
		}
	}
}

// noteNames leaves out the files that are private already: those only share their name with the one that was listed.
func (s *Session) noteNames(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	now, err := s.snapshot()
	if err != nil {
		return err
	}
	private := now.View.PrivateAmong(paths)
	return s.manager.Store.AddSentFiles(s.id, slices.DeleteFunc(paths, func(path string) bool { return private[path] }), false)
}

// Renamed keeps what was private or locked so under its new name. The paths are relative to the vault.
func (v *Vault) Renamed(from, to string) error {
	m := v.manager
	defer m.SettingsChanged()
	if err := v.ExpectRename(m.life, from, to); err != nil {
		slog.Warn("cannot remember a rename", "error", err)
	}
	err := m.Settings.Rename(v.Root(), from, to)
	if err := m.Store.RenameSentFiles(v.Abs(from), v.Abs(to)); err != nil {
		slog.Warn("cannot follow a renamed file", "error", err)
	}
	return err
}
