package editor

import (
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

func TestAHeadingAndASlipInADenyListStopOnlyWhatWasMeant(t *testing.T) {
	t.Parallel()
	const claudeFile = ".claude/settings.json"
	w := stage.NewWorld(t, files{"a.md": "a", claudeFile: "{\"permissions\": {\"deny\": [\n\"// --- destructive ---\",\n\"rm\"\n]}}"})
	w.Model.On("[m]", rehearsal.Bash("touch b.md"), rehearsal.Bash("rm a.md"))
	e := w.Editor()
	result := e.Prompt(e.NewSession(protocol.ModeFull).ID, "[m]")
	assert.Equal(t, "files", []bool{w.Exists("a.md"), w.Exists("b.md")}, []bool{true, true})
	assert.Contains(t, result.Denials[0].Reason, "deny rule rm", "settings.json:3")
	assert.Equal(t, "problems", stage.Do[protocol.Settings](e, protocol.MethodSettingsGet, nil).Problems, []string{
		w.Path(claudeFile) + `:2: "// --- destructive ---" is not a rule, so it stops nothing.`,
		w.Path(claudeFile) + `:3: The rule "rm" has a mistake: there is no tool named "rm": did you mean "Bash(rm *)"? Until it is mended, it is taken that way.`,
	})
	refused(t, e, protocol.MethodRulesAdd, protocol.RuleParams{Rule: "Raed(x)", Verdict: "deny", Scope: protocol.ScopeVault}, `did you mean "Read(x)"?`)
}

// An editor builds its button from the start of the error.
func TestABrokenRuleStopsWorkWithItsFileAndLineFirst(t *testing.T) {
	t.Parallel()
	const lists = ": {\"deny\": [\r\n\"# git\",\r\n\"Bash(git push\"\r\n]}}"
	for file, key := range map[string]string{rehearsal.SettingsFile: `{"rules"`, ".chaperone.json": `{"rules"`, ".claude/settings.json": `{"permissions"`} {
		w := stage.NewWorld(t, files{file: key + lists})
		e := w.Editor()
		place := w.Path(file) + ":3: "
		refused(t, e, protocol.MethodSessionNew, struct{}{}, protocol.MethodSessionNew+": "+place)
		if file == rehearsal.SettingsFile {
			refused(t, e, protocol.MethodSettingsGet, struct{}{}, protocol.MethodSettingsGet+": "+place)
		} else if stopped := stage.Do[protocol.Settings](e, protocol.MethodSettingsGet, nil).Stopped; !strings.HasPrefix(stopped, place) {
			t.Errorf("the settings with a broken %s say %q", file, stopped)
		}
	}
}
