package store

import "chaperone/protocol"

// An ApprovalState is a step in an approval's life. All but a proposal go from Open straight to Closed.
type ApprovalState string

// The states of an approval.
const (
	StateOpen ApprovalState = "open"
	// StateApproved and StateRefused have the user's answer, which the agent has yet to act on.
	StateApproved ApprovalState = "approved"
	StateRefused  ApprovalState = "refused"
	StateRunning  ApprovalState = "running"
	StateClosed   ApprovalState = "closed"
)

// An Approval is a question to the user, with what is needed to honour the answer later.
type Approval struct {
	protocol.Approval
	State ApprovalState
	// Cwd is the folder in which the call was made.
	Cwd string
	// Fingerprint is the state of the files that the call would edit, when the user was asked.
	Fingerprint string
	// Message is what the user said with a refusal.
	Message string
}

const approvalColumns = "state, approval, cwd, fingerprint, message"

func (a *Approval) columns() []any {
	return []any{&a.State, jsonColumn{&a.Approval}, &a.Cwd, &a.Fingerprint, &a.Message}
}

// AddApproval stores a new approval.
func AddApproval(approval Approval) Change {
	return Change{
		"INSERT INTO approvals (" + approvalColumns + ", id, session) VALUES (?,?,?,?,?,?,?)",
		append(approval.columns(), approval.ID, approval.SessionID),
	}
}

// AdvanceApproval replaces an approval if it is still in the state from.
// Of several processes that try the same step, one succeeds.
func AdvanceApproval(from ApprovalState, approval Approval) Change {
	return Change{
		"UPDATE approvals SET (" + approvalColumns + ") = (?,?,?,?,?) WHERE id = ? AND state = ?",
		append(approval.columns(), approval.ID, from),
	}
}

// Approval returns one approval.
func (s *Store) Approval(id string) (Approval, error) {
	return only(s.approvals("id = ?", id))
}

// UnclosedApprovals returns those of a session's approvals that are not closed, oldest first.
func (s *Store) UnclosedApprovals(session string) ([]Approval, error) {
	return s.approvals("session = ? AND state != 'closed'", session)
}

// OpenApprovals returns the approvals that wait for an answer in a vault, oldest first.
func (s *Store) OpenApprovals(vault string) ([]Approval, error) {
	return s.approvals("state = 'open' AND session IN (SELECT id FROM sessions WHERE vault = ?)", vault)
}

// ApprovedProposals returns a vault's proposals that are approved and have not run, oldest first.
func (s *Store) ApprovedProposals(vault string) ([]protocol.ApprovedProposal, error) {
	columns := func(p *protocol.ApprovedProposal) []any { return []any{jsonColumn{&p.Approval}, &p.Choice} }
	return query(s, columns, `
		SELECT approval, coalesce((SELECT event ->> 'outcome' FROM events
			WHERE session = approvals.session AND type = 'approvalClosed' AND event ->> 'approvalId' = id ORDER BY seq DESC), 'once')
		FROM approvals WHERE state = 'approved' AND session IN (SELECT id FROM sessions WHERE vault = ?) ORDER BY rowid`, vault)
}

// LastProposalNumber returns the highest number that a proposal of the session has had, or zero.
func (s *Store) LastProposalNumber(session string) (int, error) {
	columns := func(number *int) []any { return []any{number} }
	return only(query(s, columns, "SELECT coalesce(max(approval ->> 'number'), 0) FROM approvals WHERE session = ?", session))
}

func (s *Store) approvals(where string, args ...any) ([]Approval, error) {
	return query(s, (*Approval).columns, "SELECT "+approvalColumns+" FROM approvals WHERE "+where+" ORDER BY rowid", args...)
}
