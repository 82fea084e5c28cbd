package claude

import (
	"context"
	"encoding/base64"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chaperone/server/internal/engine"
	"chaperone/server/internal/engine/hosttest"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/stage"
)

func TestATurnStreamsTextCallsAndUsage(t *testing.T) {
	r := newRig(t, nil)
	var costAtCall float64
	r.decide = func(context.Context, engine.Call) engine.Answer {
		costAtCall = r.spent().CostUSD
		return engine.Answer{Allow: true}
	}
	agent := r.start()
	r.play(agent, "[first]", rehearsal.Bash("true"), rehearsal.Bash("echo hello"), rehearsal.Step{Text: "la", Repeat: 3})

	if got := eventsOf[engine.Text](r); len(got) != 3 || r.text() != "lalala" {
		t.Errorf("text: %q", got)
	}
	started, finished := eventsOf[engine.ToolStarted](r), eventsOf[engine.ToolFinished](r)
	if len(started) != 2 || len(finished) != 2 || finished[1] != (engine.ToolFinished{ID: started[1].Call.ID, Output: "hello"}) {
		t.Errorf("calls: %+v, %+v", started, finished)
	}
	if steps := eventsOf[engine.Step](r); len(steps) != 3 {
		t.Errorf("steps: %v", steps)
	}
	spent := r.spent()
	if spent.InputTokens != 300 || spent.OutputTokens != 30 || spent.ContextTokens != 110 || spent.ContextWindow == 0 {
		t.Errorf("usage: %+v", spent)
	}
	if costAtCall <= 0 || costAtCall >= spent.CostUSD {
		t.Errorf("the cost was %v at the last call, and %v in the end", costAtCall, spent.CostUSD)
	}
	if !r.Model.Saw("Be brief.") {
		t.Error("the instructions were not sent")
	}
	if offer := agent.Offer(); len(offer.Models) == 0 || !slices.Equal(offer.CommandDirs, []string{r.Path(".claude"), r.Path("~/.claude")}) {
		t.Errorf("offer: %+v", offer)
	}
}

func TestAPromptIsNeverExpanded(t *testing.T) {
	r := newRig(t, files{"secret.md": "SECRET", "~/.claude/commands/go.md": "COMMAND-BODY !`touch ran`"})
	agent := r.start()
	pixel, _ := base64.StdEncoding.DecodeString("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==")
	r.turn(agent, engine.Turn{Blocks: []engine.Block{{MediaType: "image/png", Data: pixel}, {}, {Text: "see @secret.md"}}})
	r.turn(agent, says("/go"))
	r.turn(agent, engine.Turn{Compact: true, Blocks: []engine.Block{{Text: "keep @secret.md in mind"}}})
	r.turn(agent, says("and now?"))
	if r.Model.Saw("SECRET") || r.Exists("ran") {
		t.Error("the CLI expanded a prompt")
	}
	if !r.Model.Saw(`"media_type":"image/png"`) || !r.Model.Saw("keep @secret.md in mind") || len(eventsOf[engine.Compacted](r)) != 1 {
		t.Error("the image or the compaction is missing")
	}
}

func TestAnEmptyChatCannotBeCompacted(t *testing.T) {
	r := newRig(t, nil)
	hosttest.WantProblem(t, r.start().Turn(stage.Context(t), engine.Turn{Compact: true}), "", "compact")
}

func TestTheModelCanBeSwitched(t *testing.T) {
	r := newRig(t, files{"~/.claude/settings.json": `{"model": "sonnet"}`})
	modelOf := func(agent engine.Agent, choice string) string {
		turn := says("hello")
		turn.Model = choice
		r.turn(agent, turn)
		return r.lastRequest().Model
	}
	agent := r.start()
	got := []string{modelOf(agent, ""), modelOf(agent, "haiku"), modelOf(agent, ""), modelOf(agent, "haiku")}
	agent.Close()
	got = append(got, modelOf(r.start(), ""))
	for i, want := range []string{"sonnet", "haiku", "sonnet", "haiku", "sonnet"} {
		if !strings.Contains(got[i], want) {
			t.Errorf("turn %d ran on %s, want %s", i, got[i], want)
		}
	}
}

