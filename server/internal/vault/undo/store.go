// Package undo keeps a copy of each file before the agent changes it, and puts it back on request.
// It needs no git, and never loses text that was written after the agent's.
package undo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"chaperone/server/internal/vault/disk"
)

const (
	defaultFileBytes  = 16 << 20
	defaultTotalBytes = 256 << 20
)

// Limits caps a store. Zero means 16 MB for a file and 256 MB in all.
type Limits struct {
	FileBytes, TotalBytes int64
}

// A Store holds the copies of one session, in a folder of its own. It is safe for concurrent use,
// but only one Store may be open on a folder.
//
// The folder holds copies/HASH, turns/NUMBER.json, and saved/, where a forced undo puts newer text.
type Store struct {
	dir    string
	limits Limits

	mu    sync.Mutex
	turns map[int]*turn
}

type turn struct {
	Files map[string]*record `json:"files"`
	// Pending are the calls that have been kept for and not yet settled.
	Pending []*Kept `json:"pending,omitzero"`
}

// A record is one path's change over a whole turn.
type record struct {
	Before state `json:"before"`
	After  state `json:"after"`
	// Mixed is set when someone else may have had a hand in it, so that undoing it must ask.
	Mixed bool `json:"mixed,omitzero"`
}

// Kept is the state of a call's paths before it ran.
type Kept struct {
	Turn  int      `json:"turn"`
	Roots []string `json:"roots"`
	// Above are the missing folders above the roots, which the call may create.
	Above  []string         `json:"above,omitzero"`
	Before map[string]state `json:"before"`
}

