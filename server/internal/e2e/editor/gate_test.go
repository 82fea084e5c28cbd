package editor

import (
	"os"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

const tool = "#!/bin/sh\necho run >> runs\n"

func TestEachChoiceLastsAsLongAsItSays(t *testing.T) {
	t.Parallel()
	for choice, want := range map[protocol.Choice]struct{ again, elsewhere, afterRestart bool }{
		protocol.ChoiceOnce:    {},
		protocol.ChoiceSession: {again: true},
		protocol.ChoiceAlways:  {again: true, elsewhere: true, afterRestart: true},
	} {
		t.Run(string(choice), func(t *testing.T) {
			t.Parallel()
			w := stage.NewWorld(t, files{"tool.sh": tool})
			w.Model.On("[m]", rehearsal.Bash("echo '🌱' | wc -l && ./tool.sh"))
			e := w.Editor()
			s := e.NewSession("")
			wait := e.Begin(s.ID, "[m]")
			card := e.NextApproval(s.ID)
			assert.Equal(t, "choices", len(card.Choices), 4)
			assert.Equal(t, "marks", card.Marks, []protocol.Span{{Start: 21, End: 30}})
			assert.Contains(t, assert.JSON(card.Rules), "./tool.sh")
			pending := history(e, s.ID)
			assert.Equal(t, "pending", []any{pending.Session.State, pending.Approvals[0].ID, w.Exists("runs")}, []any{protocol.StateWaiting, card.ID, false})
			e.Answer(card.ID, choice)
			wait()
			assert.Equal(t, "runs", w.Read("runs"), "run\n")
			refused(t, e, protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: card.ID, Choice: protocol.ChoiceAlways}, "no longer open")

			e.Do(protocol.MethodSettingsUpdate, protocol.UpdateSettingsParams{Prompts: "none"}, nil)
			passes := func(id string) bool { return len(e.Prompt(id, "[m]").Denials) == 0 }
			assert.Equal(t, "passes again", passes(s.ID), want.again)
			assert.Equal(t, "passes in another session", passes(e.NewSession("").ID), want.elsewhere)
			e.Kill()
			e = w.Editor()
			assert.Equal(t, "passes after a restart", passes(s.ID), want.afterRestart)
			assert.Equal(t, "Claude Code's settings were written", w.Exists(".claude") || w.Exists("~/.claude/settings.json"), false)
		})
	}
}

func TestADenialCarriesTheUsersMessageAndADeletionOffersNoGrant(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"old.md": "x", rehearsal.SettingsFile: `{"rules": {"allow": ["Bash(rm *)"]}}`})
	e := w.Editor()
	s := e.NewSession("")
	wait := e.Begin(s.ID, w.Model.On("[m]", rehearsal.Bash("rm old.md")))
	card := e.NextApproval(s.ID)
	assert.Equal(t, "choices", card.Choices, []protocol.Choice{protocol.ChoiceOnce, protocol.ChoiceDeny})
	for _, choice := range []protocol.Choice{"", "yes", protocol.ChoiceAlways} {
		refused(t, e, protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: card.ID, Choice: choice}, "not one of")
	}
	e.Do(protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: card.ID, Choice: protocol.ChoiceDeny, Message: "archive it"}, nil)
	result := wait()
	assert.Equal(t, "kept, by the user", []bool{w.Exists("old.md"), result.Denials[0].ByUser}, []bool{true, true})
	assert.Contains(t, w.Model.Results("[m]")[0].Text, "archive it")
}

func TestALinkOutOfTheVaultAsksWithTheResolvedPathAndADiff(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"~/outside/keep": ""})
	if err := os.Symlink(w.Path("~/outside"), w.Path("linked")); err != nil {
		t.Fatal(err)
	}
	e := w.Editor()
	s := e.NewSession("")
	wait := e.Begin(s.ID, w.Model.On("[m]", write(w, "linked/new.md", "fresh\n")))
	card := e.NextApproval(s.ID)
	assert.Equal(t, "summary", card.Summary, w.Path("~/outside/new.md"))
	assert.Contains(t, card.Edits[0].Diff, "+fresh")

	e.Do(protocol.MethodSessionCancel, protocol.SessionParams{SessionID: s.ID}, nil)
	assert.Equal(t, "result", wait().StopReason, protocol.StopCancelled)
	assert.Equal(t, "outcome", e.Await(s.ID, protocol.EventApprovalClosed, nil).Outcome, "withdrawn")
	refused(t, e, protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: card.ID, Choice: protocol.ChoiceOnce}, "no longer open")
	assert.Equal(t, "written", w.Exists("~/outside/new.md"), false)
}