func TestATurnLastsUntilItsBackgroundWorkEnds(t *testing.T) {
	r := newRig(t, nil)
	agent := r.start()
	r.Model.On("[sub]", rehearsal.Step{Hold: true, Calls: rehearsal.Bash("touch by-subagent").Calls})
	r.Model.On("[main]",
		rehearsal.Use("Agent", input{"description": "help", "prompt": "[sub]"}),
		rehearsal.Use("Bash", input{"command": "until [ -e go ]; do sleep 0.1; done; echo LATE", "run_in_background": true}),
		rehearsal.Say("Waiting."), rehearsal.Say("One is back."), rehearsal.Bash("touch last"))
	_, outcome := r.begin(agent, "[main]")
	stage.Eventually(t, "the first answer", func() bool { return r.text() == "Waiting." })
	r.Model.Release("[sub]")
	stage.Eventually(t, "the notice", func() bool { return r.noticed("in the background") })
	r.Write(files{"go": ""})
	if err := <-outcome; err != nil || !r.Exists("by-subagent") || !r.Exists("last") {
		t.Fatalf("the turn ended early: %v", err)
	}
	if !strings.HasPrefix(r.text(), "Waiting.\n\nOne is back.") {
		t.Errorf("text: %q", r.text())
	}
	if !slices.ContainsFunc(eventsOf[engine.Step](r), func(s engine.Step) bool { return s.Subagent != "" }) {
		t.Error("the subagent's answers were not counted")
	}
	output := r.Model.Results("[main]")[1].Text
	if folder := r.asked[0].Scratch.Output[0]; !strings.Contains(output, folder+"/") {
		t.Errorf("the command's output is not in %s: %s", folder, output)
	}
}

func TestStop(t *testing.T) {
	r := newRig(t, nil)
	asked := make(chan struct{})
	r.decide = func(ctx context.Context, call engine.Call) engine.Answer {
		if strings.Contains(string(call.Input), "touch") {
			close(asked)
			<-ctx.Done()
		}
		return engine.Answer{Allow: true}
	}
	agent := r.start()
	background := rehearsal.Use("Bash", input{"command": "sleep 301", "run_in_background": true})
	for _, c := range []struct {
		marker string
		steps  []rehearsal.Step
		await  func()
	}{
		{"[at once]", []rehearsal.Step{{Hold: true}}, func() {}},
		{"[streaming]", []rehearsal.Step{{Text: "so", Hold: true}}, func() { r.AwaitHold("[streaming]") }},
		{"[question]", []rehearsal.Step{rehearsal.Bash("touch too-late")}, func() { <-asked }},
		{"[commands]", []rehearsal.Step{background, rehearsal.Bash("sleep 302")}, func() {
			stage.Eventually(t, "both commands", func() bool { return r.running("sleep 301") && r.running("sleep 302") })
		}},
	} {
		stop, outcome := r.begin(agent, r.Model.On(c.marker, c.steps...))
		c.await()
		stop()
		if err := <-outcome; !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: %v", c.marker, err)
		}
	}
	stage.Eventually(t, "the commands to end", func() bool { return !r.running("sleep 301") && !r.running("sleep 302") })
	r.play(agent, "[after]", rehearsal.Say("Still here."))
	if r.Exists("too-late") || !strings.HasSuffix(r.text(), "Still here.") {
		t.Errorf("a stopped call ran, or the agent is lost: %q", r.text())
	}
	if started, finished := eventsOf[engine.ToolStarted](r), eventsOf[engine.ToolFinished](r); len(finished) < len(started) {
		t.Errorf("calls were left open: %+v, %+v", started, finished)
	}
}

func TestResume(t *testing.T) {
	r := newRig(t, nil)
	r.start().Close() // A conversation that never began.
	var earlier []string
	once := func(prompt string) {
		t.Helper()
		before := r.spent()
		agent := r.start()
		r.turn(agent, says(prompt))
		agent.Close()
		earlier = append(earlier, prompt)
		for _, text := range earlier {
			if !strings.Contains(r.lastRequest().Body, text) {
				t.Fatalf("%s: the model has lost %s", prompt, text)
			}
		}
		now := r.spent()
		if now.InputTokens-before.InputTokens != rehearsal.InputTokens || math.Abs(now.CostUSD/float64(len(earlier))-(now.CostUSD-before.CostUSD)) > 1e-9 {
			t.Errorf("%s: usage went from %+v to %+v", prompt, before, now)
		}
	}
	r.chatOnly()
	r.spec.Instructions = "CHAT-ONLY-PROMPT"
	once("IN-CHAT-ONLY")

	r.spec.ChatOnly, r.spec.Dir, r.spec.Instructions = false, r.Vault, "VAULT-PROMPT"
	once("UPGRADED")
	if last := r.lastRequest(); strings.Contains(last.Body, "CHAT-ONLY-PROMPT") || !strings.Contains(last.Body, "VAULT-PROMPT") || !slices.Contains(last.Tools, "Bash") {
		t.Error("the upgrade kept Chat only's prompt or tools")
	}

	r.spec.Dir = filepath.Join(r.Home, "Moved")
	if err := errors.Join(os.RemoveAll(r.Path("~/.claude/projects")), os.Rename(r.Vault, r.spec.Dir)); err != nil {
		t.Fatal(err)
	}
	once("MOVED-AND-DELETED")
	once("ONCE-MORE")
}
