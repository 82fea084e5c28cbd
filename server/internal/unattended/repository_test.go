package unattended

import "testing"

func TestTheHostOfARemote(t *testing.T) {
	for address, want := range map[string]string{
		"https://sam:secret@example.com:8443/sam/notes.git": "example.com",
		"ssh://git@example.com:2222/sam/notes.git":          "example.com",
		"git@example.com:sam/notes.git":                     "example.com",
		"example.com:notes":                                 "example.com",
		"file:///srv/notes.git":                             "",
		"/srv/a:b/notes.git":                                "",
		"../notes.git":                                      "",
		`C:\notes.git`:                                      "",
	} {
		if got := hostOf(address); got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}
