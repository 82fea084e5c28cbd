package store

// ShortID is how much of an id a person is shown, and must type.
const ShortID = 8

// WholeID returns the id of the one session or approval that starts with a short id. Anything else is returned as it is.
func (s *Store) WholeID(short string) string {
	ids, _ := query(s, textColumn, `SELECT id FROM (SELECT id FROM sessions UNION ALL SELECT id FROM approvals)
		WHERE substr(id, 1, length(?1)) = ?1 LIMIT 2`, short)
	if len(ids) != 1 || len(short) < ShortID {
		return short
	}
	return ids[0]
}
