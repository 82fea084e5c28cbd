package privacy

import (
	"os"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/uri"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

const dataDir = "~/.local/share/chaperone"

// waitForGo is a command that lasts until the test writes the file ~/go.
const waitForGo = "until [ -e ~/go ]; do sleep 0.1; done"

func (c *chat) undoFiles(turn int, uri string, force bool) []protocol.UndoneFile {
	return stage.Do[protocol.UndoResult](c.editor, protocol.MethodSessionUndo, protocol.UndoParams{SessionID: c.id, Turn: turn, URI: uri, Force: force}).Files
}

func rows(receipt protocol.Receipt) (rows []string) {
	for _, change := range receipt.Changed {
		rows = append(rows, strings.TrimSpace(change.Path+" "+change.Kind+" "+change.From+change.NoUndo))
	}
	return rows
}

func TestWhatTheUserWritesDuringACommandIsNotTheAgents(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"Daily/old.md": "old", "slow.py": "import os, time\nopen('../began', 'w')\nwhile not os.path.exists('../go'): time.sleep(0.1)\n"})
	c := start(t, w, protocol.ModeFull)
	wait := c.editor.Begin(c.id, w.Model.On("[go]", rehearsal.Bash("mkdir -p Daily && python3 slow.py"), c.write("Daily/agent.md", "x")))
	stage.Eventually(t, "the script", func() bool { return w.Exists("~/began") })
	w.Write(files{"Daily/today.md": "today", "Daily/old.md": "edited"})
	w.Write(files{"~/go": ""})
	assert.Equal(t, "changed", rows(wait().Receipt), []string{"Daily/agent.md created"})
	c.undo(1, "", true)
	assert.Equal(t, "the user's notes", w.Read("Daily/today.md")+" "+w.Read("Daily/old.md"), "today edited")
}

func TestARenameIsOneRowAndWhatItReplacesOutlivesTheChat(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"Untitled.md": "plan", "Projects/a.md": "", "Media/clip.mp4": "", "video.mp4": ""})
	must(t, os.Truncate(w.Path("Media/clip.mp4"), 300<<20))
	must(t, os.Truncate(w.Path("video.mp4"), 17<<20))
	c := start(t, w, protocol.ModeFull)
	receipt := c.play("[go]", shell("mv Untitled.md Projects/Plan.md", "mv Media Assets", "mv video.mp4 Projects")...).Receipt
	assert.Equal(t, "changed", rows(receipt), []string{"Assets moved Media", "Projects/Plan.md moved Untitled.md", "Projects/video.mp4 moved video.mp4"})
	assert.Equal(t, "copies were made", w.Exists(dataDir+"/sessions/"+c.id+"/undo/copies"), false)

	w.Write(files{"Untitled.md": "mine"})
	outcomes, _ := c.undo(1, "", false)
	assert.Equal(t, "outcomes", outcomes, files{"Assets": "restored", "Projects/Plan.md": "conflict", "Projects/video.mp4": "restored"})
	assert.Equal(t, "the media", []bool{w.Exists("Media/clip.mp4"), w.Exists("video.mp4"), w.Exists("Assets")}, []bool{true, true, false})
	assert.Equal(t, "the notes", w.Read("Untitled.md")+" "+w.Read("Projects/Plan.md"), "mine plan")

	saved := c.undoFiles(1, c.uri("Projects/Plan.md"), true)[0].Saved.URIs
	c.editor.Do(protocol.MethodSessionDelete, protocol.SessionParams{SessionID: c.id}, nil)
	assert.Equal(t, "the note and the saved text", w.Read("Untitled.md")+" "+w.Read(uri.URI(saved[0]).FsPath()), "plan mine")
}

