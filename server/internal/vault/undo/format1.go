package undo

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// fromFormat1 reads a turn that was stored as the states of paths, before and after, with no moves and no IDs.
func fromFormat1(data []byte) (*turn, error) {
	var old struct {
		Files map[string]struct {
			Before, After state
			Mixed         bool
		}
		Pending []struct {
			Roots, Above []string
			Before       map[string]state
		}
	}
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, err
	}
	t := &turn{}
	for _, path := range slices.Sorted(maps.Keys(old.Files)) {
		change := old.Files[path]
		before, after := fromOpaque(change.Before), fromOpaque(change.After)
		if before.exists() {
			t.Records = append(t.Records, &record{Home: path, Before: before, Mixed: change.Mixed})
		}
		if after.exists() {
			t.Records = append(t.Records, &record{At: path, After: after, Mixed: change.Mixed})
		}
	}
	t.tidy()
	t.pairMoves()
	for _, call := range old.Pending {
		all := watches{}
		for _, path := range slices.Concat(call.Roots, call.Above, slices.Collect(maps.Keys(call.Before))) {
			all[path] = &watch{Before: fromOpaque(call.Before[path]), Written: true}
		}
		t.Pending = append(t.Pending, &Call{Watches: all})
	}
	return t, nil
}

// fromOpaque converts what had no copy, and was known by its size and time.
func fromOpaque(s state) state {
	if s.Kind != "opaque" {
		return s
	}
	_, _ = fmt.Sscan(string(s.Content), &s.Size, &s.Modified) // What could not be examined has neither.
	if s.Kind, s.Content = file, ""; strings.HasPrefix(s.NoCopy, "the folder") || s.NoCopy == "it could not all be read" {
		s.Kind = folder
	}
	return s
}

// pairMoves makes one move of a deletion and a creation with the same content, so that neither is undone alone.
func (t *turn) pairMoves() {
	gone := map[state][]*record{}
	key := func(s state) state { s.NoCopy = ""; return s }
	for _, r := range t.Records {
		if r.deleted() && (r.Before.Kind == file || r.Before.Modified != 0) {
			gone[key(r.Before)] = append(gone[key(r.Before)], r)
		}
	}
	t.Records = slices.DeleteFunc(t.Records, func(next *record) bool {
		sources := gone[key(next.After)]
		if !next.created() || len(sources) == 0 {
			return false
		}
		r := sources[0]
		r.At, r.After, r.Moved, r.TwoRows, gone[key(next.After)] = next.At, r.Before, true, true, sources[1:]
		return true
	})
}
