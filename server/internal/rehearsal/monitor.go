package rehearsal

import (
	"context"
	"sync"
)

// A monitor is a mutex that can wait for a change to what it guards.
type monitor struct {
	sync.Mutex
	changed chan struct{}
}

// change runs f under the lock, and wakes those who wait.
func (m *monitor) change(f func()) {
	m.Lock()
	defer m.Unlock()
	f()
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// await returns once ready, which runs under the lock, is true.
func (m *monitor) await(ctx context.Context, ready func() bool) error {
	for {
		m.Lock()
		if ready() {
			m.Unlock()
			return nil
		}
		if m.changed == nil {
			m.changed = make(chan struct{})
		}
		changed := m.changed
		m.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
