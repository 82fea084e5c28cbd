package permissions_test

import (
	"strings"
	"testing"

	"chaperone/permissions"
	"chaperone/permissions/internal/shell"
)

// tableExamples returns the examples of the table of programs, by kind.
func tableExamples() map[string][]string {
	examples := map[string][]string{}
	for line := range strings.Lines(shell.Table) {
		switch kind, command, _ := strings.Cut(line, " "); kind {
		case "free", "asks", "named", "always":
			examples[kind] = append(examples[kind], strings.TrimSpace(command))
		}
	}
	return examples
}

func TestTableExamples(t *testing.T) {
	// What each kind of example gets with no rule, and with the widest ones.
	wants := map[string][2]string{"free": {"allow", "allow"}, "asks": {"ask", "allow"}, "named": {"ask", "ask"}, "always": {"once", "once"}}
	for kind, commands := range tableExamples() {
		for _, command := range commands {
			d, wide := world{}.decide(command), world{}.granted("Bash", "Edit").decide(command)
			if got := [2]string{label(d), label(wide)}; got != wants[kind] {
				t.Errorf("%s %s\n\tgot %v, want %v: %s %s", kind, command, got, wants[kind], d.Reason, wide.Reason)
			} else if again := (world{}).granted(d.Grants...).decide(command); label(d) == "ask" && again.Verdict != permissions.Allow {
				t.Errorf("%s\n\twith %q saved: %s", command, d.Grants, again.Reason)
			}
			if kind == "free" && !d.Effects.ReadOnly {
				t.Errorf("%s is not said to be read-only", command)
			}
		}
	}
}
