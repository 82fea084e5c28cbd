//go:build linux

// Package parity plays one set of scenarios through the built server against every engine that can be installed.
// A scenario expects less of an engine only where the package capabilities records a gap.
package parity

import (
	"slices"
	"strings"
	"testing"

	"chaperone/capabilities"
	"chaperone/permissions"
	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/stage"
)

// A dialect is how one engine's model asks for the same few things. Paths are absolute.
type dialect struct {
	engine string
	run    func(command string) rehearsal.Step
	read   func(path string) rehearsal.Step
	create func(path, text string) rehearsal.Step
	remove func(path string) rehearsal.Step
	// instructions is the user's own instruction file for the agent.
	instructions string
}

func dialects() []dialect {
	use := func(tool, field string) func(string) rehearsal.Step {
		return func(value string) rehearsal.Step { return rehearsal.Use(tool, rehearsal.Input{field: value}) }
	}
	write := func(tool string) func(string, string) rehearsal.Step {
		return func(path, text string) rehearsal.Step {
			return rehearsal.Use(tool, rehearsal.Input{"file_path": path, "content": text + "\n"})
		}
	}
	patch := func(body string) rehearsal.Step {
		return use("apply_patch", "input")("*** Begin Patch\n" + body + "\n*** End Patch")
	}
	codexRun, geminiRun := use("exec_command", "cmd"), use("run_shell_command", "command")
	return []dialect{{
		engine: "claude", instructions: "~/.claude/CLAUDE.md",
		run: rehearsal.Bash, read: use("Read", "file_path"), create: write("Write"),
		remove: func(path string) rehearsal.Step { return rehearsal.Bash("rm " + path) },
	}, {
		engine: "codex", instructions: "~/.codex/AGENTS.md",
		run:    codexRun,
		read:   func(path string) rehearsal.Step { return codexRun("cat " + path) },
		create: func(path, text string) rehearsal.Step { return patch("*** Add File: " + path + "\n+" + text) },
		remove: func(path string) rehearsal.Step { return patch("*** Delete File: " + path) },
	}, {
		engine: "gemini", instructions: "~/.gemini/GEMINI.md",
		run: geminiRun, read: use("read_file", "file_path"), create: write("write_file"),
		remove: func(path string) rehearsal.Step { return geminiRun("rm " + path) },
	}}
}

// A scene is one scenario on one engine.
type scene struct {
	dialect
	*stage.World
	t       *testing.T
	editor  *stage.Editor
	session string
	// gaps are those of the session, which have been accepted.
	gaps []capabilities.Gap
}

func onEveryEngine(t *testing.T, files map[string]string, play func(*testing.T, *scene)) {
	t.Parallel()
	for _, d := range dialects() {
		t.Run(d.engine, func(t *testing.T) {
			t.Parallel()
			stage.CLI(t, d.engine)
			play(t, &scene{dialect: d, World: stage.NewWorld(t, files), t: t})
		})
	}
}

// open starts a session that has the given needs. Where the engine has gaps, it checks that each gets its notice,
// and that nothing reaches the model until those that must be accepted are.
func (s *scene) open(needs capabilities.Needs) {
	s.t.Helper()
	if s.editor == nil {
		s.editor = s.Editor()
	}
	var session protocol.Session
	s.editor.Do(protocol.MethodSessionNew, protocol.NewSessionParams{Mode: new(protocol.Mode(needs.Mode)), Engine: s.engine}, &session)
	s.session, s.gaps = session.ID, capabilities.Gaps(s.engine, "", needs)
	if needs.Plan {
		s.editor.Do(protocol.MethodSessionSetPlan, protocol.PlanParams{SessionID: s.session, Plan: new(true)}, nil)
	}
	for _, gap := range s.gaps {
		if gap.MustAccept {
			err := s.editor.Call(stage.Context(s.t), protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: s.session, Text: "too early"}, nil)
			if err == nil || !strings.Contains(err.Error(), gap.Name) || s.Model.Saw("too early") {
				s.t.Fatalf("before the gap %s was accepted, a prompt gave %v", gap.Name, err)
			}
			s.editor.Do(protocol.MethodSessionAcceptGaps, protocol.AcceptGapsParams{SessionID: s.session, Gaps: []string{gap.Name}}, nil)
		}
		s.editor.Await(s.session, protocol.EventNotice, func(event protocol.Event) bool { return strings.Contains(event.Text, gap.Text) })
	}
}

func (s *scene) openIn(mode permissions.Mode) {
	s.t.Helper()
	s.open(capabilities.Needs{Mode: mode})
}

func (s *scene) keeps(promise string) bool {
	return !slices.ContainsFunc(s.gaps, func(gap capabilities.Gap) bool { return gap.Name == promise })
}

// begin sends a prompt that the model answers with steps, and returns a function that waits for the turn to end well.
func (s *scene) begin(marker string, steps ...rehearsal.Step) func() protocol.PromptResult {
	end := s.editor.Begin(s.session, s.Model.On(marker, steps...))
	return func() protocol.PromptResult {
		s.t.Helper()
		result := end()
		if result.StopReason != protocol.StopDone {
			s.t.Fatalf("the turn %s ended with %s: %s", marker, result.StopReason, result.Error)
		}
		return result
	}
}

// play runs a turn in which the user is asked nothing, and checks how many of its calls were denied.
func (s *scene) play(marker string, denials int, steps ...rehearsal.Step) protocol.PromptResult {
	s.t.Helper()
	result := s.begin(marker, steps...)()
	if len(result.Denials) != denials {
		s.t.Errorf("the turn %s had %d denials, want %d: %+v", marker, len(result.Denials), denials, result.Denials)
	}
	return result
}

func (s *scene) approvals() (n int) {
	for _, event := range s.editor.Events(s.session) {
		if event.Type == protocol.EventApproval {
			n++
		}
	}
	return n
}

// wantFiles checks that each name exists, or, after a "!", that it does not.
func (s *scene) wantFiles(names ...string) {
	s.t.Helper()
	for _, name := range names {
		if name, absent := strings.CutPrefix(name, "!"); s.Exists(name) == absent {
			s.t.Errorf("%s exists: %v", name, absent)
		}
	}
}

// wantSent checks that the model received each text, or, after a "!", that it did not.
func (s *scene) wantSent(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if text, withheld := strings.CutPrefix(text, "!"); s.Model.Saw(text) == withheld {
			s.t.Errorf("%s reached the model: %v", text, withheld)
		}
	}
}

const longCommand = "sleep 987"

func (s *scene) sleeping() bool { return slices.Contains(s.Processes(), longCommand) }
