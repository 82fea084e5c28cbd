//go:build !linux

package watch

import "errors"

// A Watcher cannot be had on this system.
type Watcher struct{}

// New fails.
func New() (*Watcher, error) { return nil, errors.ErrUnsupported }

// Add fails.
func (*Watcher) Add(string) error { return errors.ErrUnsupported }

// Drain vouches for nothing.
func (*Watcher) Drain() (changes []Change, complete bool) { return nil, false }

// Close does nothing.
func (*Watcher) Close() {}