// Open returns the store in dir, which is created when there is first something to keep.
func Open(dir string, limits Limits) (*Store, error) {
	s := &Store{
		dir:    dir,
		limits: Limits{cmp.Or(limits.FileBytes, defaultFileBytes), cmp.Or(limits.TotalBytes, defaultTotalBytes)},
		turns:  map[int]*turn{},
	}
	found, err := os.ReadDir(filepath.Join(dir, "turns"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("opening the undo copies: %w", err)
	}
	for _, entry := range found {
		number, err := strconv.Atoi(strings.TrimSuffix(entry.Name(), ".json"))
		if err != nil {
			continue
		}
		data, err := os.ReadFile(s.turnPath(number))
		if err == nil {
			err = json.Unmarshal(data, s.turn(number))
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", s.turnPath(number), err)
		}
		// The server stopped during these calls, so what differs now may be the user's doing.
		for _, kept := range slices.Clone(s.turns[number].Pending) {
			if err := s.settle(kept, true); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (s *Store) turnPath(number int) string {
	return filepath.Join(s.dir, "turns", strconv.Itoa(number)+".json")
}

func (s *Store) copyPath(hash string) string { return filepath.Join(s.dir, "copies", hash) }

func (s *Store) turn(number int) *turn {
	if s.turns[number] == nil {
		s.turns[number] = &turn{Files: map[string]*record{}}
	}
	return s.turns[number]
}

// Keep copies what is at these absolute paths, folders with all that they hold. A path need not exist.
// Pass the result to [Store.Settle] when the call has ended, however it ended.
// A file over a limit is no error: its change will say that it cannot be undone.
func (s *Store) Keep(number int, paths []string) (*Kept, error) {
	roots, err := rootsOf(paths)
	if err != nil {
		return nil, fmt.Errorf("keeping a copy for undo: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.turn(number)
	held := map[string]int64{}
	t.addCopies(held)
	room := s.limits.TotalBytes - sum(held)
	before, err := camera{s.limits.FileBytes, func(st *state, data []byte) error {
		if _, ok := held[st.Content]; ok {
			return nil
		}
		if st.Size > room {
			st.NoCopy = fmt.Sprintf("this turn changed more than the %s that is kept for undo", size(s.limits.TotalBytes))
			return nil
		}
		held[st.Content], room = st.Size, room-st.Size
		return writePrivate(s.copyPath(st.Content), data)
	}}.all(roots)
	if err != nil {
		return nil, fmt.Errorf("keeping a copy for undo: %w", err)
	}
	kept := &Kept{Turn: number, Roots: roots, Before: before}
	for _, root := range roots {
		for dir := filepath.Dir(root); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Lstat(dir); !disk.Missing(err) {
				break
			}
			kept.Above = append(kept.Above, dir)
		}
	}
	t.Pending = append(t.Pending, kept)
	if err := s.save(number); err != nil {
		t.Pending = t.Pending[:len(t.Pending)-1]
		return nil, err
	}
	return kept, nil
}

// Settle records what the call really changed, and drops the copies of all else. A second time it does nothing.
func (s *Store) Settle(kept *Kept) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settle(kept, false)
}

func (s *Store) settle(kept *Kept, late bool) error {
	t := s.turn(kept.Turn)
	i := slices.Index(t.Pending, kept)
	if i < 0 {
		return nil
	}
	t.Pending = slices.Delete(t.Pending, i, i+1)
	camera := camera{maxFileBytes: s.limits.FileBytes}
	after, err := camera.all(kept.Roots)
	if err != nil {
		return err
	}
	// A folder that has grown past the limit still has the files that were copied from it.
	for _, path := range slices.Concat(kept.Above, slices.Collect(maps.Keys(kept.Before))) {
		if _, ok := after[path]; !ok {
			if after[path], err = camera.one(path); err != nil {
				return err
			}
		}
	}
	for path, now := range after {
		if !kept.insideOpaque(path) {
			t.note(path, kept.Before[path], now, late)
		}
	}
	return errors.Join(s.save(kept.Turn), s.trim(kept.Turn))
}

// insideOpaque reports whether path is in a folder that was too large to list, where nothing can be called new.
func (k *Kept) insideOpaque(path string) bool {
	_, known := k.Before[path]
	return !known && slices.ContainsFunc(k.Roots, func(root string) bool { return k.Before[root].Kind == opaque && isBeneath(root, path) })
}

func isBeneath(dir, path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }

func (t *turn) note(path string, before, after state, mixed bool) {
	if before.same(after) {
		return
	}
	r := t.Files[path]
	if r == nil {
		t.Files[path] = &record{Before: before, After: after, Mixed: mixed}
		return
	}
	r.Mixed = r.Mixed || mixed || !r.After.same(before) && !r.Before.same(before)
	if r.After = after; r.Before.same(after) {
		delete(t.Files, path)
	}
}

// addCopies adds the hash and size of each copy that the turn needs.
func (t *turn) addCopies(copies map[string]int64) {
	add := func(s state) {
		if s.Kind == file && s.NoCopy == "" {
			copies[s.Content] = s.Size
		}
	}
	for _, r := range t.Files {
		add(r.Before)
	}
	for _, kept := range t.Pending {
		for _, s := range kept.Before {
			add(s)
		}
	}
}

func sum(copies map[string]int64) (total int64) {
	for _, size := range copies {
		total += size
	}
	return total
}

// trim drops the copies of the oldest turns until the rest fit, and removes those that no turn needs.
func (s *Store) trim(current int) error {
	needed, full := map[string]int64{}, false
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(s.turns))) {
		t := s.turns[number]
		with := map[string]int64{}
		t.addCopies(with)
		if !full && number != current {
			maps.Copy(with, needed)
			full = sum(with) > s.limits.TotalBytes
		}
		if full && number != current && len(with) > 0 {
			for _, r := range t.Files {
				if r.Before.Kind == file && r.Before.NoCopy == "" {
					r.Before.NoCopy = fmt.Sprintf("its copy was dropped for those of later turns, to stay under %s", size(s.limits.TotalBytes))
				}
			}
			if err := s.save(number); err != nil {
				return err
			}
		}
		t.addCopies(needed)
	}
	found, err := os.ReadDir(filepath.Join(s.dir, "copies"))
	if disk.Missing(err) {
		return nil
	}
	for _, entry := range found {
		if _, ok := needed[entry.Name()]; !ok {
			err = errors.Join(err, os.Remove(s.copyPath(entry.Name())))
		}
	}
	return err
}

func (s *Store) save(number int) error {
	data, err := json.Marshal(s.turns[number])
	if err == nil {
		err = writePrivate(s.turnPath(number), data)
	}
	if err != nil {
		return fmt.Errorf("recording a change for undo: %w", err)
	}
	return nil
}

func writePrivate(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return disk.Replace(path, data, 0o600)
}
