package session

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"chaperone/capabilities"
	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/store"
	"chaperone/server/internal/vault"
)

// A Vault is a folder in which sessions run, with the judge of their calls.
type Vault struct {
	*vault.Vault
	Judge *judge.Judge

	manager *Manager

	mu sync.Mutex
	// defaultModes are the global and the vault's own, as last seen.
	defaultModes [2]permissions.Mode
}

// Vault returns the vault in a folder. Every path to one folder gives the same vault.
func (m *Manager) Vault(folder string) (*Vault, error) {
	files, err := vault.Open(folder)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	v, known := m.vaults[files.Root()]
	if !known {
		j := m.judges.Open(files)
		v = &Vault{Vault: j.Vault(), Judge: j, manager: m}
		m.vaults[files.Root()] = v
	}
	m.mu.Unlock()
	if !known {
		v.defaultModeChanged()
	}
	return v, nil
}

// Manager is the manager that opened the vault.
func (v *Vault) Manager() *Manager { return v.manager }

// present fails if the folder has gone since it was opened.
func (v *Vault) present() error {
	_, err := vault.Open(v.Root())
	return err
}

// Options describe a new session. The zero value takes every default from the settings.
type Options struct {
	Mode          *protocol.Mode
	Engine, Model string
	Unattended    bool
}

// NewSession stores a new session. It does not start the agent; [Session.Warm] does.
func (v *Vault) NewSession(options Options) (*Session, error) {
	m := v.manager
	// Without settings the default mode is unknown, and must not be guessed.
	effective, err := m.Settings.For(v.Root())
	if err != nil && options.Mode == nil {
		return nil, err
	}
	var mode permissions.Mode
	name := cmp.Or(options.Engine, capabilities.Default)
	if err == nil {
		mode, name = effective.Mode, cmp.Or(options.Engine, effective.Global.DefaultEngine)
	}
	if options.Mode != nil {
		if mode, err = permissions.ParseMode(string(*options.Mode)); err != nil {
			return nil, err
		}
	}
	if m.Engines[name] == nil {
		return nil, fmt.Errorf("unknown engine %q: use one of %s", name, strings.Join(slices.Sorted(maps.Keys(m.Engines)), ", "))
	}
	record := store.Session{
		ID: uuid.NewString(), Vault: v.Root(), Engine: name, Model: options.Model,
		Mode: protocol.Mode(mode), Unattended: options.Unattended, Updated: time.Now().UTC(),
	}
	if err := m.Store.AddSession(record); err != nil {
		return nil, err
	}
	return m.load(record, v)
}

// Sessions lists the vault's sessions, latest first: all of them, or those whose title, prompts or replies hold the words of query.
func (v *Vault) Sessions(query string) ([]protocol.Session, error) {
	m := v.manager
	m.closeCutTurns()
	found, err := m.Store.SearchSessions(v.Root(), store.ParseWords(query))
	if err != nil {
		return nil, err
	}
	sessions := []protocol.Session{}
	for _, record := range found {
		state := stateOf(record.Session)
		if s := m.lookup(record.ID); s != nil {
			state = s.State()
		}
		state.Excerpt = record.Excerpt
		sessions = append(sessions, state)
	}
	return sessions, nil
}

// Approvals lists what this process can answer in the vault: its own turns' approvals, and every open proposal.
func (v *Vault) Approvals() ([]protocol.Approval, error) {
	v.manager.closeCutTurns()
	approvals, err := v.manager.Store.OpenApprovals(v.Root())
	return slices.DeleteFunc(stillOpen(approvals), func(a protocol.Approval) bool {
		_, ours := v.manager.waiters.Load(a.ID)
		return !ours && a.Kind != protocol.ApprovalProposal
	}), err
}

// IsNew reports whether the vault has neither chats nor settings of its own.
func (v *Vault) IsNew() (bool, error) {
	known, err := v.manager.knownVaults()
	return !slices.Contains(known, v.Root()), err
}

func (m *Manager) knownVaults() ([]string, error) {
	withChats, err := m.Store.Vaults()
	if err != nil {
		return nil, err
	}
	withSettings, err := m.Settings.Vaults()
	return slices.Compact(slices.Sorted(slices.Values(append(withChats, withSettings...)))), err
}

// GoneVaults lists the vaults that have chats or settings and are no longer on the disk.
func (m *Manager) GoneVaults() ([]string, error) {
	known, err := m.knownVaults()
	return slices.DeleteFunc(known, func(root string) bool {
		_, err := os.Stat(root)
		return !errors.Is(err, fs.ErrNotExist)
	}), err
}

// Adopt takes over the chats and settings of a vault that is gone from its old place.
func (v *Vault) Adopt(from string) error {
	m := v.manager
	gone, err := m.GoneVaults()
	if err != nil {
		return err
	}
	if !slices.Contains(gone, from) {
		return fmt.Errorf("%s is not a vault that has gone: it is still there, or has no chats or settings", from)
	}
	for _, s := range m.loaded() {
		if s.vault.Root() == from {
			s.stop()
			m.forget(s)
		}
	}
	// Settings go first, so that a chat never runs here without the deny rules that it had there.
	if err := m.Settings.MoveVault(from, v.Root()); err != nil {
		return err
	}
	defer m.SettingsChanged()
	return errors.Join(v.TakeOver(m.life, from), m.moveCopies(from, v.Root()), m.Store.MoveVault(from, v.Root()))
}