func TestCommandsThatOutlastTheirCallsCanBeUndone(t *testing.T) {
	t.Parallel()
	vault := files{"background.md": "one", "late.md": "one", "detached.md": "one", "a.md": "a", "b.md": "b"}
	w := stage.NewWorld(t, vault)
	must(t, os.Symlink("a.md", w.Path("current.md")))
	c := start(t, w, protocol.ModeFull)
	const detached = "(" + waitForGo + "; echo two > detached.md) >/dev/null 2>&1 &"
	wait := c.editor.Begin(c.id, w.Model.On("[go]",
		rehearsal.Use("Bash", input{"command": waitForGo + "; echo two > background.md", "run_in_background": true}),
		rehearsal.Use("Bash", input{"command": waitForGo + "; echo two > late.md", "timeout": 4000}),
		rehearsal.Bash(detached), rehearsal.Bash("ln -sf b.md current.md"), held(rehearsal.Say("Done."))))
	w.AwaitHold("[go]")
	w.Write(files{"~/go": ""})
	stage.Eventually(t, "the commands to write", func() bool {
		return w.Read("background.md")+w.Read("late.md")+w.Read("detached.md") == "two\ntwo\ntwo\n"
	})
	w.Model.Release("[go]")
	receipt := wait().Receipt
	assert.Equal(t, "changed", rows(receipt), []string{"background.md edited", "current.md edited", "detached.md edited", "late.md edited"})
	assert.Equal(t, "what may outlast the turn is uncovered", slices.Contains(receipt.Uncovered, detached), true)

	c.undo(1, "", false)
	for name, text := range vault {
		assert.Equal(t, name, w.Read(name), text)
	}
	assert.Equal(t, "through the link", w.Read("current.md"), "a")
}

func TestAnEditAfterABackgroundCommandHasEndedIsTheUsers(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a.md": "one"})
	c := start(t, w, protocol.ModeFull)
	wait := c.editor.Begin(c.id, w.Model.On("[go]",
		rehearsal.Use("Bash", input{"command": waitForGo + "; echo two > a.md", "run_in_background": true}), held(rehearsal.Say("Done."))))
	w.AwaitHold("[go]")
	w.Write(files{"~/go": ""})
	stage.Eventually(t, "the change to be recorded", func() bool {
		return strings.Contains(w.Read(dataDir+"/sessions/"+c.id+"/undo/turns/1.json"), `"after"`)
	})
	w.Write(files{"a.md": "mine"})
	w.Model.Release("[go]")
	wait()
	outcomes, _ := c.undo(1, "", false)
	assert.Equal(t, "outcomes", outcomes, files{"a.md": "conflict"})
}

func TestUndoFollowsANoteIntoAPrivateFolder(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a.md": "one", "b.md": "two", "Journal/day.md": "", vaultFile: `{"private": ["Journal/"]}`})
	c := start(t, w, protocol.ModeFull)
	c.play("[go]", c.read("a.md"), c.edit("a.md", "one", "1"), c.write("new.md", "new"), rehearsal.Bash("mv b.md c.md")).outcomes(t, "++++")
	c.rename("a.md", "Journal/hidden.md")
	c.rename("new.md", "renamed.md")
	c.markPrivate("c.md")

	undone := c.undoFiles(1, "", false)
	assert.Equal(t, "outcomes", []string{undone[0].Outcome, undone[0].NowPath, undone[1].Outcome, undone[2].Outcome}, []string{"restored", "Journal/hidden.md", "conflict", "restored"})
	assert.Equal(t, "the private note", w.Read("Journal/hidden.md"), "one")
	assert.Equal(t, "public paths", []bool{w.Exists("a.md"), w.Exists("b.md"), w.Exists("renamed.md")}, []bool{false, false, false})
	c.prompt("Go on")
	c.neverSent("hidden.md")
}

func TestAnEmptyRecordAndANameThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	const name = "Old/caf\xe9.md"
	w := stage.NewWorld(t, files{name: "one"})
	c := start(t, w, protocol.ModeFull)
	c.play("[first]", c.write("a.md", "a"))
	restart := func() { must(t, c.editor.Close()); c.editor = w.Editor() }
	restart()
	w.Write(files{dataDir + "/sessions/" + c.id + "/undo/turns/1.json": ""})

	played := c.play("[second]", rehearsal.Bash("rm -r Old"))
	played.outcomes(t, "+")
	restart()
	c.undoFiles(2, played.Receipt.Changed[0].URI, false)
	assert.Equal(t, "the note", w.Read(name), "one")
}
