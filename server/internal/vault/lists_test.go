package vault_test

import (
	"slices"
	"testing"

	"chaperone/server/internal/vault"
	"chaperone/server/internal/vault/vaulttest"
)

func namesVault(t *testing.T, files vaulttest.Files) *vault.Vault {
	t.Helper()
	v, err := vault.Open(vaulttest.New(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestNamed(t *testing.T) {
	v := namesVault(t, vaulttest.Files{"Work/My plan.md": "", "Work/index.md": "", "Home Life/index.md": "", "top.md": ""})
	for listing, want := range map[string][]string{
		"Work/\n  My plan.md\n":                        {"Work/My plan.md"},
		"-rw------- 1 sam sam 4 May 1 10:30 top.md\n":  {"top.md"},
		` M "Home Life/index.md"`:                      {"Home Life/index.md"},
		"./top.md:3:see a/b.md\nWork/index.md:1:text":  {"Work/index.md", "top.md"},
		"├── index.md":                                 {"Home Life/index.md", "Work/index.md"},
		"plan.md\nElsewhere/top.md\nNo matches found.": nil,
	} {
		var got []string
		for _, file := range v.Named(listing) {
			got = append(got, v.Name(file))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q names %q, want %q", listing, got, want)
		}
	}
}

func TestTheEntriesAreHiddenOnlyWhenTheyNameAFile(t *testing.T) {
	v := namesVault(t, vaulttest.Files{"Journal/a.md": "", "b.md": ""})
	for entry, want := range map[string]bool{
		"Journal": false, "Journal/": false, "Journal/**": false, "#tag": false, "*.diary.md": false, "!b.md": false,
		"/b.md": true, "gone.md": true, "Divorce*": true,
	} {
		if got := v.View([]string{entry}, nil).ListsPrivate(v.Abs(".chaperone.json")); got != want {
			t.Errorf("%q: got %v", entry, got)
		}
	}
}

func TestPrivateLists(t *testing.T) {
	v := namesVault(t, vaulttest.Files{
		"Journal/a.md": "", "marked.md": "---\nchaperone: private\n---\n", "open.md": "", "data.json": `["marked.md"]`,
		".obsidian/app.json":            `{"folder": "Journal", "last": "open.md", "version": "1.2", "skip": "*.md"}`,
		".obsidian/bookmarks.json":      `[{"path": "Journal/deleted.md"}]`,
		".obsidian/plugins/x/data.json": `{"marked.md": 3, broken`,
	})
	w := v.View([]string{"Journal/"}, nil)
	want := []string{v.Abs(".obsidian/bookmarks.json"), v.Abs(".obsidian/plugins/x/data.json")}
	if got := w.PrivateLists(v.Root()); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := w.PrivateLists(v.Abs(".obsidian/plugins")); !slices.Equal(got, want[1:]) {
		t.Errorf("in the plugins: got %q", got)
	}
}

func TestTheTrashIsPrivateWhileAPathIs(t *testing.T) {
	v := namesVault(t, vaulttest.Files{".trash/a.md": ""})
	for _, c := range []struct {
		entries []string
		want    bool
	}{{nil, false}, {[]string{"#tag"}, false}, {[]string{"Journal/"}, true}, {[]string{"Journal/", "!.trash/"}, false}} {
		if got := v.View(c.entries, nil).Marks(".trash/a.md").Private; (got != "") != c.want {
			t.Errorf("%q: got %q", c.entries, got)
		}
	}
}
