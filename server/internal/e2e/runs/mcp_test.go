package runs

import (
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
)

func mcp(tool string) step { return use("mcp__desk__"+tool, input{}) }

func through(tool string) step {
	return use("mcp__desk__gateway", input{"server": "mail", "tool": tool})
}

func (d desk) tools() string {
	return strings.Join(each(d.calls(), func(call string) string { return strings.Fields(call)[0] }), " ")
}

func TestTheFirstUseOfAnMCPToolAsks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	d := w.desk()
	e := w.Editor()
	chat := e.NewSession("").ID
	wait := e.Begin(chat, w.Model.On("[go]", mcp("lookup"), mcp("lookup"), mcp("weather")))
	first := e.NextApproval(chat)
	assert.Equal(t, "the rule on offer", first.Rules, []string{"mcp__desk__lookup"})
	assert.Equal(t, "calls before the answer", d.tools(), "")
	e.Answer(first.ID, protocol.ChoiceSession)
	second := e.NextApproval(chat)
	assert.Equal(t, "the next question", second.Tool, "mcp__desk__weather")
	e.Answer(second.ID, protocol.ChoiceDeny)
	wait()
	assert.Equal(t, "the calls", d.tools(), "lookup lookup")
}

func TestAWholeServerRuleLeavesOutWhatWrites(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"rules": {"allow": ["mcp__desk", "mcp__mail__*"], "deny": ["mcp__mail__read_drafts"]}}`})
	d := w.desk()
	w.Model.On("[wide]", mcp("lookup"), mcp("ticket"), through("read_mail"), mcp("tidy"), mcp("sendMessage"), through("delete-mail"), through("read_drafts"), use("mcp__far__lookup", input{}))
	run := w.run(3, "[wide]")
	w.wantRan("[wide]", "yyynnnnn")
	assert.Equal(t, "the proposals", each(run.Proposals, func(p protocol.Approval) string { return p.Tool }),
		[]string{"mcp__desk__tidy", "mcp__desk__sendMessage", "mcp__desk__gateway", "mcp__far__lookup"})
	assert.Contains(t, w.told("[wide]", 3), "destructive")
	assert.Contains(t, w.told("[wide]", 4), "send")

	w.run(0, "--allow", "mcp__desk__tidy", "--allow", "mcp__mail__delete-mail", w.Model.On("[named]", mcp("tidy"), through("delete-mail")))
	assert.Equal(t, "the calls", d.tools(), "lookup ticket gateway tidy gateway")
}

func TestOnlyReadingToolsPassTheCeilingOfReadOnly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"rules": {"allow": ["mcp__desk__lookup", "mcp__desk__ticket", "mcp__desk__sendMessage", "mcp__desk__gateway", "mcp__mail__send"]}}`})
	d := w.desk()
	run := w.run(3, "--mode", "read-only", w.Model.On("[go]", mcp("lookup"), mcp("weather"), mcp("ticket"), mcp("sendMessage"), through("send")))
	w.wantRan("[go]", "ynnnn")
	assert.Equal(t, "the proposals", each(run.Proposals, func(p protocol.Approval) string { return p.Tool }), []string{"mcp__desk__weather"})
	assert.Equal(t, "the calls", d.tools(), "lookup")
}
