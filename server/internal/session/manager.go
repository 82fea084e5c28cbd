package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"chaperone/protocol"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/store"
	"chaperone/server/internal/vault/mask"
)

// A Listener hears what happens in a manager. Its functions may be nil. They must not wait, nor call the manager.
type Listener struct {
	// Event gets each event of the sessions that this process has opened, in order for each session.
	Event func(protocol.Event)
	// Changed gets a topic of [protocol.Changed].
	Changed func(topic string)
	// Marks is told that what is private in a vault, or the state of its lists, may have changed.
	Marks func(*Vault)
}

// tidyAfter is long enough not to get in the way of a quick next prompt. Left alone, Go takes minutes.
const tidyAfter = 5 * time.Second

// A Manager holds the vaults and sessions that one process has open. It is safe for concurrent use.
type Manager struct {
	Services
	Store *store.Store

	life context.Context
	end  context.CancelFunc
	// background counts the goroutines that Close waits for.
	background sync.WaitGroup
	// waiters maps the id of each approval that a call waits for to its *waiter.
	waiters      sync.Map
	rulesChanged signal
	unsaved      unsaved
	// Masking says, after one probe, what can be masked on this machine.
	Masking judge.Masking
	judges  *judge.Panel
	marks   marksWatcher
	// tidying returns unused memory to the system once no turn has ended for a while.
	tidying *time.Timer

	mu        sync.Mutex
	vaults    map[string]*Vault
	sessions  map[string]*Session
	listeners []*Listener
}

// Open opens the database, closes the turns that a dead server left open, and starts to watch for outside changes.
func Open(services Services) (*Manager, error) {
	db, err := store.Open(services.Settings.Dirs().Data)
	if err != nil {
		return nil, err
	}
	m := &Manager{Services: services, Store: db, vaults: map[string]*Vault{}, sessions: map[string]*Session{}}
	m.life, m.end = context.WithCancel(context.Background())
	m.Masking = sync.OnceValues(func() (bool, error) { return mask.Probe(m.life, m.Binary) })
	m.judges, m.marks = judge.NewPanel(m.Settings, m.Masking), newMarksWatcher(m)
	m.tidying = time.AfterFunc(tidyAfter, debug.FreeOSMemory)
	m.closeCutTurns()
	m.background.Go(m.watch)
	m.background.Go(m.marks.run)
	return m, nil
}

// Close stops every turn and agent, and closes the database.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.end()
	m.mu.Unlock()
	var stopping sync.WaitGroup
	for _, s := range m.loaded() {
		stopping.Go(s.stop)
	}
	stopping.Wait()
	m.background.Wait()
	m.tidying.Stop()
	m.judges.Close()
	return m.Store.Close()
}

// spawn runs work in the background, unless the manager is closing.
func (m *Manager) spawn(work func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.life.Err() == nil {
		m.background.Go(work)
	}
}

// Listen adds a listener, and returns the function that removes it.
func (m *Manager) Listen(listener Listener) (stop func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.listeners = append(slices.Clone(m.listeners), &listener)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.listeners = slices.DeleteFunc(slices.Clone(m.listeners), func(l *Listener) bool { return l == &listener })
	}
}

func (m *Manager) audience() []*Listener {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.listeners
}

func (m *Manager) publish(event protocol.Event) {
	for _, listener := range m.audience() {
		if listener.Event != nil {
			listener.Event(event)
		}
	}
}

func (m *Manager) changed(topic string) {
	for _, listener := range m.audience() {
		if listener.Changed != nil {
			listener.Changed(topic)
		}
	}
}

// Session returns an open or stored session.
func (m *Manager) Session(id string) (*Session, error) {
	if s := m.lookup(id); s != nil {
		return s, nil
	}
	record, err := m.record(id)
	if err != nil {
		return nil, err
	}
	vault, err := m.Vault(record.Vault)
	if err != nil {
		return nil, err
	}
	return m.load(record, vault)
}

func (m *Manager) record(id string) (store.Session, error) {
	record, err := m.Store.Session(id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w %q", errUnknown, id)
	}
	return record, err
}

func (m *Manager) lookup(id string) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sessions[id]
}

func (m *Manager) loaded() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.sessions))
}

func (m *Manager) load(record store.Session, vault *Vault) (*Session, error) {
	last, err := m.Store.LastSeq(record.ID)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.sessions[record.ID]; s != nil {
		return s, nil
	}
	s := m.newSession(record, vault, last, m.publish)
	m.sessions[s.id] = s
	return s, nil
}

// newSession returns a session that publishes its events after the seq last.
func (m *Manager) newSession(record store.Session, vault *Vault, last int64, publish func(protocol.Event)) *Session {
	s := &Session{
		id: record.ID, manager: m, vault: vault, record: record, told: map[string]bool{},
		journal: &journal{id: record.ID, store: m.Store, publish: publish, published: last},
		process: process{busy: make(chan struct{}, 1)},
	}
	s.lock, s.mask.session, s.news.session, s.news.releasedUntil = flock.New(s.dir("lock")), s, s, time.Now()
	s.life, s.end = context.WithCancel(m.life)
	return s
}

func (m *Manager) forget(s *Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sessions[s.id] == s {
		delete(m.sessions, s.id)
	}
}

// closeCutTurns finds the turns whose servers have died. One that cannot be closed now is closed by its next driver.
func (m *Manager) closeCutTurns() {
	records, err := m.Store.RunningSessions()
	if err != nil {
		slog.Warn("cannot look for unfinished turns", "error", err)
	}
	for _, record := range records {
		if s := m.lookup(record.ID); s != nil {
			_ = s.refresh()
		} else if vault, err := m.Vault(record.Vault); err == nil {
			// The session is not loaded, or this process's client would be sent another window's chat from now on.
			s = m.newSession(record, vault, math.MaxInt64, func(protocol.Event) {})
			_ = s.refresh()
			s.end()
		}
	}
}

// A signal wakes all who wait for the next time that something happens.
type signal struct {
	mu     sync.Mutex
	raised chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	return s.raised
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}
