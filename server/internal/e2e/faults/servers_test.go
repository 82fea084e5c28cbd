//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

func TestTwoServersSaveGrantsAndChatsAtOnce(t *testing.T) {
	t.Parallel()
	const turns, rulesPerTurn = 6, 5
	w := newWorld(t)
	editors := []*stage.Editor{w.Editor(), w.Editor()}
	ids := []string{editors[0].NewSession("").ID, editors[1].NewSession("").ID}
	var want []string
	for turn := range turns {
		var ends []func() protocol.PromptResult
		for i, e := range editors {
			ends = append(ends, e.Begin(ids[i], w.Model.On(fmt.Sprintf("[%d %d]", i, turn),
				rehearsal.Bash(fmt.Sprintf("./tool%d-%d", i, turn)), rehearsal.Step{Text: "word ", Repeat: 100})))
		}
		approvals := []protocol.Approval{editors[0].NextApproval(ids[0]), editors[1].NextApproval(ids[1])}
		var saving sync.WaitGroup
		for i, e := range editors {
			save := func(method string, params any) {
				saving.Go(func() { assert.Equal(t, method, fmt.Sprint(e.Call(stage.Context(t), method, params, nil)), "<nil>") })
			}
			want = append(want, approvals[i].Rules...)
			save(protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: approvals[i].ID, Choice: protocol.ChoiceAlways})
			for n := range rulesPerTurn {
				rule := fmt.Sprintf("Bash(other%d-%d-%d *)", i, turn, n)
				want = append(want, rule)
				save(protocol.MethodRulesAdd, protocol.RuleParams{Rule: rule, Verdict: "deny", Scope: protocol.ScopeVault})
			}
		}
		saving.Wait()
		for _, end := range ends {
			assert.Equal(t, "a turn's end", end().StopReason, protocol.StopDone)
		}
	}

	third := w.Editor()
	var got []string
	for _, rule := range stage.Do[protocol.RuleList](third, protocol.MethodRulesList, nil).Rules {
		if rule.Scope == protocol.ScopeVault {
			got = append(got, rule.Rule)
		}
	}
	assert.Equal(t, "the rules", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	assert.Equal(t, "decisions", len(stage.Do[protocol.Log](third, protocol.MethodLog, nil).Entries), 2*turns)
	for i, e := range editors {
		wantWhole(t, history(third, ids[i]), e.Events(ids[i]))
	}
}

func TestClosingABlankChatKeepsWhatAnotherServerHasSaidInIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	one, other := w.Editor(), w.Editor()
	// An engine that is not installed leaves the session unclaimed.
	id := stage.Do[protocol.Session](one, protocol.MethodSessionNew, protocol.NewSessionParams{Engine: "cursor"}).ID
	stage.Eventually(t, "the rename", func() bool {
		return other.Call(stage.Context(t), protocol.MethodSessionRename, protocol.RenameParams{SessionID: id, Title: "Kept"}, nil) == nil
	})
	one.Do(protocol.MethodSessionClose, protocol.SessionParams{SessionID: id}, nil)
	assert.Equal(t, "the title", history(one, id).Session.Title, "Kept")

	one.Do(protocol.MethodSessionDelete, protocol.SessionParams{SessionID: id}, nil)
	refused(t, other, protocol.MethodSessionRename, protocol.RenameParams{SessionID: id, Title: "Back"}, "unknown session")
	assert.Equal(t, "its folder is there", w.Exists(dataDir+"/sessions/"+id), false)
}

func TestAServerTakesOverFromOneThatDied(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	driver := w.Editor()
	id := driver.NewSession("").ID
	go driver.Call(stage.Context(t), protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: id, Text: w.Model.On("[go]", mark("a"), mark("b"))}, nil) //nolint:errcheck // Its server is killed.
	first := driver.NextApproval(id)

	follower, bystander := w.Editor(), w.Editor()
	history(follower, id)
	assert.Equal(t, "the state in a list", sessions(bystander)[0].State, protocol.StateRunning)
	driver.Answer(first.ID, protocol.ChoiceDeny)
	follower.NextApproval(id)
	driver.Kill()
	assert.Contains(t, follower.Await(id, protocol.EventTurnEnd, nil).Result.Error, "stopped during this turn")
	awaitOnlyServers(t, w, 2)
	goesOn(t, follower, id, w.Model.On("[again]", rehearsal.Say("Here.")))
	assert.Equal(t, "the events of a chat that a client never opened", len(bystander.Events("")), 0)

	assert.Equal(t, "agents killed", signalAgents(follower, syscall.SIGKILL), 1)
	stage.Eventually(t, "a dead agent's chat to be let go", func() bool {
		return bystander.Call(stage.Context(t), protocol.MethodSessionRename, protocol.RenameParams{SessionID: id, Title: "Mine"}, nil) == nil
	})
	wantWhole(t, history(bystander, id), slices.Concat(driver.Events(id), follower.Events(id)))
	assert.Equal(t, "what ran", ran(w), []string{})
}

func TestTwentySessionsAtOnce(t *testing.T) {
	t.Parallel()
	const count = 20
	w := newWorld(t)
	e := w.Editor()
	var ids, want []string
	var ends []func() protocol.PromptResult
	var approvals []protocol.Approval
	// They start one by one, so that a busy machine gets each ready in time. All then wait in mid-turn, and go on together.
	for i := range count {
		name := fmt.Sprintf("chat%02d", i)
		ids = append(ids, e.NewSession("").ID)
		ends = append(ends, e.Begin(ids[i], w.Model.On("["+name+"]", mark(name), write(w, name+".md", name), rehearsal.Step{Text: name, Repeat: 300})))
		approvals = append(approvals, e.NextApproval(ids[i]))
	}
	assert.Equal(t, "the inbox", len(stage.Do[protocol.Inbox](e, protocol.MethodInbox, nil).Approvals), count)
	for i, approval := range approvals {
		if i%2 == 0 {
			e.Answer(approval.ID, protocol.ChoiceDeny)
			continue
		}
		e.Answer(approval.ID, protocol.ChoiceSession)
		want = append(want, fmt.Sprintf("chat%02d", i))
	}
	for i, end := range ends {
		name, result := fmt.Sprintf("chat%02d", i), end()
		assert.Equal(t, name, []any{result.StopReason, len(result.Denials), len(result.Receipt.Changed), w.Read(name + ".md")}, []any{protocol.StopDone, 1 - i%2, 1, name})
		assert.Equal(t, "its reply", e.Text(ids[i], protocol.EventText), strings.Repeat(name, 300))
		wantWhole(t, history(e, ids[i]), e.Events(ids[i]))
	}
	assert.Equal(t, "what ran", slices.Sorted(slices.Values(ran(w))), want)
	must(t, e.Close())
	assert.Equal(t, "processes", w.Processes(), nil)
}
