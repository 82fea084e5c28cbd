package store

import (
	"database/sql"
	"path/filepath"
)

// AddSentFiles records that a session's model was told the names of these files or, with quoted, their text.
func (s *Store) AddSentFiles(session string, paths []string, quoted bool) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := s.exec(`INSERT INTO sent_files SELECT ?, value, ? FROM json_each(?) WHERE true
		ON CONFLICT DO UPDATE SET quoted = max(quoted, excluded.quoted)`, session, quoted, jsonColumn{paths})
	return err
}

// SentFiles returns, sorted, the files whose text was sent or, without quoted, only their names.
func (s *Store) SentFiles(session string, quoted bool) ([]string, error) {
	return query(s, textColumn, "SELECT path FROM sent_files WHERE session = ? AND quoted = ? ORDER BY path", session, quoted)
}

// ForgetSentFiles takes files off that record.
func (s *Store) ForgetSentFiles(session string, paths []string) error {
	_, err := s.exec("DELETE FROM sent_files WHERE session = ? AND path IN (SELECT value FROM json_each(?))", session, jsonColumn{paths})
	return err
}

// RenameSentFiles follows a file or folder to its new path, in every session's record.
func (s *Store) RenameSentFiles(from, to string) error {
	return s.transact(func(tx *sql.Tx) error { return renameSentFiles(tx, from, to) })
}

func renameSentFiles(tx *sql.Tx, from, to string) error {
	_, err := tx.Exec(`UPDATE OR REPLACE sent_files SET path = ?2 || substr(path, length(?1) + 1)
		WHERE substr(path || ?3, 1, length(?1) + 1) = ?1 || ?3`, from, to, string(filepath.Separator))
	return err
}
