package settings

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"chaperone/permissions"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/vault/vaulttest"
)

const fullList = `{"private": ["Journal/"], "locked": ["Laws/"], "rules": {"deny": ["Bash(rm *)"]}} // Mine.`

func (h home) restarted() home {
	h.Store = Open(h.Dirs())
	return h
}

func (h home) wantFullList(lost string) {
	h.t.Helper()
	e := h.effective()
	denies := slices.ContainsFunc(e.Rules, func(rule permissions.Rule) bool { return rule.Text == "Bash(rm *)" })
	assert.Equal(h.t, "private, locked, denied, lost", []any{h.private(), len(e.Locked), denies, e.Lost}, []any{[]string{"Journal/"}, 1, true, lost})
}

func TestALostListStaysInForce(t *testing.T) {
	for script, lost := range map[string]string{
		"rm .chaperone.json": ".chaperone.json is missing", ": >.chaperone.json": ".chaperone.json is empty",
		"git stash -q": ".chaperone.json was replaced by git with an older version",
	} {
		for _, choice := range []string{"put back", "drop", "mark"} {
			t.Run(script+"/"+choice, func(t *testing.T) {
				h := newHome(t)
				h.write(vaultFile, "{}")
				vaulttest.Shell(t, h.vault, "git init -q; git add -A; git commit -qm one")
				h.write(vaultFile, fullList)
				h.wantFullList("")
				vaulttest.Shell(t, h.vault, script)
				h.wantFullList(lost)
				other := h.restarted()
				other.wantFullList(lost)
				assert.Contains(t, assert.JSON(other.effective().Problems), "stay in force")
				switch choice {
				case "put back":
					h.must(other.RestoreLists(h.vault))
					h.wantFullList("")
					text, _ := os.ReadFile(filepath.Join(h.vault, VaultFileName))
					assert.Equal(t, "the file", string(text), fullList)
				case "drop":
					h.must(other.DropLostLists(h.vault))
					assert.Equal(t, "in force", []any{h.private(), h.effective().Lost, h.restarted().private()}, []any{[]string(nil), "", []string(nil)})
				case "mark":
					h.must(other.Mark(h.vault, Private, "a.md"))
					assert.Equal(t, "in force", h.private(), []string{"Journal/", "/a.md"})
				}
			})
		}
	}
}

func TestAnEditLoosensEvenBackToWhatGitHas(t *testing.T) {
	h := newHome(t)
	h.write(vaultFile, "{\"private\": [\"/a.md\"]}\n")
	vaulttest.Shell(t, h.vault, "git init -q; git add -A; git commit -qm one")
	h.must(h.Mark(h.vault, Private, "b.md"))
	h.must(h.Unmark(h.vault, Private, "b.md"))
	assert.Equal(t, "after unmarking", h.restarted().private(), []string{"/a.md"})
	// An edit that was made on another computer, and pulled.
	vaulttest.Shell(t, h.vault, "echo {} >new; mv new .chaperone.json; git commit -qam two")
	assert.Equal(t, "after a later commit", h.private(), nil)
}

func TestTheListsReachAnotherComputer(t *testing.T) {
	const synced = "Notes/.obsidian-mac/chaperone.json"
	first, second := newHome(t), newHome(t)
	sync := func(from, to home) {
		t.Helper()
		from.must(from.SyncLists(from.vault))
		text, err := os.ReadFile(filepath.Join(from.vault, "..", synced))
		from.must(err)
		to.write(synced, string(text))
	}
	first.write("Notes/.obsidian-mac/app.json", "{}")
	first.write("Notes/.vscode/settings.json", "{}")
	first.write(vaultFile, fullList)
	sync(first, second)
	second.wantFullList("")
	if _, err := os.Stat(filepath.Join(first.vault, ".vscode/chaperone.json")); err == nil {
		t.Error("a folder that is not Obsidian's got a copy")
	}

	second.must(second.Mark(second.vault, Private, "b.md"))
	sync(second, first)
	assert.Equal(t, "on the first", slices.Compact(slices.Sorted(slices.Values(first.private()))), []string{"/b.md", "Journal/"})
	first.write(vaultFile, "{}")
	assert.Equal(t, "after an edit of the first's list", first.private(), []string{"/b.md"})
	first.must(first.Unmark(first.vault, Private, "b.md"))
	assert.Equal(t, "after unmarking the second's entry", first.private(), nil)
}

func TestTheSyncedCopyCanOnlyTighten(t *testing.T) {
	h := newHome(t)
	h.write(vaultFile, `{"private": ["*.md"]}`)
	h.write("Notes/.obsidian/chaperone.json", `{"private": ["!a.md"], "defaultMode": "full", "rules": {"allow": ["Bash"]}}`)
	assert.Equal(t, "entries, of which the last wins", h.private(), []string{"!a.md", "*.md"})
	assert.Equal(t, "rules and mode", []any{len(h.effective().Rules), h.effective().Mode}, []any{0, permissions.Standard})
}

func TestACopyThatWasStashedIsNotMadeAgain(t *testing.T) {
	h := newHome(t)
	h.write("Notes/.obsidian/app.json", "{}")
	vaulttest.Shell(t, h.vault, "git init -q; git add -A; git commit -qm one")
	h.write(vaultFile, fullList)
	h.must(h.SyncLists(h.vault))
	vaulttest.Shell(t, h.vault, "git stash -q --all")
	h.must(h.SyncLists(h.vault))
	h.wantFullList(".chaperone.json is missing")
	vaulttest.Shell(t, h.vault, "git stash pop -q")
	h.wantFullList("")
}

func TestTheSyncedCopyStaysOutOfGitsWay(t *testing.T) {
	h := newHome(t)
	h.write("Notes/.obsidian/app.json", "{}")
	h.write(vaultFile, fullList)
	vaulttest.Shell(t, h.vault, "git init -q; git add -A; git commit -qm one; git clone -q . ../other")
	h.must(h.SyncLists(h.vault))
	assert.Equal(t, "the status", vaulttest.Shell(t, h.vault, "git status --short"), "")
	vaulttest.Shell(t, h.vault, "cp .obsidian/chaperone.json ../other/.obsidian; (cd ../other; git add -A; git commit -qm two); git pull -q ../other")
	h.wantFullList("")

	vaulttest.Shell(t, h.vault, "rm .chaperone.json")
	h.wantFullList(".chaperone.json is missing")
	h.must(h.DropLostLists(h.vault))
	assert.Equal(t, "private after dropping", len(h.private()), 0)
}

func TestAStoredListOpens(t *testing.T) {
	h := newHome(t)
	if err := os.CopyFS(h.listsOf(h.vault).keptDir, os.DirFS("../../../testdata/formats/private-1/lists")); err != nil {
		t.Fatal(err)
	}
	h.wantFullList(".chaperone.json is missing")
}
