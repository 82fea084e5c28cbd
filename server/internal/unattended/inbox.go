package unattended

import (
	"slices"

	"chaperone/protocol"
	"chaperone/server/internal/session"
	"chaperone/server/internal/store"
)

// How much of the past the inbox shows. A run with a proposal outstanding is shown however old it is.
const (
	inboxRuns = 30
	inboxUses = 200
)

// Elsewhere returns the other vaults in which a proposal waits.
func Elsewhere(vault *session.Vault) (roots []string, _ error) {
	db := vault.Manager().Store
	known, err := db.Vaults()
	if err != nil {
		return nil, err
	}
	for _, root := range known {
		open, err := db.OpenApprovals(root)
		if err != nil {
			return nil, err
		}
		if root != vault.Root() && slices.ContainsFunc(open, func(a store.Approval) bool { return a.Kind == protocol.ApprovalProposal }) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// Inbox returns what waits for the user in a vault, and what ran while they were away.
func Inbox(vault *session.Vault) (protocol.Inbox, error) {
	m := vault.Manager()
	approvals, err := vault.Approvals()
	if err != nil {
		return protocol.Inbox{}, err
	}
	uses, err := m.Store.StandingUses(vault.Root(), inboxUses)
	if err != nil {
		return protocol.Inbox{}, err
	}
	runs, err := m.Store.Runs(vault.Root(), inboxRuns)
	if err != nil {
		return protocol.Inbox{}, err
	}
	approved, err := vault.ApprovedProposals()
	if err != nil {
		return protocol.Inbox{}, err
	}
	inbox := protocol.Inbox{Approvals: approvals, Approved: approved, Uses: uses, Runs: []protocol.Run{}}
	for _, run := range runs {
		report := run.Report
		chat, err := m.Session(report.SessionID)
		if err != nil {
			return protocol.Inbox{}, err
		}
		if err := addWaiting(&report, chat); err != nil {
			return protocol.Inbox{}, err
		}
		report.Vault = chat.State().Vault
		if report.Outcome == protocol.RunRunning && !chat.InUse() {
			report.Outcome, report.ExitCode, report.Detail = protocol.RunError, exitError, "The run's process died before it ended."
		}
		inbox.Runs = append(inbox.Runs, report)
	}
	return inbox, nil
}
