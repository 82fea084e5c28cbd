package main

import (
	"github.com/spf13/cobra"

	"chaperone/server/internal/engine/codex/hook"
)

// hookCommand is run by Codex before each tool call. Any failure of it blocks the call.
func hookCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "hook SOCKET",
		Short:  "Ask the server that started Codex about one tool call",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return hook.Run(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
}
