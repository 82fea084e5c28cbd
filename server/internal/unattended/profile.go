package unattended

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chaperone/permissions"
	"chaperone/server/internal/judge"
	"chaperone/server/internal/session"
)

// featureBranch is the profile that ships with Chaperone.
const featureBranch = "feature-branch"

// AddProfile adds a named profile's rules to a run's. A profile in the settings wins over the shipped one of its name.
func AddProfile(ctx context.Context, vault *session.Vault, name string, lists *judge.RuleLists) error {
	global, _, err := vault.Manager().Settings.Global()
	if err != nil {
		return nil //nolint:nilerr // The preflight fails on broken settings, and records that.
	}
	if profile, ok := global.Profiles[name]; ok {
		lists.Allow, lists.Ask, lists.Deny = withTexts(lists.Allow, profile.Allow), withTexts(lists.Ask, profile.Ask), withTexts(lists.Deny, profile.Deny)
		return nil
	}
	if name != featureBranch {
		names := append(slices.Sorted(maps.Keys(global.Profiles)), featureBranch)
		return fmt.Errorf("unknown profile %q: use one of %s", name, strings.Join(names, ", "))
	}
	allow, deny := permissions.FeatureBranch(repository{dir: vault.Root(), env: vault.Manager().Env}.defaultBranch(ctx))
	lists.Allow, lists.Deny = append(lists.Allow, allow...), append(lists.Deny, deny...)
	return nil
}

func withTexts(texts []string, rules []permissions.Rule) []string {
	for _, rule := range rules {
		texts = append(texts, rule.Text)
	}
	return texts
}
