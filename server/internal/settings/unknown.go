package settings

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// unknownKey reports a key that its object does not have. Ignoring a key that was meant to restrict
// would loosen, so that is a failure; any other may belong to a later release, and gets a warning.
func (d *decoder) unknownKey(name string, key, value *node, fields []field) {
	likely, found := nearest(name, fields)
	switch stray := strayRestriction(name, value); {
	case found && (likely.restricts || d.lenient):
		d.failf(key, "unknown key %q: did you mean %q?", name, likely.name)
	case found:
		d.warnf(key, "unknown key %q: did you mean %q?", name, likely.name)
	case stray != "":
		d.failf(key, "unknown key %q: %s", name, stray)
	case d.lenient:
		d.failf(key, "unknown key %q", name)
	default:
		d.warnf(key, "unknown key %q is ignored", name)
	}
}

// strayRestriction says where a restriction belongs, if the key is one or its value holds one.
func strayRestriction(name string, value *node) string {
	switch name := strings.ToLower(name); {
	case strings.Contains(name, "private"), strings.HasPrefix(name, "locked"):
		return `"private" and "locked" belong at the top of the vault's ` + VaultFileName
	case strings.HasPrefix(name, "deny"), name == "denied", name == "ask":
		return `"deny" and "ask" belong in "rules"`
	case name == "mode", name == "permissionmode", name == "defaultmode":
		return `a mode is set with "defaultMode", at the top of settings.json or in one of its "vaults"`
	case name == "prompts":
		return `"prompts" belongs at the top of settings.json`
	case name == "allowlist":
		return `"allowList" belongs in "environment", at the top of settings.json`
	}
	if object, ok := value.Value.(*hujson.Object); ok {
		for i := range object.Members {
			if stray := strayRestriction(stringOf(&object.Members[i].Name), &object.Members[i].Value); stray != "" {
				return stray
			}
		}
	}
	return ""
}

// nearest returns the field whose name is a slip of the fingers away from name.
func nearest(name string, fields []field) (best field, found bool) {
	least := 0
	for _, f := range fields {
		allowed := min(len(f.name)/3, 3)
		if len(name) > len(f.name)+allowed {
			continue
		}
		if n := distance(strings.ToLower(name), strings.ToLower(f.name)); n <= allowed && (!found || n < least) {
			best, found, least = f, true, n
		}
	}
	return best, found
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	var older, old []int
	row := make([]int, len(b)+1)
	for i := range len(a) + 1 {
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = old[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(older[j-2], old[j], row[j-1])
			default:
				row[j] = 1 + min(old[j-1], old[j], row[j-1])
			}
		}
		older, old = old, slices.Clone(row)
	}
	return row[len(b)]
}
