package runs

import (
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

func comment(channel, text string, ticket any) step {
	return use("mcp__desk__post_comment", input{"to": input{"channel": channel}, "text": text, "ticket": ticket})
}

func TestTheConditionsOfAStandingApproval(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"standing": [
		{"name": "nudge", "rule": "mcp__desk__post_comment", "arguments": {"to.channel": ["builds"], "text": ["/retest"]},
		 "target": "ticket", "maxUses": 2, "expires": "2999-01-01"},
		{"name": "lapsed", "rule": "mcp__desk__ticket", "expires": "2001-01-01"}]}`})
	d := w.desk()
	good := func(ticket any) step { return comment("builds", "/retest", ticket) }
	// The conditions are about the tool's own input, which a gateway's does not show.
	gateway := use("mcp__desk__gateway", input{
		"server": "desk", "tool": "post_comment", "arguments": input{"text": "other"},
		"to": input{"channel": "builds"}, "text": "/retest", "ticket": 9,
	})
	w.Model.On("[first]", good(7), comment("general", "/retest", 7), comment("builds", "/retest!", 7), good(nil), use("mcp__desk__ticket", input{}), gateway)
	w.run(3, "--allow", "mcp__desk__gateway", "[first]")
	w.wantRan("[first]", "ynnnnn")
	w.run(3, w.Model.On("[second]", good("7"), good(7), good(8)))
	w.wantRan("[second]", "yny")

	assert.Equal(t, "calls at the server", len(d.calls()), 3)
	assert.Equal(t, "the uses", each(w.inbox().Uses, func(u protocol.StandingUse) string { return u.Name + " " + u.Target }), []string{"nudge 8", "nudge 7", "nudge 7"})
	assert.Contains(t, w.chaperone(0, "inbox").stdout, "nudge: mcp__desk__post_comment")
	first := w.log()[0]
	assert.Equal(t, "who answered", first.AnsweredBy, "standing")
	assert.Contains(t, first.Reason, `"nudge"`)
}

func TestTheCheckOfAStandingApproval(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{
		"send": sendScript,
		"~/bin/check": `#!/bin/sh
call=$(tee -a "$HOME/checked")
case $call in
*fine*) exit 0 ;;
*early*) echo "A review thread awaits you."; exit 1 ;;
*) exit 2 ;;
esac
`,
		rehearsal.SettingsFile: `{"vaults": {"~/Notes": {"standing": [{"name": "reviewed", "rule": "Bash(./send *)", "check": ["~/bin/check"]}]}}}`,
	})
	end := w.chaperone(3, "run", w.Model.On("[go]", bash("./send fine"), bash("./send early"), bash("./send unsure"), bash("./send fine; rm send")))
	w.wantRan("[go]", "ynnn")
	assert.Contains(t, w.told("[go]", 1), "A review thread awaits you.")
	assert.Contains(t, end.stderr, `"reviewed" gave no answer`)
	assert.Contains(t, w.Read("~/checked"), `"input":{"command":"./send fine"}`, `"tool":"Bash"`)
	inbox := w.inbox()
	assert.Equal(t, "the proposals", summaries(inbox.Approvals), []string{"./send unsure", "./send fine; rm send"})
	assert.Equal(t, "the uses", len(inbox.Uses), 1)
}

func TestOneUseIsOneCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"send": sendScript, rehearsal.SettingsFile: `{"standing": [{"name": "once", "rule": "Bash(./send *)", "maxUses": 1}]}`})
	w.Model.On("[go]", bash("./send 1; ./send 2"), bash("for i in 1 2; do ./send 1; done"), bash("echo 1 2 | xargs -n1 ./send"), bash("./send 3 2>&1"), bash("./send 4"))
	w.run(3, "[go]")
	w.wantRan("[go]", "nnnyn")
}

func TestAUseThatDoesNotRunIsNotCounted(t *testing.T) {
	t.Parallel()
	const standing = `{"rules": {"allow": ["mcp__desk__lookup"]}, "limits": {"localMcp": 1},
		"standing": [{"name": "once", "rule": "mcp__desk__weather", "maxUses": 1, "check": ["sh", "-c", "touch \"$HOME/checked$$\""]}]}`
	w := newWorld(t, files{rehearsal.SettingsFile: standing})
	d := w.desk()
	e := w.Editor()
	chat := e.NewSession("").ID
	weather := use("mcp__desk__weather", input{})
	// queued starts a turn in which the approved call has passed its check, and waits behind another.
	queued := func(name string) func() protocol.PromptResult {
		before, checks := len(d.calls()), w.count("~/checked*")
		w.Model.On("[late]", step{Hold: true, Calls: weather.Calls})
		w.Model.On("[early]", use("mcp__desk__lookup", input{"hold": name}))
		wait := e.Begin(chat, w.Model.On("["+name+"]", together(subagent("[early]"), subagent("[late]"))))
		stage.Eventually(t, "the first call", func() bool { return len(d.calls()) > before })
		w.Model.Release("[late]")
		stage.Eventually(t, "the check", func() bool { return w.count("~/checked*") > checks })
		return wait
	}

	wait := queued("stopped")
	e.Do(protocol.MethodSessionCancel, protocol.SessionParams{SessionID: chat}, nil)
	wait()
	assert.Equal(t, "uses after a stop", len(w.inbox().Uses), 0)

	wait = queued("revoked")
	w.Write(files{rehearsal.SettingsFile: `{"rules": {"allow": ["mcp__desk__lookup"]}}`})
	w.Write(files{"~/desk/revoked": ""})
	e.Answer(e.NextApproval(chat).ID, protocol.ChoiceDeny)
	wait()
	assert.Equal(t, "uses after a revocation", len(w.inbox().Uses), 0)

	// Of two calls at once, one gets the last use and the other asks.
	w.Write(files{rehearsal.SettingsFile: standing})
	wait = e.Begin(chat, w.Model.On("[both]", together(weather, use("mcp__desk__weather", input{"day": 2}))))
	e.Answer(e.NextApproval(chat).ID, protocol.ChoiceDeny)
	wait()
	assert.Equal(t, "uses and calls", []int{len(w.inbox().Uses), len(d.calls())}, []int{1, 3})
}
