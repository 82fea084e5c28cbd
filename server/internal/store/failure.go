package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// suspectSuffix names a file that is left beside a database in which damage was met, so that the next Open looks thoroughly.
const suspectSuffix = ".suspect"

var (
	errDamaged = errors.New("the database is damaged")
	errMoved   = errors.New("it was moved, removed or set aside while in use; restart Chaperone, or the editor, to go on")
)

// code returns SQLite's extended result code, whose low byte is the kind of failure.
func code(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return sqlite3.SQLITE_OK
}

func damaged(err error) bool {
	kind := code(err) & 0xff
	return kind == sqlite3.SQLITE_CORRUPT || kind == sqlite3.SQLITE_NOTADB || errors.Is(err, errDamaged)
}

// advised adds to SQLite's words what the user can do.
func advised(err error) error {
	switch code(err) & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN:
		return fmt.Errorf("%w; check that the disk has room and can be written to, then try again", err)
	}
	return err
}

// failed words the error of a store that is open, and remembers damage.
func (s *Store) failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	if damaged(err) && !errors.Is(err, errDamaged) {
		err = fmt.Errorf("%w: %w; restart Chaperone, or the editor, to set it aside and start a new one", errDamaged, err)
		if s.damage.CompareAndSwap(nil, new(err)) {
			_ = os.WriteFile(s.path+suspectSuffix, nil, 0o600) // The quick check finds most damage without it.
		}
	}
	return fmt.Errorf("cannot %s %s: %w", verb, s.path, advised(err))
}

// writable refuses a write that no later server would find, because the file is damaged or no longer in its place.
func (s *Store) writable() error {
	if damage := s.damage.Load(); damage != nil {
		return s.failed("write to", *damage)
	}
	now, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, s.file) {
		err = errMoved
	}
	return s.failed("write to", err)
}

// setAside renames the database with its side files, so that SQLite's recovery tools can still read the set.
func setAside(path string) (string, error) {
	aside := path + ".damaged-" + time.Now().UTC().Format("20060102-150405.000000")
	for _, suffix := range []string{"-wal", "-shm", "-journal", ""} {
		if err := os.Rename(path+suffix, aside+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}
