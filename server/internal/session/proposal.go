package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/store"
)

// A proposal is an approval that outlives its turn. It goes from open to refused, or to approved and then running.
// A success closes it, and a failure opens it again. Every step is a compare-and-swap in the store,
// so one approval lets one call through however many processes and subagents try.

// maxOpenProposals keeps a run from burying the inbox.
const maxOpenProposals = 100

// propose keeps a call as a proposal, unless the session has one for it already, and returns its number.
func (t *Turn) propose(call permissions.Call, decision permissions.Decision) (int, error) {
	s := t.session
	t.proposing.Lock()
	defer t.proposing.Unlock()
	proposals, err := s.proposals(store.StateOpen, store.StateApproved)
	if err != nil {
		return 0, err
	}
	if i := slices.IndexFunc(proposals, func(p store.Approval) bool { return s.isProposed(p, call) }); i >= 0 {
		return proposals[i].Number, nil
	}
	if len(proposals) >= maxOpenProposals {
		return 0, fmt.Errorf("this chat already has %d proposals waiting", maxOpenProposals)
	}
	last, err := s.manager.Store.LastProposalNumber(s.id)
	if err != nil {
		return 0, err
	}
	proposal := s.newApproval(protocol.ApprovalProposal, call, decision)
	proposal.Number = last + 1
	if isShell(call) && cmp.Or(call.Cwd, s.vault.Root()) != s.vault.Root() {
		proposal.Reason += " It starts in the folder " + call.Cwd + "."
	}
	// The process that answers is seldom the one that goes on, and a session's grants are in one process.
	proposal.Choices = slices.DeleteFunc(proposal.Choices, func(c protocol.Choice) bool { return c == protocol.ChoiceSession })
	return proposal.Number, s.open(proposal)
}

// proposeInstead refuses a call that needs approval, and keeps it for the user.
func (t *Turn) proposeInstead(c call, r ruling, approved []store.Approval) *refusal {
	number, err := t.propose(c.Call.Call, r.Decision)
	if err != nil {
		return failure(err)
	}
	refused := &refusal{
		decision: r.Decision, by: byNobody, byMode: t.prompt.Unattended != nil,
		reason: fmt.Sprintf("%s It needs approval, and waits for the user as proposal %d.", r.Reason, number),
		advice: adviceMoveOn,
	}
	if len(approved) > 0 {
		refused.advice = "It is not a call that the user approved. These are, in exactly this form:\n" + listProposals(approved)
	}
	return refused
}

func listProposals(proposals []store.Approval) string {
	var list strings.Builder
	for _, p := range proposals {
		fmt.Fprintf(&list, "%d. %s %s", p.Number, p.Tool, plainJSON(p.Input))
		if p.Cwd != "" && isShell(permissions.Call{Tool: p.Tool, Input: p.Input}) {
			fmt.Fprintf(&list, " in the folder %s", p.Cwd)
		}
		if p.Message != "" {
			fmt.Fprintf(&list, " The user said: %s", p.Message)
		}
		list.WriteByte('\n')
	}
	return list.String()
}

func (s *Session) proposals(states ...store.ApprovalState) ([]store.Approval, error) {
	approvals, err := s.manager.Store.UnclosedApprovals(s.id)
	return slices.DeleteFunc(approvals, func(a store.Approval) bool {
		return a.Kind != protocol.ApprovalProposal || !slices.Contains(states, a.State)
	}), err
}

// Proposals returns the open proposals, and whether any is outstanding: open, approved and not yet carried out,
// or refused with a message that the agent has not had.
func (s *Session) Proposals() (open []protocol.Approval, outstanding bool, err error) {
	proposals, err := s.proposals(store.StateOpen, store.StateApproved, store.StateRefused)
	outstanding = slices.ContainsFunc(proposals, func(p store.Approval) bool { return p.State != store.StateRefused || p.Message != "" })
	return stillOpen(proposals), outstanding, err
}

func (t *Turn) approvedProposals() ([]store.Approval, error) {
	return t.session.proposals(store.StateApproved)
}

// useProposal uses up the approval of a proposal, if the call has one, and returns what settles it after the call.
func (s *Session) useProposal(approved *store.Approval) (settle func(succeeded bool), err error) {
	if approved == nil {
		return func(bool) {}, nil
	}
	if err := s.advance(*approved, store.StateRunning, ""); err != nil {
		return nil, err
	}
	running := *approved
	running.State = store.StateRunning
	// If this cannot be stored, the proposal stays used up, which allows nothing.
	return func(succeeded bool) {
		if succeeded {
			_ = s.advance(running, store.StateClosed, "")
		} else {
			_ = s.reopen(running, "It was approved and failed, so it needs a new approval.")
		}
	}, nil
}

