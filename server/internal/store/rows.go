package store

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// A Change is a write to one row. [Store.Apply] makes it alone, and [Store.AddEvent] with the event that tells of it.
// Both return [ErrNotFound] when the row is not there, or not as the change expects.
type Change struct {
	statement string
	args      []any
}

// Apply makes a change.
func (s *Store) Apply(change Change) error {
	changed, err := s.exec(change.statement, change.args...)
	if err == nil && !changed {
		return ErrNotFound
	}
	return err
}

func (c Change) within(tx *sql.Tx) error {
	result, err := tx.Exec(c.statement, c.args...)
	if err != nil {
		return err
	}
	if rows, err := result.RowsAffected(); rows == 0 {
		return cmp.Or(err, ErrNotFound)
	}
	return nil
}

// exec runs one statement and reports whether it changed a row.
func (s *Store) exec(statement string, args ...any) (bool, error) {
	if err := s.writable(); err != nil {
		return false, err
	}
	result, err := s.writer.Exec(statement, args...)
	if err != nil {
		return false, s.failed("write to", err)
	}
	rows, err := result.RowsAffected()
	return rows > 0, s.failed("write to", err)
}

func (s *Store) transact(work func(*sql.Tx) error) error {
	if err := s.writable(); err != nil {
		return err
	}
	return s.failed("write to", s.inTransaction(work))
}

func (s *Store) inTransaction(work func(*sql.Tx) error) error {
	tx, err := s.writer.Begin()
	if err != nil {
		return err
	}
	if err := work(tx); err != nil {
		_ = tx.Rollback() // SQLite has already rolled back after some errors.
		return err
	}
	return tx.Commit()
}

// query returns one T for each row. fields gives the places in a T that the columns go to.
func query[T any](s *Store, fields func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := s.reader.Query(statement, args...)
	if err != nil {
		return nil, s.failed("read", err)
	}
	defer rows.Close()
	all := []T{}
	for rows.Next() {
		var one T
		if err := rows.Scan(fields(&one)...); err != nil {
			return nil, s.failed("read", err)
		}
		all = append(all, one)
	}
	return all, s.failed("read", rows.Err())
}

// only narrows the result of a query by primary key to its row.
func only[T any](rows []T, err error) (T, error) {
	var none T
	if err != nil {
		return none, err
	}
	if len(rows) == 0 {
		return none, ErrNotFound
	}
	return rows[0], nil
}

func textColumn(text *string) []any { return []any{text} }

// A jsonColumn stores the value that it points to as JSON text.
type jsonColumn struct{ value any }

func (c jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(c.value)
	return string(text), err
}

func (c jsonColumn) Scan(source any) error {
	text, ok := source.(string)
	if !ok {
		return fmt.Errorf("found %T where JSON text belongs", source)
	}
	return json.Unmarshal([]byte(text), c.value)
}

// A timeColumn stores a time as Unix microseconds.
type timeColumn struct{ time *time.Time }

func (c timeColumn) Value() (driver.Value, error) { return c.time.UnixMicro(), nil }

func (c timeColumn) Scan(source any) error {
	micros, ok := source.(int64)
	if !ok {
		return fmt.Errorf("found %T where a time belongs", source)
	}
	*c.time = time.UnixMicro(micros).UTC()
	return nil
}
