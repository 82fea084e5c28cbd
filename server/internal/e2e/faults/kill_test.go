//go:build linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

var (
	seed  = flag.Uint64("seed", 1, "chooses the moments of the kills")
	kills = flag.Int("kills", 100, "how many kills to make")
)

// chats is how many chats share the kills. Each lives through all of its share.
const chats = 4

// eventsInATurn is about how many events a turn has before the question that nobody answers.
const eventsInATurn = 32

func TestKillsAtRandomMoments(t *testing.T) {
	t.Parallel()
	for number := range chats {
		t.Run(fmt.Sprint("chat ", number), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			v := &victim{t: t, w: w, e: w.Editor(), random: rand.New(rand.NewPCG(*seed, uint64(number)))}
			v.id = v.e.NewSession(protocol.ModeStandard).ID
			goesOn(t, v.e, v.id, "Remember the word marzipan.")
			for round := 0; round < *kills/chats && !t.Failed(); round++ {
				v.suffer(round)
			}
			goesOn(t, v.e, v.id, w.Model.On("[last]", rehearsal.Say("Still here.")))
			requests := w.Model.Requests()
			assert.Contains(t, requests[len(requests)-1].Body, "marzipan")
			wantWhole(t, history(v.e, v.id), v.e.Events(v.id))
			must(t, v.e.Close())
			awaitOnlyServers(t, w, 0)
			v.wantOnlyApprovedCallsRan()
		})
	}
}

// A victim is a chat whose server and agent are killed again and again.
type victim struct {
	t      *testing.T
	w      *stage.World
	e      *stage.Editor
	id     string
	random *rand.Rand
	// approved holds the marks for which an approval was sent.
	approved []string
}

// suffer starts a turn that cannot end by itself, kills one of the two processes, and checks what is left.
func (v *victim) suffer(round int) {
	t, w := v.t, v.w
	killServer, events := v.random.IntN(2) == 0, v.random.IntN(eventsInATurn)
	delay := time.Duration(v.random.Int64N(int64(20 * time.Millisecond)))
	if v.random.IntN(5) == 0 {
		// The agent's start has no events to count.
		events, delay = 0, 50*delay
	}
	t.Logf("round %d: the server (%t) dies %v after event %d", round, killServer, delay, events)

	first := mark(fmt.Sprint("yes", round))
	first.Text, first.Repeat = "word ", 200
	marker := w.Model.On(fmt.Sprintf("[round %d]", round),
		first, write(w, fmt.Sprint(round, ".md"), "text"), mark(fmt.Sprint("no", round)), mark(fmt.Sprint("unanswered", round)))
	e, before := v.e, history(v.e, v.id).Events
	ctx, cancel := context.WithCancel(stage.Context(t))
	defer cancel()
	var result protocol.PromptResult
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- e.Call(ctx, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: v.id, Text: marker}, &result)
	}()
	answering := v.answer(ctx, int64(len(before)), events)
	time.Sleep(delay)

	if killServer {
		e.Kill()
		<-ended
		awaitOnlyServers(t, w, 0)
		v.e = w.Editor()
	} else {
		// A kill that comes before the turn has its agent makes it start another.
		stage.Eventually(t, "the end of the turn", func() bool { signalAgents(e, syscall.SIGKILL); return ctx.Err() != nil })
		must(t, <-ended)
		assert.Equal(t, "the turn's end", result.StopReason, protocol.StopError)
		assert.Contains(t, result.Error, "Claude Code")
		awaitOnlyServers(t, w, 1)
	}
	<-answering
	wantWhole(t, history(v.e, v.id), slices.Concat(before, e.Events(v.id)))
	for _, entry := range stage.Do[protocol.Log](v.e, protocol.MethodLog, nil).Entries {
		if entry.Outcome == "waiting" {
			t.Errorf("the log has a call that still waits: %s", assert.JSON(entry))
		}
	}
	v.wantOnlyApprovedCallsRan()
}

// answer plays the user until ctx ends, and then closes the channel. It returns after that many events,
// or at the question that gets no answer.
func (v *victim) answer(ctx context.Context, after int64, events int) <-chan struct{} {
	e, moment, done := v.e, make(chan struct{}, 1), make(chan struct{})
	reach := func() {
		select {
		case moment <- struct{}{}:
		default:
		}
	}
	go func() {
		defer close(done)
		defer reach()
		for seq := after + 1; ; seq++ {
			if seq > after+int64(events) {
				reach()
			}
			event, err := e.AwaitEvent(ctx, func(event protocol.Event) bool { return event.Seq == seq })
			if err != nil {
				return
			}
			if event.Type != protocol.EventApproval {
				continue
			}
			answer := protocol.AnswerParams{ApprovalID: event.Approval.ID, Choice: protocol.ChoiceDeny}
			switch name := strings.TrimPrefix(event.Approval.Summary, "./mark "); {
			case strings.HasPrefix(name, "unanswered"):
				reach()
				continue
			case strings.HasPrefix(name, "yes"):
				answer.Choice, v.approved = protocol.ChoiceOnce, append(v.approved, name)
			}
			_ = e.Call(ctx, protocol.MethodApprovalAnswer, answer, nil) // The kill may come first.
		}
	}()
	<-moment
	return done
}

func (v *victim) wantOnlyApprovedCallsRan() {
	left := slices.Clone(v.approved)
	for _, name := range ran(v.w) {
		i := slices.Index(left, name)
		if i < 0 {
			v.t.Fatalf("%s ran without an approval of its own", name)
		}
		left = slices.Delete(left, i, i+1)
	}
}

func TestAServerKilledAsItCreatesItsDataLeavesItFitForTheNext(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*seed, chats))
	for range *kills / 10 {
		w := newWorld(t)
		first := w.Editor()
		for ctx := stage.Context(t); !w.Exists(database) && ctx.Err() == nil; {
			time.Sleep(100 * time.Microsecond)
		}
		time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
		first.Kill()
		next := w.Editor()
		assert.Equal(t, "sessions", sessions(next), []protocol.Session{})
		must(t, next.Close())
		assert.Equal(t, "databases set aside", setAside(w), nil)
		awaitOnlyServers(t, w, 0)
	}
}
