package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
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
	const values = "(?,?,?,?,?,?,?,?,?,?,?,?,?)"
	if entry.ID != 0 {
		_, err := s.exec("UPDATE decisions SET ("+decisionColumns+") = "+values+" WHERE id = ?", append(decisionFields(entry), entry.ID)...)
		return err
	}
	if err := s.writable(); err != nil {
		return err
	}
	result, err := s.writer.Exec("INSERT INTO decisions ("+decisionColumns+") VALUES "+values, decisionFields(entry)...)
	if err == nil {
		entry.ID, err = result.LastInsertId()
	}
	return s.failed("write to", err)
}

// AbandonDecisions records a session's calls that were still waiting as not run.
func (s *Store) AbandonDecisions(session string) error {
	_, err := s.exec("UPDATE decisions SET outcome = ?, answered_by = 'nobody' WHERE session = ? AND outcome = ?",
		OutcomeNotRun, session, OutcomeWaiting)
	return err
}

// Decisions returns the entries that pass a filter, latest first. The filter's Vault is a path, or empty for all.
func (s *Store) Decisions(filter protocol.LogParams) ([]protocol.LogEntry, error) {
	words := ParseWords(filter.Query)
	indexed := "?10 = ''"
	if words.trigrams() != "" {
		indexed = "id IN (SELECT rowid FROM log_index(?10) UNION SELECT id FROM decisions WHERE session IN (SELECT id FROM sessions WHERE running))"
	}
	columns := func(e *protocol.LogEntry) []any { return append(decisionFields(e), &e.ID) }
	entries, err := query(s, columns, "SELECT "+decisionColumns+", id FROM decisions WHERE "+indexed+`
			AND ?1 IN ('', vault) AND ?2 IN ('', session) AND ?3 IN ('', verdict) AND lower(?4) IN ('', lower(tool))
			AND ?5 IN ('', CASE outcome WHEN 'waiting' THEN '' WHEN 'not-run' THEN 'denied' ELSE 'allowed' END)
			AND time >= ?6 AND time < ?7
			AND NOT EXISTS (SELECT 1 FROM json_each(?8) WHERE instr(fold(`+decisionText+`), value) = 0)
		ORDER BY id DESC LIMIT ?9`,
		filter.Vault, filter.SessionID, filter.Verdict, filter.Tool, filter.Result,
		timeColumn{&filter.Since}, timeColumn{new(cmp.Or(filter.Until, time.UnixMicro(math.MaxInt64)))},
		jsonColumn{words}, cmp.Or(filter.Limit, defaultLogLimit), words.trigrams())
	for i, entry := range entries {
		entries[i].Excerpt = excerptOf(entry, words.MissingFrom(entry.Summary))
	}
	return entries, err
}

// excerptOf shows one of the words in an entry's reason, or else in a string of its input.
func excerptOf(entry protocol.LogEntry, words Words) string {
	if len(words) == 0 {
		return ""
	}
	excerpt := words.Excerpt(entry.Reason)
	for tokens := json.NewDecoder(bytes.NewReader(entry.Input)); excerpt == ""; {
		token, err := tokens.Token()
		if err != nil {
			break
		}
		text, _ := token.(string)
		excerpt = words.Excerpt(text)
	}
	return excerpt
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
