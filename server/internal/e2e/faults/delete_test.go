//go:build linux

package faults

import (
	"bytes"
	"encoding/base64"
	"image"
	pngfile "image/png"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// holding searches every file of the world, byte by byte, for a marker: as it is, and as base64 spells it at each offset.
// Markers are in lower case, as a search index would keep them.
func holding(t *testing.T, w *stage.World, marker string) (names []string) {
	t.Helper()
	forms := [][]byte{[]byte(marker)}
	for skip := range 3 {
		rest := marker[skip:]
		forms = append(forms, []byte(base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3]))))
	}
	must(t, filepath.WalkDir(w.Root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // A running agent removes its own temporary files.
		}
		data, _ := os.ReadFile(path)
		if slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(data, form) }) {
			names = append(names, strings.TrimPrefix(path, w.Root+"/"))
		}
		return nil
	}))
	return names
}

// pastedImage is a picture with a marker after its last chunk.
func pastedImage(t *testing.T, marker string) protocol.Attachment {
	var data bytes.Buffer
	must(t, pngfile.Encode(&data, image.NewGray(image.Rect(0, 0, 2, 2))))
	data.WriteString(marker)
	return protocol.Attachment{URI: "data:image/png;base64," + base64.StdEncoding.EncodeToString(data.Bytes()), Name: "pasted.png"}
}

// A plantedChat has its marker in every place where a chat can hold text.
type plantedChat struct {
	t          *testing.T
	w          *stage.World
	e          *stage.Editor
	id, marker string
}

func newPlantedChat(t *testing.T, w *stage.World, e *stage.Editor, engine, marker string, mode protocol.Mode) plantedChat {
	chat := stage.Do[protocol.Session](e, protocol.MethodSessionNew, protocol.NewSessionParams{Engine: engine, Mode: &mode})
	accept := protocol.AcceptGapsParams{SessionID: chat.ID, Gaps: []string{}}
	for _, gap := range chat.Gaps {
		accept.Gaps = append(accept.Gaps, gap.Name)
	}
	e.Do(protocol.MethodSessionAcceptGaps, accept, nil)
	return plantedChat{t: t, w: w, e: e, id: chat.ID, marker: marker}
}

// turn plays a prompt with a picture, and wants each call to succeed.
func (c plantedChat) turn(name string, steps ...rehearsal.Step) {
	c.t.Helper()
	prompt := c.w.Model.On("["+c.marker+" "+name+"]", append(steps, rehearsal.Say(c.marker+" reply"))...)
	result := c.e.Prompt(c.id, prompt, pastedImage(c.t, c.marker+" image"))
	assert.Equal(c.t, "the end of "+prompt, []any{result.StopReason, result.Error, len(result.Denials)}, []any{protocol.StopDone, "", 0})
	for _, call := range c.w.Model.Results(prompt) {
		assert.Equal(c.t, "the failure of "+call.Call.Tool+": "+call.Text, call.Failed, false)
	}
}

// failedTurn plays a prompt that the model's API refuses.
func (c plantedChat) failedTurn() {
	c.t.Helper()
	result := c.e.Prompt(c.id, c.w.Model.On("["+c.marker+" refused]", rehearsal.Step{Status: 400}))
	assert.Equal(c.t, "the end of a refused prompt", result.StopReason, protocol.StopError)
}

// plan plays a turn under Plan, and approves its plan.
func (c plantedChat) plan(steps ...rehearsal.Step) {
	c.t.Helper()
	c.e.Do(protocol.MethodSessionSetPlan, protocol.PlanParams{SessionID: c.id, Plan: new(true)}, nil)
	end := c.e.Begin(c.id, c.w.Model.On("["+c.marker+" planning]", steps...))
	c.e.Answer(c.e.NextApproval(c.id).ID, protocol.ChoiceOnce)
	assert.Equal(c.t, "the end of the plan", end().StopReason, protocol.StopDone)
}

// longOutput prints more than an agent hands to its model, which it then keeps in a file.
func (c plantedChat) longOutput() string { return "yes " + c.marker + " output | head -n 30000" }

func (c plantedChat) proposedPlan() rehearsal.Step {
	return rehearsal.Say("<proposed_plan>\n" + c.marker + " plan\n</proposed_plan>")
}

