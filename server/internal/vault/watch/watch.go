// Package watch reports what has changed in a set of folders, up to the very moment at which it is asked.
//
// That is what lets a decision rest on it, and what fsnotify cannot give: its events arrive some time later.
// Only Linux has such a watcher. Elsewhere [New] fails, and the caller looks at every file instead.
package watch

// A Change is a name that was made, written, moved or removed.
type Change struct {
	Path string
	Dir  bool
}
