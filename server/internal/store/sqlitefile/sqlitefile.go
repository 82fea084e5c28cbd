// Package sqlitefile has what holds for any SQLite file, Chaperone's own or an agent's.
package sqlitefile

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	_ "modernc.org/sqlite" // The driver.
)

// Open returns a pool of connections that wait for a lock. options are those of an SQLite URI.
func Open(path, options string, connections int) (*sql.DB, error) {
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

// Scrub rewrites a database and empties its write-ahead log, so that neither holds anything of a deleted row.
// Other processes may have it open. secure_delete alone misses the log, and the old place of a row that has moved.
func Scrub(ctx context.Context, path string) error {
	db, err := Open(path, "mode=rw", 1)
	if err != nil {
		return err
	}
	defer db.Close()
	// The log is emptied even when there is no room to rewrite the file.
	_, rewriting := db.ExecContext(ctx, "VACUUM")
	// Writers are held up for as long as the checkpoint waits for a reader.
	var busy, frames, moved int
	err = db.QueryRowContext(ctx, "PRAGMA busy_timeout = 5000; PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &moved)
	if busy != 0 {
		err = errors.New("another program is reading it")
	}
	return errors.Join(rewriting, err)
}
