package capabilities

import (
	"strings"
	"testing"

	"chaperone/permissions"
)

func TestGaps(t *testing.T) {
	everything := Needs{Mode: permissions.ReadOnly, Plan: true, Private: true, Locked: true, Rules: true}
	for _, test := range []struct {
		engine, version string
		needs           Needs
		// want names the gaps, with a ! after those that must be accepted.
		want string
	}{
		{"claude", "2.1.358", everything, ""},
		{"claude", "", everything, ""},
		{"claude", "2.1.1000", everything, ""},
		{"claude", "2.1.99", Needs{Mode: permissions.Standard}, "standard!"},
		{"cursor", "2026.10.01", everything, "read-only! plan! private! locked! rules"},
		{"cursor", "", Needs{Mode: permissions.Standard}, "standard"},
		{"cursor", "", Needs{Mode: permissions.Full}, ""},
		{"cursor", "", Needs{}, "chat-only! read-only! standard"},
		{"other", "9.9", everything, "read-only! plan! private! locked! rules!"},
	} {
		var names []string
		for _, gap := range Gaps(test.engine, test.version, test.needs) {
			if gap.MustAccept {
				gap.Name += "!"
			}
			names = append(names, gap.Name)
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%s %s with %+v has the gaps %q, want %q", test.engine, test.version, test.needs, got, test.want)
		}
	}
}
