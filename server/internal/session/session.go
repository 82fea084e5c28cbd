// Package session runs chats: their turns, their events, and the gate through which every tool call passes.
//
// A [Manager] holds a process's sessions. The language server and unattended runs are two front doors onto it.
// Nothing here knows LSP or any agent's wire format.
package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"chaperone/capabilities"
	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/store"
	"chaperone/server/internal/vault/undo"
)

// maxModelBytes bounds a model's name, which every session event repeats.
const maxModelBytes = 4 << 10

// A Session is one chat. It is safe for concurrent use.
type Session struct {
	id      string
	manager *Manager
	vault   *Vault
	journal *journal
	process process
	mask    masker
	news    marksNews
	// life ends when the session is closed or the server stops.
	life context.Context
	end  context.CancelFunc

	// mu is taken before the journal's lock, and after the process's and a turn's.
	mu       sync.Mutex
	record   store.Session
	override protocol.Mode
	pending  *protocol.Pending
	grants   []permissions.Rule
	gaps     []capabilities.Gap
	turn     *Turn
	// unstored is how the last turn ended, for as long as that could not be stored.
	unstored *protocol.PromptResult
	// denied are the last turn's denials, with their whole calls.
	denied []denial
	// waiting counts the approvals that the running turn waits for.
	waiting int
	// told holds the notices that are given only once.
	told map[string]bool
	// lock makes this process the session's driver while claims is above zero.
	lock   *flock.Flock
	claims int
	// undo is open only while this process drives the session, and once it is needed.
	undo *undo.Store
}

// ID identifies the session.
func (s *Session) ID() string { return s.id }

// Vault is where the session works.
func (s *Session) Vault() *Vault { return s.vault }

// State describes the session as it is now.
func (s *Session) State() protocol.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state()
}

func (s *Session) state() protocol.Session {
	state := stateOf(s.record)
	state.Override, state.Pending = s.override, s.pending
	if s.unstored != nil {
		state.State = protocol.StateIdle
	}
	if s.turn != nil {
		state.State = protocol.StateRunning
	}
	if s.waiting > 0 {
		state.State = protocol.StateWaiting
	}
	for _, gap := range s.gaps {
		blocking := gap.MustAccept && !slices.Contains(s.record.AcceptedGaps, gap.Name)
		state.Gaps = append(state.Gaps, protocol.Gap{Name: gap.Name, Text: gap.Text, Blocking: blocking})
	}
	return state
}

func stateOf(record store.Session) protocol.Session {
	state := protocol.Session{
		ID: record.ID, Vault: FileURI(record.Vault), Engine: record.Engine, Title: record.Title,
		State: protocol.StateIdle, Plan: record.Plan, Mode: record.Mode, Model: record.Model,
		Usage: record.Usage, Unattended: record.Unattended, Updated: record.Updated,
	}
	if record.Running {
		state.State = protocol.StateRunning
	}
	return state
}

// announce tells clients the session's state. The caller holds mu.
func (s *Session) announce() {
	s.journal.note(protocol.Event{Type: protocol.EventSession, Session: new(s.state())})
}

// tellOnce gives a warning, unless this server has given it in this session already.
func (s *Session) tellOnce(text string) { s.tellOnceOf(text, text) }

// tellOnceOf is tellOnce for a notice whose wording may vary while its subject stays the same.
func (s *Session) tellOnceOf(subject, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.told[subject] {
		s.told[subject] = true
		s.journal.notice(protocol.LevelWarning, text)
	}
}

// save stores a changed record and only then adopts it. The caller holds mu and a claim.
func (s *Session) save(change func(*store.Session)) error {
	record := s.record
	change(&record)
	if err := s.manager.Store.Apply(store.UpdateSession(record)); err != nil {
		return err
	}
	s.record = record
	return nil
}

// saveWith is save for a change that must be stored with its event, or not at all.
func (s *Session) saveWith(event protocol.Event, change func(*store.Session)) error {
	record := s.record
	change(&record)
	if err := s.journal.add(event, store.UpdateSession(record)); err != nil {
		return err
	}
	s.record = record
	return nil
}

// update runs a change as the session's driver, and announces the result.
func (s *Session) update(change func() error) (protocol.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.claim(claimPatience); err != nil {
		return protocol.Session{}, err
	}
	defer s.release()
	if err := change(); err != nil {
		return protocol.Session{}, err
	}
	s.announce()
	return s.state(), nil
}

// dir holds the session's lock, its engine's state and its undo copies.
func (s *Session) dir(names ...string) string { return s.manager.sessionDir(s.id, names...) }

func (m *Manager) sessionDir(id string, names ...string) string {
	return filepath.Join(append([]string{m.Settings.Dirs().Data, "sessions", id}, names...)...)
}

// History returns the session with its events after a seq, and its pending approvals.
func (s *Session) History(after int64) (protocol.SessionHistory, error) {
	if err := s.refresh(); err != nil {
		return protocol.SessionHistory{}, err
	}
	events, err := s.manager.Store.Events(s.id, after)
	if err != nil {
		return protocol.SessionHistory{}, err
	}
	approvals, err := s.manager.Store.UnclosedApprovals(s.id)
	return protocol.SessionHistory{Session: s.State(), Events: events, Approvals: stillOpen(approvals)}, err
}

// Rename sets the title.
func (s *Session) Rename(title string) (protocol.Session, error) {
	if strings.TrimSpace(title) == "" {
		return protocol.Session{}, errors.New("a title cannot be empty")
	}
	return s.update(func() error { return s.save(func(r *store.Session) { r.Title = titleFrom(title, 200) }) })
}

func titleFrom(text string, limit int) string {
	return shorten(strings.Join(strings.Fields(shorten(text, 4*limit)), " "), limit)
}

// SetModel chooses the model for the next turn. Empty means the engine's default.
func (s *Session) SetModel(model string) (protocol.Session, error) {
	if len(model) > maxModelBytes {
		return protocol.Session{}, fmt.Errorf("the model's name is over the limit of %d KB", maxModelBytes>>10)
	}
	return s.update(func() error { return s.save(func(r *store.Session) { r.Model = model }) })
}

// Close stops the session's turn and agent, and forgets its override and grants.
// The chat is kept, unless nothing was ever said in it.
func (s *Session) Close() error {
	s.stop()
	s.manager.forget(s)
	if !isBlank(s.stored()) {
		return nil
	}
	if err := s.erase(isBlank); !errors.Is(err, errElsewhere) {
		return err
	}
	return nil
}

func isBlank(record store.Session) bool { return record.Title == "" && !record.Unattended }

// stored returns the record as this process last saw it.
func (s *Session) stored() store.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.record
}

// stop ends the session's life and waits for its turn and agent.
func (s *Session) stop() {
	s.mu.Lock()
	s.end()
	turn := s.turn
	s.mu.Unlock()
	// The agent goes first: its turn then ends at once, even if it ignores being interrupted.
	s.stopAgent(func() bool { return true })
	if turn != nil {
		<-turn.done
	}
}
