package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"chaperone/server/internal/store/sqlitefile"
)

// DeleteSession removes a chat. Its decisions stay in the log and its uses of standing approvals still count,
// but both lose the text of their calls. The files hold that text until [Store.Scrub].
func (s *Store) DeleteSession(id string) error {
	return s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec(`
			UPDATE decisions SET input = '{}', summary = '', rule = '', reason = 'Its chat was deleted, with the text of this call.' WHERE session = ?1;
			UPDATE standing_uses SET summary = '' WHERE session = ?1;
			DELETE FROM log_index WHERE rowid IN (SELECT id FROM decisions WHERE session = ?1);
			DELETE FROM chat_index WHERE session = ?1;
			DELETE FROM sessions WHERE id = ?1`, id)
		return err
	})
}

// Scrub removes from the database's files all that has been deleted. It rewrites them, and writers wait for that.
func (s *Store) Scrub(ctx context.Context) error {
	if err := errors.Join(s.compactIndexes(), sqlitefile.Scrub(ctx, s.path)); err != nil {
		return fmt.Errorf("parts of it may stay in %s until another chat is deleted: %w", s.path, advised(err))
	}
	return nil
}
