package undo

import (
	"fmt"
	"maps"
	"os"
	"slices"

	"chaperone/permissions"
)

// Fingerprint returns a string that changes when a file that the operations would change does: its bytes, its mode, or
// where its link leads. An approval is void if it differs from when the question was put. Proposals store it, so its form is fixed.
func Fingerprint(effects permissions.Effects) (string, error) {
	all, err := watchesFor(effects.Operations)
	if err != nil {
		return "", err
	}
	named := slices.Concat(effects.Writes, effects.Deletes)
	slices.Sort(named)
	text := fmt.Appendf(nil, "%q", slices.Compact(named))
	r := reader{limits: Limits{}.orDefault()}
	for _, path := range slices.Sorted(maps.Keys(all)) {
		s, _ := r.read(path)
		if !s.exists() || s.Kind == folder && !slices.ContainsFunc(named, func(top string) bool { return within(top, path) }) {
			continue
		}
		if info, err := os.Lstat(path); err == nil && (s.NoCopy != "" || all[path].Before.NoCopy != "") {
			s.Content = content(fmt.Sprint(info.ModTime().UnixNano()))
		}
		text = fmt.Appendf(text, "%q {%s %v %s %d }\n", path, s.Kind, s.Mode, s.Content, s.Size)
	}
	return string(hashOf(text)), nil
}
