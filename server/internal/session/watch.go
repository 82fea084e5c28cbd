package session

import (
	"log/slog"
	"maps"
	"slices"
	"time"

	"chaperone/permissions"
	"chaperone/protocol"
)

// storePoll is how soon another process's events and proposals are seen. SQLite has no way to be told.
const storePoll = 500 * time.Millisecond

// watch follows the settings files and the database until the manager closes.
func (m *Manager) watch() {
	defer m.Settings.Watch(m.SettingsChanged)()
	seen, _ := m.Store.Revision()
	ticker := time.NewTicker(storePoll)
	defer ticker.Stop()
	for {
		select {
		case <-m.life.Done():
			return
		case <-ticker.C:
		}
		for _, s := range m.loaded() {
			s.mend()
		}
		revision, err := m.Store.Revision()
		if err != nil || revision == seen {
			continue
		}
		seen = revision
		for _, s := range m.loaded() {
			if err := s.journal.follow(); err != nil {
				slog.Warn("cannot follow a session", "session", s.id, "error", err)
			}
			_ = s.refresh() // A session that was deleted elsewhere says so when it is next used.
		}
		m.changed(protocol.TopicInbox)
	}
}

// mend sees to what changes nothing in the database: a server or an idle agent that has died, or a disk that has room again.
func (s *Session) mend() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mendCutTurn()
	if agent := s.process.agent; s.turn == nil && agent != nil && hasEnded(agent) {
		s.manager.spawn(s.Release)
	}
}

// SettingsChanged applies a change of settings to open sessions. The watcher calls it, and so should
// whoever has just made one, so that it holds before their reply is sent. Calling it twice does no harm.
func (m *Manager) SettingsChanged() {
	m.mu.Lock()
	vaults := slices.Collect(maps.Values(m.vaults))
	m.mu.Unlock()
	for _, vault := range vaults {
		if vault.defaultModeChanged() {
			m.clearOverrides(vault.Root())
		}
	}
	m.rulesChanged.raise()
	m.changed(protocol.TopicSettings)
	m.NotesChanged()
}

// SetDefaultMode sets the mode of new sessions in a vault or, when root is empty, in all. It clears their overrides.
func (m *Manager) SetDefaultMode(root string, mode protocol.Mode) error {
	parsed, err := permissions.ParseMode(string(mode))
	if err != nil {
		return err
	}
	if err := m.Settings.SetDefaultMode(root, parsed); err != nil {
		return err
	}
	m.clearOverrides(root)
	m.SettingsChanged()
	return nil
}

func (m *Manager) clearOverrides(root string) {
	for _, s := range m.loaded() {
		if root == "" || s.vault.Root() == root {
			s.clearOverride()
		}
	}
}

// defaultModeChanged reports whether the global or the vault's default mode differs from when it was last asked.
func (v *Vault) defaultModeChanged() bool {
	effective, err := v.manager.Settings.For(v.Root())
	if err != nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	before := v.defaultModes
	v.defaultModes = [2]permissions.Mode{effective.Global.DefaultMode, effective.VaultMode}
	return before != v.defaultModes
}
