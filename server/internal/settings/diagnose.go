package settings

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"chaperone/permissions"
)

var (
	//go:embed settings.schema.json
	settingsSchema string
	//go:embed vault.schema.json
	vaultSchema string
)

// Schemas returns the JSON Schemas of settings.json and .chaperone.json.
func Schemas() (settings, vault json.RawMessage) {
	return json.RawMessage(settingsSchema), json.RawMessage(vaultSchema)
}

// Owns reports whether path is the user's settings.json or a vault's .chaperone.json.
func (s *Store) Owns(path string) bool {
	if filepath.Base(path) == VaultFileName || filepath.Clean(path) == s.dirs.File() {
		return true
	}
	file, err := os.Stat(path)
	ours, missing := os.Stat(s.dirs.File())
	return err == nil && missing == nil && os.SameFile(file, ours)
}

// Diagnose returns the problems, in order, of the text that an editor holds for one of the two files.
// A path that is not named .chaperone.json is taken for settings.json. It reads nothing from the disk.
func Diagnose(path string, text []byte) []Problem {
	body := bytes.TrimPrefix(text, []byte(byteOrderMark))
	d, root := parse(path, body)
	switch {
	case root == nil:
	case filepath.Base(path) == VaultFileName:
		readVaultFile(d, root)
	default:
		readSettings(d, root)
		global := d.rulesIn(find(root, "rules"))
		d.warnOfHidden(nil, global)
		for _, it := range slices.Concat(itemsOf(find(root, "vaults")), itemsOf(find(root, "profiles"))) {
			d.warnOfHidden(global, d.rulesIn(it.value))
		}
	}
	for i := range d.problems {
		d.problems[i].Start += len(text) - len(body)
		d.problems[i].End += len(text) - len(body)
	}
	slices.SortStableFunc(d.problems, func(a, b Problem) int { return cmp.Compare(a.Start, b.Start) })
	return d.problems
}

// rulesIn returns the rules that lie within a value.
func (d *decoder) rulesIn(v *node) []placedRule {
	return slices.DeleteFunc(slices.Clone(d.rules), func(rule placedRule) bool {
		return v == nil || rule.at.StartOffset < v.StartOffset || rule.at.EndOffset > v.EndOffset
	})
}

// warnOfHidden reports each allow rule of own that a stricter rule, of own or of outer, leaves nothing to allow.
func (d *decoder) warnOfHidden(outer, own []placedRule) {
	var rules []permissions.Rule
	for _, placed := range slices.Concat(own, outer) {
		rules = append(rules, placed.Rule)
	}
	for _, problem := range permissions.CheckRules(rules) {
		if problem.Kind == permissions.Shadowed && problem.Index < len(own) {
			d.warnf(own[problem.Index].at, "%s", problem.Message)
		}
	}
}
