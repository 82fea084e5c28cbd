package privacy

import (
	"os"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

func TestThePreviewIsWhatIsSent(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{
		"CLAUDE.md": "Be brief.", "pin.md": "---\nbojubot-context: always\n---\nPinned.", "day.md": "![[part]] ![[diary]]",
		"part.md": "A part.", "diary.md": markPrivate + "SECRET",
	})
	c := start(t, w, protocol.ModeStandard)
	attachments := []protocol.Attachment{{URI: c.uri("day.md")}}
	preview := func(attachments ...protocol.Attachment) []protocol.ContextItem {
		return stage.Do[protocol.Preview](c.editor, protocol.MethodSessionPreview, protocol.PromptParams{SessionID: c.id, Text: "Look", Attachments: attachments}).Items
	}

	items := preview(attachments...)
	var going, held []string
	for _, item := range items {
		if item.Why == "" || item.Withheld != (item.Bytes == 0) {
			t.Errorf("%+v lacks its size or its reason", item)
		}
		if item.Withheld {
			held = append(held, item.Name)
		} else {
			going = append(going, item.Name)
		}
	}
	assert.Equal(t, "going", going, []string{"CLAUDE.md", "pin.md", "Folder tree", "day.md", "part.md"})
	assert.Equal(t, "held back", held, []string{"diary.md"})
	assert.Equal(t, "the size of CLAUDE.md", items[0].Bytes, len("Be brief."))
	assert.Equal(t, "requests before the prompt", w.Model.Saw("Be brief."), false)

	c.prompt("Look", attachments...)
	assert.Equal(t, "sent", c.editor.Await(c.id, protocol.EventPrompt, nil).Sent, items)
	c.sent("Be brief.", "Pinned.", "A part.")
	assert.Equal(t, "the next prompt's preview", preview(), []protocol.ContextItem{})
	assert.Contains(t, assert.JSON(preview(protocol.Attachment{URI: c.uri("diary.md")})), "would refuse the prompt", `"withheld":true`)
}

func TestTheReceiptSaysWhatATurnDid(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{
		"read.md": "one", "cat.md": "one", "found.md": "needle", "unread.md": "one", "old.md": "one", "diary.md": markPrivate + "needle",
		"job.py": "print(1)", "~/.claude/settings.json": `{"skipWebFetchPreflight": true}`,
	})
	c := start(t, w, protocol.ModeStandard)
	receipt := c.play("[go]", c.write("~/.claude/plans/plan.md", "A plan."), c.read("~/.claude/plans/plan.md"), c.read("read.md"), c.read("diary.md"), c.read("missing.md"), grep("needle"), glob("*.md"),
		c.edit("read.md", "one", "two"), c.write("new.md", "new"), rehearsal.Bash("cat cat.md"), rehearsal.Bash("rm old.md"),
		rehearsal.Bash("python3 job.py"), rehearsal.Use("WebFetch", input{"url": w.Model.URL, "prompt": "What is there?"})).Receipt

	assert.Equal(t, "read", receipt.Read, []string{"read.md", "found.md", "cat.md", "job.py"})
	assert.Equal(t, "changed", receipt.Changed, []protocol.Change{
		{Path: "new.md", URI: c.uri("new.md"), Kind: "created"},
		{Path: "old.md", URI: c.uri("old.md"), Kind: "deleted"},
		{Path: "read.md", URI: c.uri("read.md"), Kind: "edited"},
	})
	assert.Equal(t, "hosts", receipt.Hosts, []string{"127.0.0.1"})
	assert.Equal(t, "uncovered", receipt.Uncovered, []string{"python3 job.py"})
}

// undo returns the outcome for each file. An empty name means the whole turn.
func (c *chat) undo(turn int, name string, force bool) (outcomes map[string]string, details string) {
	params := protocol.UndoParams{SessionID: c.id, Turn: turn, Force: force}
	if name != "" {
		params.URI = c.uri(name)
	}
	outcomes = map[string]string{}
	for _, file := range stage.Do[protocol.UndoResult](c.editor, protocol.MethodSessionUndo, params).Files {
		outcomes[file.Path], details = file.Outcome, details+file.Detail
	}
	return outcomes, details
}

func TestUndoPutsBackAFileOrATurn(t *testing.T) {
	t.Parallel()
	vault := files{
		"edit.md": "one\r\n", "write.md": "one", "sed.md": "one", "append.md": "one", "rm.md": "one", "mv.md": "moved", "target.md": "one",
		"Old/deep/a.md": "one", "diary.md": markPrivate,
	}
	w := stage.NewWorld(t, vault)
	c := start(t, w, protocol.ModeFull)
	c.play("[go]", append([]rehearsal.Step{
		c.read("edit.md"), c.edit("edit.md", "one", "two"), c.edit("edit.md", "two", "three"), c.read("write.md"), c.write("write.md", "two"), c.write("New/new.md", "new"),
	}, shell("sed -i s/one/two/ sed.md", "echo two >> append.md", "rm rm.md", "mv mv.md target.md", "rm -r Old")...)...).outcomes(t, "+++++++++++")

	outcomes, _ := c.undo(1, "edit.md", false)
	assert.Equal(t, "one file", outcomes, files{"edit.md": "restored"})
	assert.Equal(t, "the two files", []string{w.Read("edit.md"), w.Read("write.md")}, []string{"one\r\n", "two"})

	c.editor.Kill()
	stage.Eventually(t, "the agent to end", func() bool { return len(w.Processes()) == 0 })
	c.editor = w.Editor()
	outcomes, _ = c.undo(1, "", false)
	for name, text := range vault {
		assert.Equal(t, name, w.Read(name), text)
	}
	assert.Equal(t, "files undone", len(outcomes), 8)
	assert.Equal(t, "the new folder is there", w.Exists("New"), false)

	// The model must not go on as if its changes stood.
	c.prompt("Go on")
	c.sent("The user undid", "New/new.md", "mv.md")
	c.prompt("And on")
	requests := w.Model.Requests()
	assert.Equal(t, "times told", strings.Count(requests[len(requests)-1].Body, "The user undid"), 1)
}

