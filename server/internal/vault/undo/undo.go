package undo

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/disk"
)

// The kinds of change.
const (
	Created = "created"
	Edited  = "edited"
	Deleted = "deleted"
)

// A Change is what a turn did to one file, link or empty folder.
type Change struct {
	// Path is absolute.
	Path string
	Kind string
	// NoUndo says why it cannot be undone.
	NoUndo string
}

// Changes returns what a turn's settled calls changed, by path.
func (s *Store) Changes(number int) []Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.turns[number]; t != nil {
		return t.changes()
	}
	return nil
}

func (t *turn) changes() []Change {
	// A folder that came or went with its files is told of by them.
	parents := map[string]bool{}
	for path := range t.Files {
		parents[filepath.Dir(path)] = true
	}
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(t.Files)) {
		r := t.Files[path]
		if parents[path] && r.isFolderAlone() {
			continue
		}
		change := Change{Path: path, Kind: Edited, NoUndo: r.Before.NoCopy}
		if r.Before.Kind == missing {
			change.Kind = Created
		} else if r.After.Kind == missing {
			change.Kind = Deleted
		}
		changes = append(changes, change)
	}
	return changes
}

// isFolderAlone reports whether the record is a folder's creation or deletion.
func (r *record) isFolderAlone() bool {
	return r.Before.Kind == folder && r.After.Kind == missing || r.Before.Kind == missing && r.After.Kind == folder
}

// The outcomes of undoing a file.
const (
	Restored = "restored"
	// Conflict means that the file has changed since, and was left alone.
	Conflict = "conflict"
	Failed   = "failed"
)

// An Undone is the outcome of undoing one change.
type Undone struct {
	Path    string
	Outcome string
	// Detail gives the cause, or the place where the newer text was saved.
	Detail string
}

// Options says what to undo, and how.
type Options struct {
	// Path is one of the turn's changes. Empty means all of them.
	Path string
	// Force also undoes files that have changed since, after saving their newer text.
	Force bool
	// Refuse, if set, returns the reason why a path must be left alone, such as unsaved typing, or "".
	Refuse func(path string) string
}

// Undo puts files back as they were before a turn. Doing it again changes nothing.
func (s *Store) Undo(number int, options Options) ([]Undone, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.turn(number)
	changes := t.changes()
	if options.Path != "" {
		roots, err := rootsOf([]string{options.Path})
		changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Path != options.Path && !slices.Contains(roots, c.Path) })
		if len(changes) == 0 {
			return nil, errors.Join(fmt.Errorf("turn %d has no recorded change to %s", number, options.Path), err)
		}
	}
	if len(changes) == 0 {
		return nil, fmt.Errorf("turn %d has no recorded change to undo", number)
	}

	// A folder that took a file's place must be emptied before the file can come back, so what was
	// created goes first, from the bottom. Then the rest comes back, from the top.
	results := make([]Undone, len(changes))
	for i, c := range slices.Backward(changes) {
		if c.Kind == Created {
			results[i] = s.undoOne(t, c.Path, options)
		}
	}
	for i, c := range changes {
		if c.Kind != Created {
			results[i] = s.undoOne(t, c.Path, options)
		}
	}
	return results, nil
}

func (s *Store) undoOne(t *turn, path string, options Options) Undone {
	r := t.Files[path]
	failed := func(why string) Undone { return Undone{Path: path, Outcome: Failed, Detail: why} }
	if dir, err := vault.Resolve(filepath.Dir(path)); err != nil || dir != filepath.Dir(path) {
		return failed("a folder above it has been replaced by a link")
	}
	now, err := camera{maxFileBytes: s.limits.FileBytes}.one(path)
	switch {
	case err != nil:
		return failed(err.Error())
	case now.same(r.Before):
		return Undone{Path: path, Outcome: Restored}
	case r.Before.NoCopy != "":
		return failed("no copy is kept: " + r.Before.NoCopy)
	}
	if options.Refuse != nil {
		if why := options.Refuse(path); why != "" {
			return failed(why)
		}
	}
	result := Undone{Path: path, Outcome: Restored}
	if why := t.conflict(r, now); why != "" {
		if !options.Force {
			return Undone{Path: path, Outcome: Conflict, Detail: why}
		}
		if result.Detail, err = s.saveNewer(path, now); err != nil {
			return failed("its newer text could not be saved: " + err.Error())
		}
	}
	if err := s.restore(t, path, now); err != nil {
		return failed(err.Error())
	}
	// Undoing only the new name of a moved file leaves neither name, so say where its text still is.
	if result.Detail == "" && options.Path != "" && r.Before.Kind == missing && now.Kind == file {
		for old, source := range t.Files {
			if source.After.Kind == missing && source.Before.Content == now.Content {
				result.Detail = "undo " + filepath.Base(old) + " too, to get it back under that name"
			}
		}
	}
	return result
}

