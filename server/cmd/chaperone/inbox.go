package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"chaperone/protocol"
	"chaperone/server/internal/session"
	"chaperone/server/internal/unattended"
)

func inboxCommand() *cobra.Command {
	var (
		folder string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "inbox",
		Short: "Show a vault's proposals and runs; approve, deny and resume them",
		Example: `  chaperone inbox --vault ~/Notes
  chaperone inbox approve PROPOSAL_ID
  chaperone inbox resume RUN_ID`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withVault(cmd, folder, func(v *session.Vault) error {
				inbox, err := unattended.Inbox(v)
				if err != nil {
					return err
				}
				if asJSON {
					return printJSON(cmd.OutOrStdout(), inbox)
				}
				printInbox(cmd.OutOrStdout(), inbox)
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&folder, "vault", "", vaultFlagUsage)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(approveCommand(), denyCommand(), resumeCommand())
	return cmd
}

func printInbox(out io.Writer, inbox protocol.Inbox) {
	fmt.Fprintf(out, "Proposals: %d\n", len(inbox.Approvals))
	for _, proposal := range inbox.Approvals {
		fmt.Fprintf(out, "  %s  %s %s\n    %s\n", proposal.ID, printable(proposal.Tool), printable(proposal.Summary), printable(proposal.Reason))
		for _, edit := range proposal.Edits {
			fmt.Fprintf(out, "    | %s\n", strings.ReplaceAll(printableLines(edit.Diff), "\n", "\n    | "))
		}
		if len(proposal.Rules) > 0 {
			fmt.Fprintf(out, "    --always would save %s\n", printable(strings.Join(proposal.Rules, ", ")))
		}
	}
	fmt.Fprintf(out, "\nRuns: %d\n", len(inbox.Runs))
	for _, run := range inbox.Runs {
		fmt.Fprintf(out, "  %s  %s  %-9s  %.60s\n", run.SessionID, run.Started.Local().Format(time.DateTime), run.Outcome, printable(run.Prompt))
		if run.Detail != "" {
			fmt.Fprintf(out, "    %s\n", printable(run.Detail))
		}
		if run.Resumable {
			fmt.Fprintf(out, "    It waits: chaperone inbox resume %s\n", run.SessionID)
		}
	}
	if len(inbox.Uses) > 0 {
		fmt.Fprintf(out, "\nUses of standing approvals: %d\n", len(inbox.Uses))
	}
	for _, use := range inbox.Uses {
		fmt.Fprintf(out, "  %s  %s: %s %s\n", use.Time.Local().Format(time.DateTime), printable(use.Name), printable(use.Tool), printable(use.Summary))
	}
}

func approveCommand() *cobra.Command {
	var always bool
	cmd := &cobra.Command{
		Use:     "approve PROPOSAL_ID...",
		Short:   "Let exactly these calls through once, when their run is resumed",
		Example: "  chaperone inbox approve PROPOSAL_ID && chaperone inbox resume RUN_ID",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if always {
				return answerAll(cmd, ids, protocol.AnswerParams{Choice: protocol.ChoiceAlways})
			}
			return answerAll(cmd, ids, protocol.AnswerParams{Choice: protocol.ChoiceOnce})
		},
	}
	cmd.Flags().BoolVar(&always, "always", false, "also save the proposal's rule for this vault")
	return cmd
}

func denyCommand() *cobra.Command {
	answer := protocol.AnswerParams{Choice: protocol.ChoiceDeny}
	cmd := &cobra.Command{
		Use:     "deny PROPOSAL_ID...",
		Short:   "Refuse proposals, or take back an approval that has not been used",
		Example: "  chaperone inbox deny PROPOSAL_ID --message 'Archive it instead'",
		Args:    cobra.MinimumNArgs(1),
		RunE:    func(cmd *cobra.Command, ids []string) error { return answerAll(cmd, ids, answer) },
	}
	cmd.Flags().StringVar(&answer.Message, "message", "", "`text` for the agent")
	return cmd
}

func answerAll(cmd *cobra.Command, ids []string, answer protocol.AnswerParams) error {
	return withManager(cmd, func(m *session.Manager) error {
		for _, answer.ApprovalID = range ids {
			if err := m.Answer(answer); err != nil {
				return fmt.Errorf("%s: %w", printable(answer.ApprovalID), err)
			}
		}
		return nil
	})
}

func resumeCommand() *cobra.Command {
	var output runOutput
	cmd := &cobra.Command{
		Use:     "resume RUN_ID",
		Short:   "Continue a run under its own rules and limits; exits as chaperone run does",
		Example: "  chaperone inbox resume RUN_ID --json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withManager(cmd, func(m *session.Manager) error {
				chat, err := m.Session(args[0])
				if err != nil {
					return err
				}
				report, err := unattended.Resume(cmd.Context(), chat, output.progress(cmd))
				return output.finish(cmd, report, err)
			})
		},
	}
	output.addFlags(cmd)
	return cmd
}
