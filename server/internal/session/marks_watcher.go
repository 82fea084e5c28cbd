package session

import (
	"maps"
	"slices"
	"time"

	"chaperone/protocol"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/vault"
)

const (
	marksPoll = 300 * time.Millisecond
	// restFactor keeps surveys to a tenth of one core, however much a build changes.
	restFactor = 10
)

// A marksWatcher surveys the vaults between calls, so that the user hears at once what has become of a private note,
// and the memory has seen a new one before it is moved. No decision rests on it.
type marksWatcher struct {
	manager *Manager
	nudged  chan struct{}
	last    map[*Vault]marksState
}

type marksState struct {
	index    *vault.Index
	settings *settings.Effective
}

func newMarksWatcher(m *Manager) marksWatcher {
	return marksWatcher{manager: m, nudged: make(chan struct{}, 1), last: map[*Vault]marksState{}}
}

// NotesChanged has the vaults surveyed soon, even where the system does not report changes.
func (m *Manager) NotesChanged() {
	select {
	case m.marks.nudged <- struct{}{}:
	default:
	}
}

func (w marksWatcher) run() {
	m := w.manager
	for {
		nudged := false
		select {
		case <-m.life.Done():
			return
		case <-w.nudged:
			nudged = true
		case <-time.After(marksPoll):
		}
		m.mu.Lock()
		vaults := slices.Collect(maps.Values(m.vaults))
		m.mu.Unlock()
		start, anyChanged := time.Now(), false
		busy := slices.ContainsFunc(m.loaded(), func(s *Session) bool { return s.running() != nil && s.mask.wrapperInUse() != nil })
		for _, v := range vaults {
			if v.Surveyed() && (nudged || busy || v.Watched()) {
				anyChanged = w.survey(v) || anyChanged
			}
		}
		rest := time.After(min(restFactor*time.Since(start), 10*time.Second))
		if anyChanged || nudged {
			for _, s := range m.loaded() {
				s.mask.follow()
				s.news.update()
			}
		}
		select {
		case <-m.life.Done():
		case <-rest:
		}
	}
}

// survey reports whether a vault's marks have changed. A failure is left for the next prompt to tell.
func (w marksWatcher) survey(v *Vault) bool {
	m := w.manager
	_ = m.Settings.SyncLists(v.Root())
	now, err := v.Judge.Now()
	if err != nil {
		return false
	}
	index, err := v.Index(m.life, nil)
	last := w.last[v]
	if err != nil || last == (marksState{index, now.Settings}) {
		return false
	}
	w.last[v] = marksState{index, now.Settings}
	if last.index != nil && (!index.Private.Equal(last.index.Private) || !index.Locked.Equal(last.index.Locked)) {
		m.changed(protocol.TopicSettings)
	}
	for _, listener := range m.audience() {
		if listener.Marks != nil {
			listener.Marks(v)
		}
	}
	return true
}
