package store

import (
	"encoding/json"

	"chaperone/protocol"
)

// A Run is the latest report of an unattended run, with the terms under which it may be resumed.
type Run struct {
	Report protocol.Run
	Terms  json.RawMessage
}

func (r *Run) columns() []any { return []any{jsonColumn{&r.Report}, jsonColumn{&r.Terms}} }

// SaveRun adds or replaces the run of a session.
func (s *Store) SaveRun(run Run) error {
	_, err := s.exec("INSERT OR REPLACE INTO runs (report, terms, session) VALUES (?,?,?)", append(run.columns(), run.Report.SessionID)...)
	return err
}

// Run returns the run of a session.
func (s *Store) Run(session string) (Run, error) {
	return only(query(s, (*Run).columns, "SELECT report, terms FROM runs WHERE session = ?", session))
}

// Runs returns a vault's latest runs, latest first, and any older ones that have a proposal outstanding.
func (s *Store) Runs(vault string, limit int) ([]Run, error) {
	return query(s, (*Run).columns, `
		SELECT report, terms FROM (
			SELECT session, report, terms, row_number() OVER (ORDER BY runs.rowid DESC) AS age
			FROM runs JOIN sessions ON id = session WHERE vault = ?)
		WHERE age <= ? OR session IN (SELECT session FROM approvals WHERE state IN ('open', 'approved') OR state = 'refused' AND message != '')
		ORDER BY age`, vault, limit)
}