// conflict says what would be lost by putting a path back, or "".
func (t *turn) conflict(r *record, now state) string {
	switch {
	case !now.same(r.After):
		return "it has changed since"
	case r.Mixed:
		return "it may hold changes that are not the agent's"
	case now.Kind == opaque:
		return "it may be the only copy, as " + now.NoCopy
	}
	// The new name of a file that was moved is all that is left of it, unless the old one can come back.
	for path, old := range t.Files {
		if old.Before.NoCopy != "" && old.After.Kind == missing && now.Kind == file &&
			(old.Before.Content == now.Content || old.Before.Kind == opaque && r.Before.Kind == missing) {
			return "it may be the only copy of what was " + filepath.Base(path)
		}
	}
	return ""
}

// saveNewer copies a file into the store, where no limit drops it, and says where.
func (s *Store) saveNewer(path string, now state) (string, error) {
	switch now.Kind {
	case missing, folder:
		return "", nil
	case link:
		return "it had become a link to " + now.Content, nil
	}
	if info, err := disk.Lstat(path); err != nil || !info.Regular {
		return "", errors.Join(disk.ErrNotRegular, err)
	}
	saved := filepath.Join(s.dir, "saved")
	if err := os.MkdirAll(saved, 0o700); err != nil {
		return "", err
	}
	from, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer from.Close()
	dir, err := os.MkdirTemp(saved, "")
	if err != nil {
		return "", err
	}
	to, err := os.OpenFile(filepath.Join(dir, filepath.Base(path)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, from)
	return "the newer text is saved in " + to.Name(), errors.Join(err, to.Sync(), to.Close())
}

func (s *Store) restore(t *turn, path string, now state) error {
	before := t.Files[path].Before
	var data []byte
	if before.Kind == file {
		var err error
		if data, err = os.ReadFile(s.copyPath(before.Content)); err != nil || hashOf(data) != before.Content {
			return errors.Join(errors.New("its copy is missing or damaged"), err)
		}
	}
	// This fails on a folder that holds anything, which is what keeps later files safe.
	if now.Kind != missing && (now.Kind != before.Kind || now.Kind == link) {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	if before.Kind == missing {
		for dir := filepath.Dir(path); t.Files[dir] != nil && t.Files[dir].Before.Kind == missing && os.Remove(dir) == nil; {
			dir = filepath.Dir(dir)
		}
		return nil
	}
	if err := t.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	switch before.Kind {
	case link:
		return os.Symlink(before.Content, path)
	case folder:
		return errors.Join(t.makeFolder(path), os.Chmod(path, before.Mode))
	}
	if info, err := disk.Lstat(path); err == nil && info.Shared {
		// Replacing the file would part it from its other names.
		return errors.Join(os.WriteFile(path, data, before.Mode), os.Chmod(path, before.Mode))
	}
	return disk.Replace(path, data, before.Mode)
}

// makeFolder creates dir and those above it, with the modes that they had.
func (t *turn) makeFolder(dir string) error {
	if _, err := os.Lstat(dir); !disk.Missing(err) || dir == filepath.Dir(dir) {
		return err
	}
	if err := t.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if r := t.Files[dir]; r != nil && r.Before.Kind == folder {
		return errors.Join(os.Mkdir(dir, 0o700), os.Chmod(dir, r.Before.Mode|0o700))
	}
	return os.Mkdir(dir, 0o777)
}
