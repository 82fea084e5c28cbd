package main

import (
	"github.com/spf13/cobra"

	"chaperone/server/internal/vault/mask"
)

func maskCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "mask",
		Short:              "Run a command with a session's private paths masked",
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			return &exit{code: mask.Main(args)}
		},
	}
}
