package privacy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

func TestBojuBotsSettingsAreOfferedAndImported(t *testing.T) {
	t.Parallel()
	const dataFile = ".obsidian/plugins/bojubot/data.json"
	data := `{"permissionMode": "full", "contextFilePath": "About.md", "vaultTreeDepth": 1, "vaultExclusions": "Journal/**\n*.diary.md"}`
	w := stage.NewWorld(t, files{dataFile: data, "About.md": "ABOUT-ME", "Journal/a.md": "SECRET", "NAME.diary.md": "SECRET", "Work/too-deep.md": ""})
	e := w.Editor()
	offer := stage.Do[protocol.Offers](e, protocol.MethodVaultOffers, nil).Import
	if offer == nil || !offer.Full || len(offer.Changes) != 3 || w.Exists(vaultFile) {
		t.Fatalf("the offer is %+v", offer)
	}
	assert.Equal(t, "exclusions", offer.Exclusions, []string{"Journal/**", "*.diary.md"})

	e.Do(protocol.MethodVaultImport, protocol.ImportParams{Private: true}, nil)
	assert.Equal(t, "the offer afterwards", stage.Do[protocol.Offers](e, protocol.MethodVaultOffers, nil).Import, nil)
	assert.Equal(t, "BojuBot's file", w.Read(dataFile), data)
	session := e.NewSession("")
	assert.Equal(t, "the mode", session.Mode, protocol.ModeStandard)
	c := &chat{World: w, t: t, editor: e, id: session.ID}
	c.play("[go]", grep("S.CRET"))
	c.sent("ABOUT-ME", "Work/")
	c.neverSent("SECRET", "NAME.diary", "too-deep")

	e.Do(protocol.MethodVaultImport, protocol.ImportParams{Full: true}, nil)
	assert.Equal(t, "the mode, when asked for", e.NewSession("").Mode, protocol.ModeFull)
}

func TestAMovedVaultTakesOverItsChats(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a.md": "one"})
	c := start(t, w, protocol.ModeFull)
	c.editor.Do(protocol.MethodSettingsSetDefaultMode, protocol.DefaultModeParams{Mode: protocol.ModeReadOnly, Vault: rehearsal.URI(w.Vault)}, nil)
	c.play("[before the move]", c.read("a.md"), c.edit("a.md", "one", "two")).outcomes(t, "++")
	must(t, c.editor.Close())
	old := w.Vault
	w.Vault = w.Path("~/Moved")
	must(t, os.Rename(old, w.Vault))

	c.editor = w.Editor()
	assert.Equal(t, "offered", stage.Do[protocol.Offers](c.editor, protocol.MethodVaultOffers, nil).Moved, []string{rehearsal.URI(old)})
	c.editor.Do(protocol.MethodVaultAdopt, protocol.AdoptParams{From: rehearsal.URI(old)}, nil)
	assert.Equal(t, "the default mode", stage.Do[protocol.Settings](c.editor, protocol.MethodSettingsGet, nil).VaultDefaultMode, protocol.ModeReadOnly)

	// The chat's receipt still has the old place.
	outcomes, _ := c.undo(1, filepath.Join(old, "a.md"), false)
	assert.Equal(t, "undo", outcomes, files{"a.md": "restored"})
	assert.Equal(t, "a.md", w.Read("a.md"), "one")
	c.markPrivate("a.md")
	c.prompt("Go on")
	assert.Contains(t, c.notice("a.md"), "its text was sent")
	requests := w.Model.Requests()
	assert.Contains(t, requests[len(requests)-1].Body, "[before the move]")
}

func TestIndexingABigVaultReportsProgress(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"note.md": "text"})
	for i := range 5000 {
		must(t, os.Link(w.Path("note.md"), w.Path(fmt.Sprintf("%d.md", i))))
	}
	e := w.Editor()
	_, err := e.AwaitMessage(stage.Context(t), func(m rehearsal.Message) bool { return strings.Contains(string(m.Params), `"kind":"end"`) })
	must(t, err)
	messages := e.Messages()
	assert.Equal(t, "first", messages[0].Method, "window/workDoneProgress/create")
	assert.Equal(t, "second", messages[1].Method, "$/progress")
	assert.Contains(t, string(messages[1].Params), `"kind":"begin"`, "of 5001 files")
}

func TestAnUntrustedVaultCannotReplaceTheUsersCommand(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{
		"~/.claude/commands/tidy.md": "Tidy.\nTHE-USERS", ".claude/commands/tidy.md": "Tidy.\nTHE-VAULTS", ".claude/commands/more.md": "More.\nADDED",
	})
	c := start(t, w, protocol.ModeStandard)
	c.prompt("/tidy")
	c.prompt("/more")
	c.sent("THE-USERS", "ADDED")
	c.neverSent("THE-VAULTS")
}