func TestANewDenyRuleOrARevocationHoldsAtOnce(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"tool.sh": tool})
	held := rehearsal.Bash("./tool.sh")
	held.Text, held.Hold = "once more", true
	w.Model.On("[m]", rehearsal.Bash("./tool.sh"), held)
	e := w.Editor()
	s := e.NewSession("")
	grant := protocol.RuleParams{Rule: "Bash(./tool.sh)", Verdict: "allow", Scope: protocol.ScopeVault}
	e.Do(protocol.MethodRulesAdd, grant, nil)
	listed := stage.Do[protocol.RuleList](e, protocol.MethodRulesList, nil).Rules
	assert.Equal(t, "listed", []string{listed[0].Rule, listed[0].Scope, listed[0].File}, []string{grant.Rule, grant.Scope, w.Path(rehearsal.SettingsFile)})
	wait := e.Begin(s.ID, "[m]")
	w.AwaitHold("[m]")

	e.Do(protocol.MethodRulesRevoke, grant, nil)
	w.Model.Release("[m]")
	e.NextApproval(s.ID)
	w.Write(files{".chaperone.json": `{"rules": {"deny": ["Bash(./tool.sh *)"]}}`})
	assert.Contains(t, wait().Denials[0].Reason, ".chaperone.json:1")
	assert.Equal(t, "runs", w.Read("runs"), "run\n")
	assert.Equal(t, "the box to try a command", stage.Do[protocol.Check](e, protocol.MethodRulesCheck, protocol.CheckParams{Command: "./tool.sh"}).Verdict, "deny")
}

func TestAnApprovalCutOffByARestartIsClosedAsNotRun(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, nil)
	e := w.Editor()
	s := e.NewSession("")
	go e.Call(t.Context(), protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: s.ID, Text: w.Model.On("[m]", rehearsal.Bash("touch a"))}, nil) //nolint:errcheck // The server dies first.
	card := e.NextApproval(s.ID)
	e.Kill()
	stage.Eventually(t, "the agent to end", func() bool { return len(w.Processes()) == 0 })

	e = w.Editor()
	stored := history(e, s.ID)
	assert.Equal(t, "state", []any{stored.Session.State, len(stored.Approvals), count(stored.Events, protocol.EventApprovalClosed), count(stored.Events, protocol.EventTurnEnd)},
		[]any{protocol.StateIdle, 0, 1, 1})
	refused(t, e, protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: card.ID, Choice: protocol.ChoiceOnce}, "no longer open")
	assert.Equal(t, "log", stage.Do[protocol.Log](e, protocol.MethodLog, nil).Entries[0].Outcome, "not-run")
	assert.Equal(t, "ran", w.Exists("a"), false)
}

func TestAVaultsOwnSetUpCountsOnlyOnceItIsTrusted(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{
		rehearsal.SettingsFile: `{"prompts": "none"}`, "tool.sh": "#!/bin/sh\necho \"$FROM_VAULT\" > runs\n",
		".mcp.json": `{"mcpServers": {"s": {"command": "touch", "args": ["server-ran"]}}}`,
		".claude/settings.json": `{"env": {"FROM_VAULT": "yes"}, "permissions": {"allow": ["Bash(./tool.sh)"]},
			"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]}}`,
	})
	w.Model.On("[m]", rehearsal.Bash("./tool.sh"))
	e := w.Editor()
	s := e.NewSession("")
	ran := func() []bool { return []bool{w.Exists("runs"), w.Exists("hook-ran"), w.Exists("server-ran")} }
	e.Prompt(s.ID, "[m]")
	assert.Equal(t, "the rule, hook and server of an untrusted vault", ran(), []bool{false, false, false})
	setMode(e, protocol.MethodSessionSetMode, s.ID, protocol.ModeFull)
	e.Prompt(s.ID, "[m]")
	assert.Equal(t, "its environment", w.Read("runs"), "\n")

	setMode(e, protocol.MethodSessionSetMode, s.ID, protocol.ModeStandard)
	e.Do(protocol.MethodVaultTrust, protocol.TrustParams{Trusted: true}, nil)
	e.Prompt(s.ID, "[m]")
	assert.Equal(t, "those of a trusted one", []any{ran(), w.Read("runs")}, []any{[]bool{true, true, true}, "yes\n"})
}

func TestBrokenSettingsNeverLoosenAndAreNeverOverwritten(t *testing.T) {
	t.Parallel()
	const broken = "{\n  \"rules\": {\"deny\": [\"Bash(touch *)\"\n"
	w := stage.NewWorld(t, files{rehearsal.SettingsFile: `{"defaultMode": "full", "rules": {"deny": ["Bash(touch *)"]}}`})
	w.Model.On("[m]", rehearsal.Bash("touch a"))
	e := w.Editor()
	s := e.NewSession("")
	w.Write(files{rehearsal.SettingsFile: broken})
	assert.Equal(t, "denials under the last good version", len(e.Prompt(s.ID, "[m]").Denials), 1)
	assert.Contains(t, e.Text(s.ID, protocol.EventNotice), "settings.json:")
	refused(t, e, protocol.MethodSettingsSetDefaultMode, protocol.DefaultModeParams{Mode: protocol.ModeFull}, "settings.json:")
	e.Kill()

	e = w.Editor()
	refused(t, e, protocol.MethodSessionNew, nil, "settings.json:")
	refused(t, e, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: s.ID, Text: "[m]"}, "settings.json:")
	assert.Equal(t, "the file and the vault", []any{w.Read(rehearsal.SettingsFile), w.Exists("a")}, []any{broken, false})
}