// reopen asks the user again about a proposal that was approved.
func (s *Session) reopen(proposal store.Approval, why string) error {
	if !strings.HasSuffix(proposal.Reason, why) {
		proposal.Reason += " " + why
	}
	return s.advance(proposal, store.StateOpen, "")
}

// answerProposal takes the user's answer. An approval that has not been used yet can still be taken back with deny.
func (s *Session) answerProposal(proposal store.Approval, answer protocol.AnswerParams) error {
	takenBack := proposal.State == store.StateApproved && answer.Choice == protocol.ChoiceDeny
	if proposal.State != store.StateOpen && !takenBack {
		return errNotOpen
	}
	if err := checkAnswer(proposal.Approval, answer); err != nil {
		return err
	}
	if err := s.saveGrants(answer.Choice, proposal.Rules); err != nil {
		return err
	}
	if takenBack {
		if err := s.vault.revokeSavedRules(proposal); err != nil {
			return err
		}
	}
	state := store.StateApproved
	if answer.Choice == protocol.ChoiceDeny {
		state, proposal.Message = store.StateRefused, answer.Message
	}
	return s.advance(proposal, state, string(answer.Choice))
}

// addProposalNews tells the agent what the user has said to its proposals.
func (t *Turn) addProposalNews(message *message) error {
	s := t.session
	if t.prompt.Unattended == nil {
		if err := s.takeReply(t.prompt.Text); err != nil {
			return err
		}
	} else if mode, _ := s.inForce(); mode != permissions.ChatOnly {
		message.addNote("Unattended run", describeRun(t.prompt.Unattended.Rules))
	}
	answered, err := s.proposals(store.StateApproved, store.StateRefused)
	if err != nil || message.compact || len(answered) == 0 {
		return err
	}
	// A refusal is told only once, so it must not be spent on an agent that does not start.
	if _, err := t.agent(); err != nil {
		return nil //nolint:nilerr // The turn meets the same error, and reports it.
	}
	var approved, refused []store.Approval
	for _, proposal := range answered {
		if proposal.State == store.StateApproved {
			approved = append(approved, proposal)
			continue
		}
		refused = append(refused, proposal)
		if err := s.advance(proposal, store.StateClosed, ""); err != nil {
			return err
		}
	}
	if len(approved) > 0 {
		message.addNote("Approved proposals", "The user approved these calls. Make each one once, exactly as written:\n"+listProposals(approved))
	}
	if len(refused) > 0 {
		message.addNote("Refused proposals", "The user refused these calls. Do not make them:\n"+listProposals(refused))
	}
	return nil
}

// describeRun tells the agent that it is alone, and what it has been granted, so that it need not find out by being denied.
func describeRun(rules []permissions.Rule) string {
	text := "Nobody is watching this run. A call that needs approval is denied, and kept for the user as a proposal."
	granted := "\nBeyond what the mode allows, this run may make the calls that match these rules:"
	for _, rule := range rules {
		if rule.Verdict == permissions.Allow {
			text, granted = text+granted+"\n"+rule.Text, ""
		}
	}
	return text
}

// proposeAhead is the tool with which the agent lists calls for approval before it makes them.
func (t *Turn) proposeAhead(_ context.Context, c call) (string, error) {
	var input struct {
		Calls []struct {
			Tool  string
			Input json.RawMessage
			Why   string
		}
	}
	if err := json.Unmarshal(c.Input, &input); err != nil || len(input.Calls) == 0 {
		return "", errors.New(`give "calls", a list of {"tool", "input", "why"}`)
	}
	now, err := t.snapshot()
	if err != nil {
		return "", err
	}
	mode, plan := t.session.inForce()
	var report strings.Builder
	for _, item := range input.Calls {
		call := permissions.Call{Tool: item.Tool, Input: item.Input, Cwd: c.Cwd}
		label := call.Tool + " " + shorten(summarize(call), 200)
		switch decision := now.Decide(call, mode, plan); decision.Verdict {
		case permissions.Allow:
			fmt.Fprintf(&report, "- %s: needs no approval.\n", label)
		case permissions.Ask:
			if item.Why != "" {
				decision.Reason += " The agent says: " + shorten(item.Why, 500)
			}
			number, err := t.propose(call, decision)
			if err != nil {
				return "", fmt.Errorf("%s%w", report.String(), err)
			}
			fmt.Fprintf(&report, "%d. %s\n", number, label)
		default:
			fmt.Fprintf(&report, "- %s: cannot be approved. %s\n", label, decision.Reason)
		}
	}
	return report.String() + `The numbered calls wait for the user, who can answer with, say, "1 and 3 yes". Show them this list, and do not make the calls yet.`, nil
}
