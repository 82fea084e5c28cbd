package vault

import (
	"testing"

	"chaperone/server/internal/vault/vaulttest"
)

func TestResolveFollowsLinksAroundWhatIsMissing(t *testing.T) {
	root := vaulttest.New(t, vaulttest.Files{"Work/plan.md": "", "Job": "-> Work", "plan.md": "-> Work/plan.md", "dangling": "-> Work/gone"})
	for path, want := range map[string]string{
		"Work/plan.md":        "Work/plan.md",
		"Work/gone/new.md":    "Work/gone/new.md",
		"Work/plan.md/new.md": "Work/plan.md/new.md",
		"plan.md":             "Work/plan.md",
		"Job/gone/new.md":     "Work/gone/new.md",
		"dangling":            "Work/gone",
		"dangling/new.md":     "Work/gone/new.md",
		"gone/../Job/plan.md": "Work/plan.md",
	} {
		if got, err := Resolve(root + "/" + path); got != root+"/"+want || err != nil {
			t.Errorf("%s resolves to %s, not %s (%v)", path, got, want, err)
		}
	}
}
