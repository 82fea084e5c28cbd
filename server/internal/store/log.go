package store

import (
	"cmp"
	"database/sql"
	"time"

	"chaperone/protocol"
)

// The outcomes of a decision.
const (
	OutcomeWaiting   = "waiting"
	OutcomeStarted   = "started"
	OutcomeSucceeded = "succeeded"
	OutcomeFailed    = "failed"
	OutcomeNotRun    = "not-run"
)

const defaultLogLimit = 200

const decisionColumns = "time, vault, session, mode, tool, input, summary, verdict, reason, rule, answered_by, choice, outcome"

func decisionFields(e *protocol.LogEntry) []any {
	return []any{
		timeColumn{&e.Time}, &e.Vault, &e.SessionID, &e.Mode, &e.Tool, jsonColumn{&e.Input}, &e.Summary,
		&e.Verdict, &e.Reason, &e.Rule, &e.AnsweredBy, &e.Choice, &e.Outcome,
	}
}

// SaveDecision adds an entry to the log and sets its ID, or replaces it if it has one. Its Vault is a path.
func (s *Store) SaveDecision(entry *protocol.LogEntry) error {
	id := entry.ID
	err := s.transact(func(tx *sql.Tx) error {
		var indexed bool
		err := tx.QueryRow("SELECT count(*) FROM decisions WHERE (id, input, summary, reason) = (?,?,?,?)",
			id, jsonColumn{&entry.Input}, entry.Summary, entry.Reason).Scan(&indexed)
		if err != nil {
			return err
		}
		err = tx.QueryRow("REPLACE INTO decisions ("+decisionColumns+", id) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?, nullif(?, 0)) RETURNING id",
			append(decisionFields(entry), id)...).Scan(&id)
		if err != nil || indexed {
			return err
		}
		return indexDecision(tx, id)
	})
	if err == nil {
		entry.ID = id
	}
	return err
}

// AbandonDecisions records a session's calls that were still waiting as not run.
func (s *Store) AbandonDecisions(session string) error {
	_, err := s.exec("UPDATE decisions SET outcome = ?, answered_by = 'nobody' WHERE session = ? AND outcome = ?",
		OutcomeNotRun, session, OutcomeWaiting)
	return err
}

// Decisions returns the entries that pass a filter, latest first. The filter's Vault is a path, or empty for all.
func (s *Store) Decisions(filter protocol.LogParams) ([]protocol.LogEntry, error) {
	columns := func(e *protocol.LogEntry) []any { return append(decisionFields(e), &e.ID) }
	return query(s, columns, "SELECT "+decisionColumns+`, id FROM decisions
		WHERE ?1 IN ('', vault) AND ?2 IN ('', session) AND ?3 IN ('', verdict) AND lower(?4) IN ('', lower(tool))
			AND instr(lower(summary || char(10) || reason || char(10) || input), lower(?5)) AND time >= ?6
		ORDER BY id DESC LIMIT ?7`,
		filter.Vault, filter.SessionID, filter.Verdict, filter.Tool, filter.Query,
		timeColumn{&filter.Since}, cmp.Or(filter.Limit, defaultLogLimit))
}

// UseStanding records a use of a standing approval, unless its target has had limit uses already,
// and reports whether it did. A limit of zero is none. With everywhere, uses in other vaults count too.
func (s *Store) UseStanding(vault string, use protocol.StandingUse, limit int, everywhere bool) (bool, error) {
	now := time.Now()
	return s.exec(`
		INSERT INTO standing_uses (vault, name, target, time, session, tool, summary)
		SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
		WHERE ?8 = 0 OR ?8 > (SELECT count(*) FROM standing_uses WHERE (?9 OR vault = ?1) AND name = ?2 AND target = ?3)`,
		vault, use.Name, use.Target, timeColumn{&now}, use.SessionID, use.Tool, use.Summary, limit, everywhere)
}

// CountStandingUses returns the uses that [Store.UseStanding] would hold against a limit.
func (s *Store) CountStandingUses(vault string, use protocol.StandingUse, everywhere bool) (int, error) {
	columns := func(count *int) []any { return []any{count} }
	return only(query(s, columns, "SELECT count(*) FROM standing_uses WHERE (? OR vault = ?) AND name = ? AND target = ?",
		everywhere, vault, use.Name, use.Target))
}

// StandingUses returns the latest uses of standing approvals in a vault, latest first.
func (s *Store) StandingUses(vault string, limit int) ([]protocol.StandingUse, error) {
	columns := func(u *protocol.StandingUse) []any {
		return []any{&u.Name, &u.Target, timeColumn{&u.Time}, &u.SessionID, &u.Tool, &u.Summary}
	}
	return query(s, columns,
		"SELECT name, target, time, session, tool, summary FROM standing_uses WHERE vault = ? ORDER BY rowid DESC LIMIT ?", vault, limit)
}
