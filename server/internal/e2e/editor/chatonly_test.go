package editor

import (
	"regexp"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// plantedWorld has a marker in each source from which a session could draw.
func plantedWorld(t *testing.T) (*stage.World, []string) {
	w := stage.NewWorld(t, nil)
	w.Vault = w.Path("~/MARK_vault_name")
	memory := "~/.claude/projects/" + regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(w.Vault, "-") + "/memory/MEMORY.md"
	planted := files{
		"CLAUDE.md": "MARK_vault_memory", "_claude-context.md": "MARK_context_file", "MARK_tree_name.md": "", "MARK_open_file.md": "",
		"pin.md":                       "---\nchaperone-context: always\n---\nMARK_pin",
		"guide.md":                     "---\nchaperone-instructions: MARK_instructions\n---\n",
		"~/.claude/CLAUDE.md":          "MARK_user_memory",
		"~/.claude/rules/r.md":         "MARK_user_rule",
		"~/.claude/skills/s/SKILL.md":  "---\nname: s\ndescription: MARK_user_skill\n---\nbody",
		"~/.claude/agents/a.md":        "---\nname: a\ndescription: MARK_user_agent\n---\nbody",
		"~/.claude/output-styles/o.md": "---\nname: o\ndescription: d\n---\nMARK_user_style",
		memory:                         "MARK_auto_memory",
		"~/.claude/settings.json": `{"outputStyle": "o", "language": "MARK_user_language", "hooks": {
			"SessionStart": [{"hooks": [{"type": "command", "command": "echo MARK_start_hook"}]}],
			"UserPromptSubmit": [{"hooks": [{"type": "command", "command": "echo MARK_prompt_hook"}]}]}}`,
	}
	w.Write(planted)
	w.Git("init", "-q", "-b", "MARK_git_branch")
	w.Git("commit", "-q", "--allow-empty", "-m", "MARK_git_commit")
	return w, regexp.MustCompile(`MARK_[a-z_]+`).FindAllString(assert.JSON(planted)+"MARK_vault_name MARK_git_branch MARK_git_commit", -1)
}

func TestChatOnlySendsNoMarkerThatStandardSends(t *testing.T) {
	t.Parallel()
	for _, mode := range []protocol.Mode{protocol.ModeChatOnly, protocol.ModeStandard} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			w, markers := plantedWorld(t)
			e := w.Editor()
			open := protocol.Attachment{URI: rehearsal.URI(w.Path("MARK_open_file.md")), Kind: protocol.AttachActive}
			assert.Equal(t, "stop reason", e.Prompt(e.NewSession(mode).ID, "hello", open).StopReason, protocol.StopDone)
			for _, marker := range markers {
				assert.Equal(t, marker+" reached the model", w.Model.Saw(marker), mode == protocol.ModeStandard)
			}
		})
	}
}

func TestChatOnlySendsWhatTheUserAttachesAndNoMore(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a.md": "ATTACHED ![[b]]", "b.md": "EMBEDDED", "c.md": "MENTIONED-IN-TEXT", "d.md": "PICKED and UNPICKED"})
	e := w.Editor()
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
	e.Prompt(e.NewSession(protocol.ModeChatOnly).ID, "see @c.md",
		protocol.Attachment{URI: rehearsal.URI(w.Path("a.md"))},
		protocol.Attachment{URI: rehearsal.URI(w.Path("d.md")), Kind: protocol.AttachSelection, Text: "PICKED and", Line: 1},
		protocol.Attachment{URI: "data:image/png;base64," + pixel, Name: "pasted.png"})
	for text, want := range map[string]bool{
		"ATTACHED": true, "PICKED and": true, "image/png": true, "EMBEDDED": false, "MENTIONED-IN-TEXT": false, "UNPICKED": false, w.Vault: false,
	} {
		assert.Equal(t, text+" reached the model", w.Model.Saw(text), want)
	}
}

func TestLeavingChatOnlyKeepsTheChatAndReturningStartsANewOne(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"note.md": "NOTE-TEXT", "_claude-context.md": "CONTEXT-TEXT"})
	w.Model.On("[need]", rehearsal.Use("mcp__chaperone__request_access", input{"reason": "read the note"}))
	w.Model.On("Try my last request again", read(w, "note.md"))
	e := w.Editor()
	s := e.NewSession(protocol.ModeChatOnly)
	result := e.Prompt(s.ID, "[need] the heron")
	assert.Equal(t, "card", []any{result.Denials[0].Summary, result.Upgrades}, []any{"read the note", []protocol.Mode{protocol.ModeStandard}})

	upgraded := setMode(e, protocol.MethodSessionUpgrade, s.ID, protocol.ModeStandard)
	assert.Equal(t, "mode and override", []protocol.Mode{upgraded.Mode, upgraded.Override}, []protocol.Mode{protocol.ModeStandard, ""})
	e.Do(protocol.MethodSessionRetry, protocol.SessionParams{SessionID: s.ID}, nil)
	requests := w.Model.Requests()
	assert.Contains(t, requests[len(requests)-1].Body, "the heron", "CONTEXT-TEXT", "NOTE-TEXT")

	fresh := setMode(e, protocol.MethodSessionSetMode, s.ID, protocol.ModeChatOnly)
	if fresh.ID == s.ID || fresh.Mode != protocol.ModeChatOnly || history(e, s.ID).Session.Mode != protocol.ModeStandard {
		t.Fatalf("entering Chat only gave %+v", fresh)
	}
	e.Prompt(fresh.ID, "hello")
	for _, request := range w.Model.Requests()[len(requests):] {
		if strings.Contains(request.Body, "-TEXT") || strings.Contains(request.Body, "heron") {
			t.Errorf("the new session sent the old one's history: %s", request.Body)
		}
	}
}
