package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"chaperone/capabilities"
	"chaperone/server/internal/engine"
	"chaperone/server/internal/engine/acp"
	"chaperone/server/internal/engine/claude"
	"chaperone/server/internal/engine/codex"
	"chaperone/server/internal/session"
	"chaperone/server/internal/settings"
)

// withServices runs work with this user's settings and every engine. It is the one place that names the engines.
func withServices(work func(session.Services) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dirs := settings.UserDirs()
	prober := capabilities.NewProber(os.Environ(), dirs.Cache)
	defer prober.Close()
	return work(session.Services{
		Settings: settings.Open(dirs), Prober: prober, Env: os.Environ(), Binary: self,
		Engines: map[string]engine.Engine{
			"claude": claude.New(prober),
			"codex":  codex.New(prober, self),
			"cursor": acp.Cursor(prober),
			"gemini": acp.Gemini(prober),
		},
	})
}

// withManager is withServices with the database open.
func withManager(cmd *cobra.Command, work func(*session.Manager) error) error {
	return withServices(func(services session.Services) error {
		m, err := session.Open(services)
		if err != nil {
			return err
		}
		if warning := m.Store.Warning(); warning != "" {
			cmd.PrintErrln("chaperone: warning:", warning)
		}
		return errors.Join(work(m), m.Close())
	})
}

// withVault is withManager in the named vault or, when that is empty, the one that holds the current folder.
func withVault(cmd *cobra.Command, named string, work func(*session.Vault) error) error {
	if named == "" && cmd.Flags().Changed("vault") {
		return usageError(errors.New("--vault needs a folder"))
	}
	return withManager(cmd, func(m *session.Manager) error {
		root, _, err := whereAmI(m.Settings, named)
		if err != nil {
			return err
		}
		v, err := m.Vault(root)
		if err != nil {
			return err
		}
		return work(v)
	})
}

const vaultFlagUsage = "the vault's `folder` (default: the vault that holds the current folder)"
