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

func remedy(e *stage.Editor, id string, result protocol.PromptResult) protocol.Remedy {
	return *stage.Do[protocol.Check](e, protocol.MethodRulesCheck, protocol.CheckParams{SessionID: id, Denials: result.Denials}).Remedy
}

func TestADenialsRemedyFollowsTheModeAndTheRules(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{rehearsal.SettingsFile: `{"prompts": "none"}`})
	e := w.Editor()
	s := e.NewSession(protocol.ModeReadOnly)
	written := e.Prompt(s.ID, w.Model.On("[write]", write(w, "new.md", "x")))
	assert.Equal(t, "in Read only", remedy(e, s.ID, written).Upgrades, []protocol.Mode{protocol.ModeStandard, protocol.ModeFull})

	retry := protocol.Remedy{Retry: true, Rules: []string{}, Upgrades: []protocol.Mode{}}
	setMode(e, protocol.MethodSessionSetMode, s.ID, protocol.ModeStandard)
	assert.Equal(t, "in Standard", remedy(e, s.ID, written), retry)
	assert.Equal(t, "an offer taken late", setMode(e, protocol.MethodSessionUpgrade, s.ID, protocol.ModeStandard).Override, "")

	ran := e.Prompt(s.ID, w.Model.On("[run]", rehearsal.Bash("git init")))
	rules := ran.Denials[0].Rules
	assert.Equal(t, "for a command", remedy(e, s.ID, ran), protocol.Remedy{Blocked: true, Rules: rules, Upgrades: []protocol.Mode{protocol.ModeFull}})
	e.Do(protocol.MethodRulesAdd, protocol.RuleParams{SessionID: s.ID, Rule: rules[0], Verdict: "allow", Scope: protocol.ScopeSession}, nil)
	assert.Equal(t, "once it is allowed", remedy(e, s.ID, ran), retry)
	e.Do(protocol.MethodRulesAdd, protocol.RuleParams{Rule: "Bash(git *)", Verdict: "deny", Scope: protocol.ScopeVault}, nil)
	assert.Equal(t, "once it is denied", remedy(e, s.ID, ran), protocol.Remedy{Blocked: true, Rules: []string{}, Upgrades: []protocol.Mode{}})
	refused(t, e, protocol.MethodRulesCheck, protocol.CheckParams{Denials: ran.Denials}, "sessionId")
}

func TestARemedyIsAboutTheWholeCallInItsOwnFolder(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"hr/x.md": "x\n", rehearsal.SettingsFile: `{"rules": {"deny": ["Read(hr/x.md)", "Bash(git push *)"]}}`})
	e := w.Editor()
	s := e.NewSession(protocol.ModeStandard)
	long := "cat > new.md <<'END'\n" + strings.Repeat("some words\n", 500) + "END\ngit push"
	result := e.Prompt(s.ID, w.Model.On("[go]", rehearsal.Bash(long), rehearsal.Bash("cd hr"), rehearsal.Bash("cat x.md")))
	assert.Equal(t, "denials", len(result.Denials), 2)
	assert.Equal(t, "the remedy", remedy(e, s.ID, result), protocol.Remedy{Blocked: true, Rules: []string{}, Upgrades: []protocol.Mode{}})
}

func TestAPlanIsSentBackToBeRevisedAndItsApprovalNeedsNoUpgrade(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, nil)
	e := w.Editor()
	s := e.NewSession(protocol.ModeStandard)
	e.Do(protocol.MethodSessionSetPlan, protocol.PlanParams{SessionID: s.ID, Plan: new(true)}, nil)
	early := e.Prompt(s.ID, w.Model.On("[early]", write(w, "early.md", "x")))
	assert.Equal(t, "in Plan", remedy(e, s.ID, early), protocol.Remedy{Blocked: true, EndPlan: true, Rules: []string{}, Upgrades: []protocol.Mode{}})

	planFile := regexp.MustCompile(regexp.QuoteMeta(w.Path("~/.claude/plans")) + `/[\w-]+\.md`).FindString(w.Model.Requests()[0].Body)
	exit := rehearsal.Use("ExitPlanMode", input{})
	wait := e.Begin(s.ID, w.Model.On("[plan]", write(w, planFile, "1. Write it"), write(w, "early.md", "x"), exit, exit, exit))
	e.Answer(e.NextApproval(s.ID).ID, protocol.ChoiceDeny)
	e.Do(protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: e.NextApproval(s.ID).ID, Choice: protocol.ChoiceDeny, Message: "Shorter."}, nil)
	e.Answer(e.NextApproval(s.ID).ID, protocol.ChoiceOnce)
	assert.Equal(t, "upgrades", wait().Upgrades, []protocol.Mode{})

	told := w.Model.Results("[plan]")
	assert.Contains(t, told[2].Text, "keep planning", "Revise the plan")
	assert.Contains(t, told[3].Text, "Shorter.", "Revise the plan")
	assert.Equal(t, "told of a denial", strings.Contains(told[2].Text+told[3].Text, "denied") || w.Model.Saw("another way to do the same"), false)
}

func TestATriedCommandMeetsTheSessionsRules(t *testing.T) {
	t.Parallel()
	e := stage.NewWorld(t, nil).Editor()
	s := e.NewSession("")
	e.Do(protocol.MethodRulesAdd, protocol.RuleParams{SessionID: s.ID, Rule: "Bash(ls *)", Verdict: "deny", Scope: protocol.ScopeSession}, nil)
	verdict := func(id string) string {
		return stage.Do[protocol.Check](e, protocol.MethodRulesCheck, protocol.CheckParams{SessionID: id, Command: "ls -l"}).Verdict
	}
	assert.Equal(t, "with the session and without", []string{verdict(s.ID), verdict("")}, []string{"deny", "allow"})
}

func TestSettingsCanBeEditedWhileABrokenFileStopsWork(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{
		rehearsal.SettingsFile:  `{"defaultMode": "read-only", "rules": {"allow": ["Bash(make *)"]}}`,
		".claude/settings.json": "{\"permissions\": {\"deny\": [\n\"Bash(rm *\"]}}",
	})
	e := w.Editor()
	pane := stage.Do[protocol.Settings](e, protocol.MethodSettingsUpdate, protocol.UpdateSettingsParams{ReviewEdits: new(true)})
	assert.Contains(t, pane.Stopped, w.Path(".claude/settings.json")+":2: ")
	assert.Equal(t, "values", []any{pane.DefaultMode, pane.ReviewEdits}, []any{protocol.ModeReadOnly, true})
	assert.Equal(t, "rules", len(stage.Do[protocol.RuleList](e, protocol.MethodRulesList, nil).Rules), 2)
	refused(t, e, protocol.MethodRulesCheck, protocol.CheckParams{Command: "make"}, "settings.json:2")
	refused(t, e, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: e.NewSession(protocol.ModeFull).ID, Text: "x"}, "settings.json:2")
}
