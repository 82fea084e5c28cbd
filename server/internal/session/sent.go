package session

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"chaperone/protocol"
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

// NotesChanged tells each open session, in the background, of the notes that it has sent and that are private now.
func (m *Manager) NotesChanged() {
	m.spawn(func() {
		for _, s := range m.loaded() {
			s.warnOfSentNotes()
		}
	})
}

// Renamed keeps what was private or locked so under its new name. The paths are relative to the vault.
func (v *Vault) Renamed(from, to string) error {
	m := v.manager
	defer m.SettingsChanged()
	err := m.Settings.Rename(v.Root(), from, to)
	if err := m.Store.RenameSentFiles(v.Abs(from), v.Abs(to)); err != nil {
		slog.Warn("cannot follow a renamed file", "error", err)
	}
	return err
}

// warnOfSentNotes says, once for each, which notes are private now but reached this session's model before.
func (s *Session) warnOfSentNotes() {
	s.warning.Lock()
	defer s.warning.Unlock()
	store := s.manager.Store
	quoted, quotedErr := store.SentFiles(s.id, true)
	named, namedErr := store.SentFiles(s.id, false)
	now, err := s.snapshot()
	if errors.Join(quotedErr, namedErr, err) != nil {
		return // The next turn looks again.
	}
	var private, texts, names []string
	sent := slices.Concat(quoted, named)
	isPrivate := now.View.PrivateAmong(sent)
	for i, path := range sent {
		if !isPrivate[path] {
			continue
		}
		private = append(private, path)
		// A command that read a whole folder has quoted the files of it that it named.
		holds := func(folder string) bool { return isBeneath(folder, path) }
		if i < len(quoted) || slices.ContainsFunc(quoted, holds) {
			texts = append(texts, s.vault.Name(path))
		} else {
			names = append(names, s.vault.Name(path))
		}
	}
	if len(private) == 0 {
		return
	}
	text := sentEarlier(texts, "text") + sentEarlier(names, "name") +
		"What was sent stays in this conversation, so start a new session to leave it behind."
	if s.journal.add(protocol.Event{Type: protocol.EventNotice, Level: protocol.LevelWarning, Text: text}) == nil {
		_ = store.ForgetSentFiles(s.id, private) // At worst the warning comes again.
	}
}

// sentEarlier is the sentence for the files of which that part was sent, or "" for none.
func sentEarlier(files []string, part string) string {
	const most = 10
	switch len(files) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s is private now, but its %s was sent to the model earlier in this chat. ", files[0], part)
	}
	list := strings.Join(files[:min(len(files), most)], ", ")
	if len(files) > most {
		list += fmt.Sprintf(" and %d more", len(files)-most)
	}
	return fmt.Sprintf("These are private now, but the %s of each was sent to the model earlier in this chat: %s. ", part, list)
}
