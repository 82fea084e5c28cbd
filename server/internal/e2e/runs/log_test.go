package runs

import (
	"strings"
	"testing"
	"time"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
)

func TestTheLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"a.md": "a\n", "send": sendScript, "~/Other/b.md": "b\n", rehearsal.SettingsFile: `{"rules": {"deny": ["Bash(curl *)"]}}`})
	w.Model.On("[go]", w.read("a.md"), bash("cat gone.md"), bash(`curl -H "Authorization: Bearer hunter2X" localhost`), bash("API_TOKEN=hunter2X ./send 1"), bash("./send --password hunter2X"))
	run := w.run(3, "--allow", "Bash(./send --*)", "[go]")
	e := w.EditorWith(rehearsal.EditorOptions{Vaults: []string{w.Path("~/Other"), w.Vault}})
	chat := e.NewSession("").ID
	wait := e.Begin(chat, w.Model.On("[chat]", bash("rm b.md")))
	e.Answer(e.NextApproval(chat).ID, protocol.ChoiceOnce)
	wait()

	all := w.log()
	assert.Equal(t, "the log", each(all, func(e protocol.LogEntry) string {
		return strings.Join([]string{e.Tool, e.Summary, e.Verdict, e.Rule, e.AnsweredBy, string(e.Choice), e.Outcome}, "|")
	}), []string{
		"Read|" + w.Path("a.md") + "|allow||policy||succeeded",
		"Bash|cat gone.md|allow||policy||failed",
		`Bash|curl -H "Authorization: Bearer ***" localhost|deny|Bash(curl *) (` + w.Path(rehearsal.SettingsFile) + ":1)|policy||not-run",
		"Bash|API_TOKEN=*** ./send 1|ask||nobody||not-run",
		"Bash|./send --password ***|allow|Bash(./send --*)|policy||succeeded",
		"Bash|rm b.md|ask||user|once|succeeded",
	})
	for filter, want := range map[string][]protocol.LogEntry{
		"--verdict deny": all[2:3], "--tool read": all[:1], "--vault ../Other": all[5:], "--session " + run.SessionID[:8]: all[:5],
		"--limit 2": all[4:], "--since 24h": all, "--since 7d": all, "--since 2999-01-01": nil, "--verdict ask SEND": all[3:4], "hunter2X": nil,
		"--result denied": all[2:4], "--result allowed": {all[0], all[1], all[4], all[5]}, "LOCALHÖST curl": all[2:3], "--day 2020-01-01": nil,
		"--limit 1 --day " + all[5].Time.Local().Format(time.DateOnly): all[5:],
	} {
		assert.Equal(t, filter, w.log(strings.Fields(filter)...), want)
	}
	text := w.chaperone(0, "log").stdout
	assert.Contains(t, text, "deny   Bash curl", "Bash(curl *)", "not run", "the user chose once")
	lacks(t, text+assert.JSON(all), "hunter2X")

	var shown protocol.Log
	e.Do(protocol.MethodLog, protocol.LogParams{Vault: rehearsal.URI(w.Vault), Verdict: "ask"}, &shown)
	assert.Equal(t, "the editor's log", shown.Entries, all[3:4])
}