func (c plantedChat) subagent(steps ...rehearsal.Step) string {
	return c.w.Model.On("["+c.marker+" subagent]", append(steps, rehearsal.Say(c.marker+" report"))...)
}

func plantInClaude(c plantedChat) {
	c.turn("tools",
		rehearsal.Bash(c.longOutput()),
		rehearsal.Use("mcp__chaperone__grep", input{"pattern": c.marker}),
		rehearsal.Use("TaskCreate", input{"subject": c.marker + " task", "description": c.marker}),
		rehearsal.Use("Write", input{"file_path": c.w.Path(c.id + ".md"), "content": c.marker + " draft"}),
		rehearsal.Use("Write", input{"file_path": c.w.Path(c.id + ".md"), "content": "Plain."}),
		rehearsal.Use("Bash", input{"command": "echo " + c.marker + " background", "run_in_background": true}),
		rehearsal.Use("Agent", input{"description": c.marker, "prompt": c.subagent(rehearsal.Bash("echo " + c.marker))}))
	// The CLI names the plan's file in the first request under Plan.
	c.e.Do(protocol.MethodSessionSetPlan, protocol.PlanParams{SessionID: c.id, Plan: new(true)}, nil)
	c.turn("thinking")
	requests := c.w.Model.Requests()
	file := regexp.MustCompile(`/[^ "]*/plans/[^ "]*\.md`).FindString(requests[len(requests)-1].Body)
	c.plan(rehearsal.Use("Write", input{"file_path": file, "content": c.marker + " plan"}), rehearsal.Use("ExitPlanMode", nil))
}

func plantInCodex(c plantedChat) {
	run := func(command string) rehearsal.Step { return rehearsal.Use("exec_command", input{"cmd": command}) }
	c.turn("tools",
		run(c.longOutput()),
		rehearsal.Use("exec_command", input{"cmd": "echo " + c.marker + " background; sleep 600", "yield_time_ms": 250}),
		rehearsal.Use("collaboration.spawn_agent", input{"task_name": "t", "message": c.subagent(run("echo " + c.marker)), "fork_turns": "none"}))
	c.plan(c.proposedPlan())
}

func plantInGemini(c plantedChat) {
	c.turn("tools",
		rehearsal.Use("run_shell_command", input{"command": c.longOutput()}),
		rehearsal.Use("run_shell_command", input{"command": "echo " + c.marker + " background; sleep 1; echo " + c.marker, "is_background": true}))
	c.plan(c.proposedPlan())
}

func planters() map[string]func(plantedChat) {
	return map[string]func(plantedChat){"claude": plantInClaude, "codex": plantInCodex, "gemini": plantInGemini}
}

// withoutDatabases leaves out the files between which SQLite moves its rows.
func withoutDatabases(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return strings.Contains(name, ".sqlite") || strings.Contains(name, "chaperone.db")
	})
}

func TestADeletedChatIsNowhereOnTheDiskAndAnotherIsWhole(t *testing.T) {
	t.Parallel()
	for engine, plant := range planters() {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			w := stage.NewWorld(t, nil)
			e, other := w.Editor(), w.Editor()
			// The other chat's server and agent stay up, with every database open.
			kept := newPlantedChat(t, w, other, engine, "zqkeptchatqz", protocol.ModeFull)
			gone := newPlantedChat(t, w, e, engine, "zqsecretchatqz", protocol.ModeFull)
			for _, chat := range []plantedChat{gone, kept} {
				plant(chat)
				chat.failedTurn()
			}
			history(other, gone.id)
			before, decisions := withoutDatabases(holding(t, w, kept.marker)), chatLog(e, gone.id)
			if found := withoutDatabases(holding(t, w, gone.marker)); len(found) < 3 || len(decisions) < 2 {
				t.Fatalf("before the deletion the chat is only in %q, with %d decisions", found, len(decisions))
			}

			e.Do(protocol.MethodSessionDelete, protocol.SessionParams{SessionID: gone.id}, nil)
			assert.Equal(t, "the files that hold the deleted chat", holding(t, w, gone.marker), nil)
			assert.Equal(t, "the files that hold the other", withoutDatabases(holding(t, w, kept.marker)), before)
			for i := range decisions {
				d := &decisions[i]
				d.Input, d.Summary, d.Rule, d.Reason = []byte("{}"), "", "", "Its chat was deleted, with the text of this call."
			}
			assert.Equal(t, "what stays in the log", assert.JSON(chatLog(e, gone.id)), assert.JSON(decisions))
			kept.turn("later")
		})
	}
}

