package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// version is the release. The editors' manifests carry the same number.
const version = "0.1.0"

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  chaperone version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "chaperone", version)
			return err
		},
	}
}