func TestUndoAsksBeforeItLosesLaterText(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a.md": "one", "b.md": "one"})
	c := start(t, w, protocol.ModeFull)
	c.play("[go]", rehearsal.Bash("sed -i s/one/two/ a.md b.md")).outcomes(t, "+")
	w.Write(files{"a.md": "mine"})

	outcomes, _ := c.undo(1, "", false)
	assert.Equal(t, "outcomes", outcomes, files{"a.md": "conflict", "b.md": "restored"})
	assert.Equal(t, "a.md", w.Read("a.md"), "mine")

	outcomes, details := c.undo(1, "a.md", true)
	assert.Equal(t, "forced", outcomes, files{"a.md": "restored"})
	assert.Equal(t, "a.md", w.Read("a.md"), "one")
	saved, err := os.ReadFile(details[len("the newer text is saved in "):])
	must(t, err)
	assert.Equal(t, "the saved text", string(saved), "mine")
}

func TestAnApprovalIsVoidOnceItsFileHasChanged(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a.md": "one", "b.md": "one", vaultFile: `{"rules": {"ask": ["Edit"]}}`})
	c := start(t, w, protocol.ModeStandard)
	wait := c.editor.Begin(c.id, w.Model.On("[go]", c.read("a.md"), c.write("a.md", "two"), rehearsal.Bash("rm b.md")))
	for _, name := range []string{"a.md", "b.md"} {
		approval := c.editor.NextApproval(c.id)
		w.Write(files{name: "mine"})
		c.editor.Answer(approval.ID, protocol.ChoiceOnce)
		closed := c.editor.Await(c.id, protocol.EventApprovalClosed, func(event protocol.Event) bool { return event.ApprovalID == approval.ID })
		assert.Equal(t, "outcome", closed.Outcome, "void")
	}
	turn{wait(), w.Model.Results("[go]")}.outcomes(t, "+--")
	assert.Equal(t, "the files", w.Read("a.md")+w.Read("b.md"), "minemine")
}

func TestUnsavedTypingIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	version := 0
	for _, client := range []struct {
		name        string
		plain       bool
		typed, save func(c *chat)
	}{
		{
			name: "a plugin",
			typed: func(c *chat) {
				c.notify(protocol.MethodUnsaved, protocol.UnsavedParams{URIs: []string{c.uri("Work/a.md")}})
			},
			save: func(c *chat) { c.notify(protocol.MethodUnsaved, protocol.UnsavedParams{URIs: []string{}}) },
		},
		{
			name: "a plain client", plain: true,
			typed: func(c *chat) {
				version++
				c.notify("textDocument/didChange", object{
					"textDocument": object{"uri": c.uri("Work/a.md"), "version": version}, "contentChanges": []object{{"text": "typing"}},
				})
			},
			save: func(c *chat) {
				c.notify("textDocument/didSave", object{"textDocument": object{"uri": c.uri("Work/a.md")}})
			},
		},
	} {
		t.Run(client.name, func(t *testing.T) {
			t.Parallel()
			w := stage.NewWorld(t, files{"Work/a.md": "one"})
			e := w.EditorWith(rehearsal.EditorOptions{Plain: client.plain})
			c := &chat{World: w, t: t, editor: e, id: e.NewSession(protocol.ModeFull).ID}
			play := func(marker string, steps ...rehearsal.Step) turn {
				return turn{e.Prompt(c.id, w.Model.On(marker, steps...)), w.Model.Results(marker)}
			}
			c.notify("textDocument/didOpen", object{"textDocument": object{"uri": c.uri("Work/a.md"), "languageId": "markdown", "version": 0, "text": "one"}})

			client.typed(c)
			played := play("[typing]", c.read("Work/a.md"), c.edit("Work/a.md", "one", "two"), rehearsal.Bash("rm -r Work"), c.write("Work/b.md", "new"), rehearsal.Bash("mkdir -p Work"))
			played.outcomes(t, "+--++")
			assert.Contains(t, played.Denials[0].Reason, "Work/a.md has unsaved typing")
			client.save(c)
			play("[saved]", c.edit("Work/a.md", "one", "two")).outcomes(t, "+")

			client.typed(c)
			outcomes, details := c.undo(2, "", true)
			assert.Equal(t, "undo while typing", outcomes, files{"Work/a.md": "failed"})
			assert.Contains(t, details, "unsaved typing")
			client.save(c)
			c.undo(2, "", false)
			assert.Equal(t, "after undo", w.Read("Work/a.md"), "one")
		})
	}
}
