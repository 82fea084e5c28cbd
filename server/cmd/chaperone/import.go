package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"chaperone/protocol"
	"chaperone/server/internal/bojubot"
	"chaperone/server/internal/settings"
	"chaperone/server/internal/vault"
)

func importCommand() *cobra.Command {
	var (
		folder string
		params protocol.ImportParams
		apply  bool
	)
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Take over a vault's BojuBot settings",
		Long: `Import takes over the mode, context file and tree depth of the BojuBot plugin, for one vault.
Without --yes it only shows what it would do. It never changes BojuBot's own files.`,
		Example: `  chaperone import --vault ~/Notes
  chaperone import --vault ~/Notes --private --yes`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			store := settings.Open(settings.UserDirs())
			root, _, err := whereAmI(store, folder)
			if err != nil {
				return err
			}
			v, err := vault.Open(root)
			if err != nil {
				return err
			}
			plan, err := bojubot.Read(v)
			if err != nil {
				return err
			}
			ending := "Nothing has been changed. Add --yes to import."
			if apply {
				if err := plan.Apply(store, params); err != nil {
					return err
				}
				ending = "Imported."
			}
			_, err = io.WriteString(cmd.OutOrStdout(), describeImport(root, plan.Preview, params)+"\n"+ending+"\n")
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&folder, "vault", "", "the vault's `folder` (default: the vault that holds the current folder)")
	flags.BoolVar(&apply, "yes", false, "apply the import")
	flags.BoolVar(&params.Full, "full", false, "import Full access, if BojuBot had it")
	flags.BoolVar(&params.Private, "private", false, "make BojuBot's exclusions private")
	_ = cmd.MarkFlagDirname("vault")
	return cmd
}

func describeImport(root string, preview protocol.ImportPreview, params protocol.ImportParams) string {
	var text strings.Builder
	line := func(format, value string) { fmt.Fprintf(&text, format+"\n", printable(value)) }
	line("From BojuBot in %s:", root)
	for _, change := range preview.Changes {
		line("  %s", change)
	}
	switch {
	case preview.Full && params.Full:
		line("  %s", "As you ask, the default mode becomes Full access.")
	case preview.Full:
		line("  %s", "To ask for it, add --full.")
	}
	switch {
	case len(preview.Exclusions) > 0 && params.Private:
		line("  %s", "These exclusions become private:")
	case len(preview.Exclusions) > 0:
		line("  %s", "With --private, these exclusions become private:")
	case len(preview.Changes) == 0:
		line("  %s", "None of its settings has a counterpart here.")
	}
	for _, entry := range preview.Exclusions {
		line("    %s", entry)
	}
	return text.String()
}
