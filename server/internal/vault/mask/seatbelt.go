package mask

import (
	"fmt"
	"slices"
	"strings"
)

const profileName = "profile.sb"

// profile returns the plan in the language of sandbox-exec, where the last rule that matches wins.
// A private file can still be examined, so git sees that it is there and, if so, unchanged.
func (p *plan) profile(dir string) string {
	var out strings.Builder
	out.WriteString("(version 1)\n(allow default)\n")
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	rule := func(action, filter string, paths []string) {
		for _, path := range paths {
			fmt.Fprintf(&out, "(%s (%s \"%s\"))\n", action, filter, escape.Replace(path))
		}
	}
	const content = "file-read-data file-read-xattr file-write*"
	rule("deny "+content, "subpath", p.Hide)
	rule("allow "+content, "subpath", append(slices.Clone(p.Except), dir))
	rule("deny file-write*", "subpath", slices.Concat(p.ReadOnly, p.Locked.Folders, p.Locked.Files, []string{dir}))
	rule("deny file-write-unlink", "literal", p.Pinned)
	rule("deny "+content, "subpath", p.Private.Folders)
	rule("deny "+content, "literal", p.Private.Files)
	return out.String()
}
