package store

import (
	"database/sql"

	"chaperone/protocol"
)

// AddEvent commits an event and sets its Seq, which is one more than the session's last, whoever wrote that.
// The changes are made with it, or none is: a crash cannot part an event from what it tells of.
func (s *Store) AddEvent(event *protocol.Event, changes ...Change) error {
	// The explicit transaction makes a failed commit an error. After RETURNING it could go unseen.
	return s.transact(func(tx *sql.Tx) error {
		for _, change := range changes {
			if err := change.within(tx); err != nil {
				return err
			}
		}
		if event.Type == protocol.EventTurnEnd {
			if err := indexLastTurn(tx, event.SessionID); err != nil {
				return err
			}
		}
		return tx.QueryRow(`
			INSERT INTO events (session, seq, type, event)
			VALUES (?1, (SELECT coalesce(max(seq), 0) + 1 FROM events WHERE session = ?1), ?2, ?3)
			RETURNING seq`,
			event.SessionID, event.Type, jsonColumn{event}).Scan(&event.Seq)
	})
}

// Events returns a session's events whose Seq is above after, in order.
func (s *Store) Events(session string, after int64) ([]protocol.Event, error) {
	columns := func(event *protocol.Event) []any { return []any{jsonColumn{event}, &event.Seq} }
	return query(s, columns, "SELECT event, seq FROM events WHERE session = ? AND seq > ? ORDER BY seq", session, after)
}

// LastSeq returns the Seq of a session's last event, or zero.
func (s *Store) LastSeq(session string) (int64, error) {
	columns := func(seq *int64) []any { return []any{seq} }
	return only(query(s, columns, "SELECT coalesce(max(seq), 0) FROM events WHERE session = ?", session))
}

// Conversation returns a session's prompts and replies as one text, for searching.
func (s *Store) Conversation(session string) (string, error) {
	return only(query(s, textColumn, "SELECT "+saidText+" FROM events WHERE session = ? AND type IN ('prompt', 'text')", session))
}
