package main

import (
	"context"
	"os"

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

// probeMask finds out what a session could mask here. A command that runs under a mask can make none, and is told.
func probeMask(ctx context.Context) (unlists bool, err error) {
	if inForce := os.Getenv(mask.Variable); inForce != "" {
		return inForce == "unlists", nil
	}
	self, err := os.Executable()
	if err != nil {
		return false, err
	}
	return mask.Probe(ctx, self)
}
