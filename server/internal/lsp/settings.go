package lsp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/session"
	"chaperone/server/internal/settings"
)

// reviewEditsRule, as an ask rule of a vault, has each edit reviewed before it is written.
const reviewEditsRule = "Edit"

// shownSettings returns the settings in force or, while a broken file stops all work, those that can still be edited.
func shownSettings(v *session.Vault) (*settings.Effective, error) {
	files := v.Manager().Settings
	if effective, err := files.For(v.Root()); err == nil {
		return effective, nil
	}
	return files.Own(v.Root())
}

func getSettings(v *session.Vault, _ protocol.VaultParams) (any, error) {
	effective, err := shownSettings(v)
	if err != nil {
		return nil, err
	}
	global := effective.Global
	pane := protocol.Settings{
		File:        session.FileURI(v.Manager().Settings.Dirs().File()),
		DefaultMode: protocol.Mode(global.DefaultMode), VaultDefaultMode: protocol.Mode(effective.VaultMode),
		Prompts: global.Prompts, ReviewEdits: reviewsEdits(effective), Trusted: effective.Trusted,
		EnginePaths: map[string]string{}, Environment: protocol.Environment(global.Environment),
		Private: entryTexts(effective.Private), Locked: entryTexts(effective.Locked),
	}
	for name, engine := range global.Engines {
		pane.EnginePaths[name] = engine.Path
	}
	return later(func(ctx context.Context) (any, error) {
		var unmatched []settings.Problem
		if now, broken := v.Judge.Now(); broken != nil {
			pane.Stopped = broken.Error()
		} else {
			unmatched, err = now.Unmatched(ctx)
		}
		for _, problem := range slices.Concat(effective.Problems, unmatched) {
			pane.Problems = append(pane.Problems, problem.Error())
		}
		return pane, err
	}), nil
}

func reviewsEdits(effective *settings.Effective) bool {
	return slices.ContainsFunc(effective.VaultRules.Ask, func(rule permissions.Rule) bool { return rule.Text == reviewEditsRule })
}

func entryTexts(entries []settings.Entry) []string {
	var texts []string
	for _, entry := range entries {
		texts = append(texts, entry.Text)
	}
	return texts
}

// defaultModeParams tells a missing vault, which means all of them, from an empty one, which is a mistake.
type defaultModeParams struct {
	Mode  protocol.Mode
	Vault *string
}

func (s *server) setDefaultMode(params defaultModeParams) (any, error) {
	m, err := s.manager()
	switch {
	case err != nil:
		return nil, err
	case params.Vault == nil:
		return nil, m.SetDefaultMode("", params.Mode)
	case *params.Vault == "":
		return nil, errors.New("vault is empty: give a URI, or leave it out to set the default of every vault")
	}
	v, err := s.vault(*params.Vault)
	if err != nil {
		return nil, err
	}
	return nil, m.SetDefaultMode(v.Root(), params.Mode)
}

func updateSettings(v *session.Vault, params protocol.UpdateSettingsParams) (any, error) {
	m := v.Manager()
	effective, err := shownSettings(v)
	if err != nil {
		return nil, err
	}
	var edits []func() error
	if params.Prompts != "" {
		edits = append(edits, func() error { return m.Settings.SetPrompts(params.Prompts) })
	}
	if review := params.ReviewEdits; review != nil && *review != reviewsEdits(effective) {
		edits = append(edits, func() error {
			if *review {
				return m.Settings.AddRules(v.Root(), permissions.Ask, reviewEditsRule)
			}
			return m.Settings.RemoveRule(v.Root(), permissions.Ask, reviewEditsRule)
		})
	}
	if params.FollowGlobalMode {
		edits = append(edits, func() error { return m.Settings.UnsetDefaultMode(v.Root()) })
	}
	for name, path := range params.EnginePaths {
		if m.Engines[name] == nil {
			return nil, fmt.Errorf("unknown engine %q", name)
		}
		edits = append(edits, func() error { return m.Settings.SetEnginePath(name, path) })
	}
	if params.Environment != nil {
		edits = append(edits, func() error { return m.Settings.SetEnvironment(settings.Environment(*params.Environment)) })
	}
	defer m.SettingsChanged()
	for _, edit := range edits {
		if err := edit(); err != nil {
			return nil, err
		}
	}
	return getSettings(v, protocol.VaultParams{})
}

func trust(v *session.Vault, params protocol.TrustParams) (any, error) {
	defer v.Manager().SettingsChanged()
	return nil, v.Manager().Settings.SetTrusted(v.Root(), params.Trusted)
}

func schemas(noParams) (any, error) {
	user, vault := settings.Schemas()
	return protocol.Schemas{Settings: user, Vault: vault}, nil
}
