package undo

import (
	"cmp"
	"maps"
	"slices"
)

// observe returns what became of the watched paths, as records whose homes are the places before the call.
func (all watches) observe(r *reader, vault *finder) []*record {
	paths := slices.Sorted(maps.Keys(all))
	moved := all.findMoved(paths, vault)
	back := moved.reversed()
	var records []*record
	accounted := map[string]bool{}
	for _, home := range paths {
		w, at := all[home], moved.apply(home)
		_, hasMoved := moved[home]
		// Where case is ignored, "mv a A" has two watches on one file.
		if mover := all[back[at]]; !w.Before.exists() || !hasMoved && mover != nil && mover.Before.is(w.Before) {
			continue
		}
		rec := &record{Home: home, Before: w.Before}
		if back.apply(at) == home {
			rec.After = w.after(at, hasMoved, r)
		}
		if rec.After.exists() {
			rec.At, accounted[at] = at, true
		} else if !w.Removed && !w.Written {
			rec.Before.NoCopy = cmp.Or(w.Before.NoCopy, "it was only to be moved, and cannot be found")
		}
		if hasMoved || !rec.Before.same(rec.After) {
			records = append(records, rec)
		}
	}
	// Whatever else is now at a place that the call writes to is new.
	for _, path := range paths {
		if w := all[path]; w.Written && !accounted[path] && all.isNew(path, back) {
			if now, _ := r.read(path); now.exists() {
				created := &record{At: path, After: now}
				if now.Kind == folder && !w.Before.exists() {
					created.Before = w.Before // It may say that the folder's files are not known.
				}
				records = append(records, created)
			}
		}
	}
	return records
}

// isNew reports whether a path cannot hold something that came there, unwatched, in a moved folder.
func (all watches) isNew(path string, back renames) bool { return all[back.apply(path)] != nil }

// after returns the state of the watched thing, which would be at the path at. It is missing if the call deleted it.
func (w *watch) after(at string, hasMoved bool, r *reader) state {
	now := examine(at)
	switch {
	case !now.exists() || (now.Kind == folder) != (w.Before.Kind == folder):
		return state{}
	case w.Written && w.Before.Content == "" && now.Kind == file:
		return now
	case w.Written:
		now, _ = r.read(at)
		return now
	case w.Removed && !hasMoved && now.ID != "" && w.Before.ID != "" && now.ID != w.Before.ID:
		return state{} // Someone else has put a new one in its place.
	}
	// The call does not write to it, so any difference is someone else's doing.
	unchanged := w.Before
	unchanged.ID = now.ID
	return unchanged
}

// findMoved says which of the things that the call set out to move have moved, and to where.
func (all watches) findMoved(paths []string, vault *finder) renames {
	moved, taken := renames{}, map[string]bool{}
	var lost []string
	for _, home := range paths {
		w := all[home]
		if !w.Moved {
			continue
		}
		stay := moved.carry(home)
		at := lastOf(append([]string{stay}, w.Stops...), func(place string) bool { return examine(place).is(w.Before) })
		if at == "" {
			lost = append(lost, home)
		} else if taken[at] = true; at != stay {
			moved[home] = at
		}
	}
	// A file loses its ID on the way to another volume, and to a program that writes a new one in its place.
	for _, home := range lost {
		w, stay := all[home], moved.carry(home)
		if examine(stay).exists() && !w.Written && !w.Removed && w.Before.ID == "" {
			continue
		}
		at := lastOf(w.Stops, func(place string) bool {
			now, old := examine(place), all[place]
			// If the call may have deleted it, what is there may be a new file.
			return !taken[place] && now.Kind == w.Before.Kind && (old == nil || !now.is(old.Before)) && (!w.Removed || now.same(w.Before))
		})
		if at == "" {
			at = vault.find(w.Before.ID)
		}
		if at != "" && at != stay && !taken[at] {
			moved[home], taken[at] = at, true
		}
	}
	return moved
}

func lastOf(places []string, fits func(string) bool) string {
	for _, place := range slices.Backward(places) {
		if fits(place) {
			return place
		}
	}
	return ""
}