func chatLog(e *stage.Editor, id string) []protocol.LogEntry {
	return stage.Do[protocol.Log](e, protocol.MethodLog, protocol.LogParams{SessionID: id}).Entries
}

func TestAChatIsDeletedWholeAfterChatOnlyACrashAndAMoveOfTheVault(t *testing.T) {
	t.Parallel()
	for engine := range planters() {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			w := stage.NewWorld(t, nil)
			chat := newPlantedChat(t, w, w.Editor(), engine, "zqsecretchatqz", protocol.ModeChatOnly)
			chat.turn("alone")
			chat.e.Do(protocol.MethodSessionSetMode, protocol.ModeParams{SessionID: chat.id, Mode: protocol.ModeFull}, nil)
			chat.turn("in the vault")
			chat.e.Kill()
			awaitOnlyServers(t, w, 0)

			moved := rehearsal.EditorOptions{Vaults: []string{w.Path("~/Moved")}}
			must(t, os.Rename(w.Vault, moved.Vaults[0]))
			chat.e = w.EditorWith(moved)
			chat.e.Do(protocol.MethodVaultAdopt, protocol.AdoptParams{From: rehearsal.URI(w.Vault)}, nil)
			chat.turn("moved")
			must(t, chat.e.Close())

			w.Setenv("CLAUDE_CODE_TMPDIR", w.Path("~/elsewhere"))
			w.EditorWith(moved).Do(protocol.MethodSessionDelete, protocol.SessionParams{SessionID: chat.id}, nil)
			assert.Equal(t, "the files that hold the chat", holding(t, w, chat.marker), nil)
		})
	}
}

func TestACopyThatCannotBeRemovedIsNamed(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, nil)
	e := w.Editor()
	var chats []protocol.SessionParams
	for _, marker := range []string{"zqfirstqz", "zqsecondqz", "zqthirdqz"} {
		chat := newPlantedChat(t, w, e, "codex", marker, protocol.ModeStandard)
		chat.turn("hello")
		chats = append(chats, protocol.SessionParams{SessionID: chat.id})
		e.Do(protocol.MethodSessionClose, chats[len(chats)-1], nil)
	}

	// A thread that Codex no longer has is no failure.
	must(t, os.Rename(w.Path("~/.codex"), w.Path("~/codex-before")))
	w.Write(files{rehearsal.CodexConfigFile: w.Read("~/codex-before/config.toml")})
	e.Do(protocol.MethodSessionDelete, chats[0], nil)

	w.Write(files{rehearsal.SettingsFile: `{"engines": {"codex": {"path": "~/uninstalled"}}}`})
	refused(t, e, protocol.MethodSessionDelete, chats[1], "the chat is deleted, but Codex may still have a copy", "uninstalled")

	w.Write(files{rehearsal.SettingsFile: "{}"})
	rows, err := openDatabase(t, w).Query("SELECT * FROM events")
	must(t, err)
	defer rows.Close()
	rows.Next()
	refused(t, e, protocol.MethodSessionDelete, chats[2], "the chat is deleted, but parts of it may stay in "+w.Path(database), "another program is reading it")
	must(t, rows.Err())
	assert.Equal(t, "the chats", sessions(e), []protocol.Session{})
}

func TestAChatCanBeDeletedFromAFullDisk(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"Big.md": strings.Repeat("A line of a long note.\n", 100_000)})
	e, disk := onSmallDisk(t, w, "")
	chat := newPlantedChat(t, w, e, "claude", "zqsecretchatqz", protocol.ModeFull)
	chat.turn("remove", rehearsal.Bash("rm Big.md"))
	disk.fill()
	e.Do(protocol.MethodSessionDelete, protocol.SessionParams{SessionID: chat.id}, nil)
	assert.Equal(t, "the chats", sessions(e), []protocol.Session{})
}
