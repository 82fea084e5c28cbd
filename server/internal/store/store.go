// Package store keeps chats, decisions and runs in SQLite. Several processes may use one database at once.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the database's name in the data folder.
const FileName = "chaperone.db"

// ErrNotFound is returned for an id that the database does not hold.
var ErrNotFound = errors.New("not found")

var errDamaged = errors.New("the database is damaged")

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	// SetAside is where Open moved a damaged database, if it found one.
	SetAside string

	path string
	// writer is a single connection, so that this process never waits on its own lock,
	// and so that its data_version moves only when another process commits.
	writer *sql.DB
	reader *sql.DB
}

// Open opens or creates the database in dir. One that is damaged is set aside for a new one.
// One written by a newer release is refused and left as it is.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, FileName)
	s, err := openLocked(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return s, nil
}

func openLocked(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// Two servers that start together must not both migrate, or both set the file aside.
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()

	s, err := open(path)
	if !damaged(err) {
		return s, err
	}
	aside, err := setAside(path)
	if err != nil {
		return nil, fmt.Errorf("%w, and it could not be set aside: %w", errDamaged, err)
	}
	if s, err = open(path); err == nil {
		s.SetAside = aside
	}
	return s, err
}

func open(path string) (*Store, error) {
	// SQLite would create the file readable by all. Its side files copy this mode.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	s := &Store{path: path}
	if s.reader, err = connect(path, "mode=ro", 2); err != nil {
		return nil, err
	}
	// In WAL mode, synchronous=NORMAL loses no commit when the process is killed.
	s.writer, err = connect(path, "_txlock=immediate&_pragma=synchronous(NORMAL)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)", 1)
	if err != nil {
		return nil, errors.Join(err, s.reader.Close())
	}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func connect(path, options string, connections int) (*sql.DB, error) {
	source := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_pragma=busy_timeout(30000)&" + options,
	}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	return db, nil
}

func damaged(err error) bool {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		primary := e.Code() & 0xff
		return primary == sqlite3.SQLITE_CORRUPT || primary == sqlite3.SQLITE_NOTADB
	}
	return errors.Is(err, errDamaged)
}

// setAside renames the database with its side files, so that SQLite's recovery tools can still read the set.
func setAside(path string) (string, error) {
	aside := path + ".damaged-" + time.Now().UTC().Format("20060102-150405.000000")
	for _, suffix := range []string{"-wal", "-shm", ""} {
		if err := os.Rename(path+suffix, aside+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return aside, nil
}

// Warning tells the user that Open set a database aside, and is empty if it did not.
func (s *Store) Warning() string {
	if s.SetAside == "" {
		return ""
	}
	return "The chat database was damaged, so a new one was started. The old one is kept as " + s.SetAside
}

// Close closes the database.
func (s *Store) Close() error {
	return errors.Join(s.reader.Close(), s.writer.Close())
}

// Revision returns a number that changes whenever another process commits.
func (s *Store) Revision() (int64, error) {
	var revision int64
	err := s.writer.QueryRow("PRAGMA data_version").Scan(&revision)
	return revision, s.failed("read", err)
}

func (s *Store) failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s %s: %w", verb, s.path, err)
}
