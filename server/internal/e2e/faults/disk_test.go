//go:build linux

package faults

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

// A smallDisk is a file system of a few megabytes under the data folder, which only its server sees.
type smallDisk struct {
	t *testing.T
	// path leads to it from outside.
	path string
}

func onSmallDisk(t *testing.T, w *stage.World, first string) (*stage.Editor, smallDisk) {
	t.Helper()
	must(t, os.MkdirAll(w.Path(dataDir), 0o700))
	e := w.EditorWith(rehearsal.EditorOptions{Wrapper: []string{
		"bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", "16000000", "--tmpfs", w.Path(dataDir),
		"sh", "-c", `echo $$ > "$HOME/pid"; ` + first + ` exec "$@"`, "sh",
	}})
	return e, smallDisk{t, filepath.Join("/proc", strings.TrimSpace(w.Read("~/pid")), "root", w.Path(dataDir))}
}

func (d smallDisk) fill() {
	if err := os.WriteFile(filepath.Join(d.path, "ballast"), make([]byte, 17_000_000), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk gave %v", err)
	}
}

func (d smallDisk) makeRoom() { must(d.t, os.Remove(filepath.Join(d.path, "ballast"))) }

// forbidWrites makes each of a server's writes to a file fail, as on a disk that has turned read-only.
func forbidWrites(t *testing.T, e *stage.Editor) (allow func()) {
	t.Helper()
	var before unix.Rlimit
	must(t, unix.Prlimit(e.PID(), unix.RLIMIT_FSIZE, nil, &before))
	must(t, unix.Prlimit(e.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() { must(t, unix.Prlimit(e.PID(), unix.RLIMIT_FSIZE, &before, nil)) }
}

func TestADiskThatFillsUp(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	e, disk := onSmallDisk(t, w, "")
	outlastBadDisk(t, w, e, "disk is full", func() func() { disk.fill(); return disk.makeRoom })
}

func TestADiskThatStopsTakingWrites(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	e := w.Editor()
	outlastBadDisk(t, w, e, "can be written to", func() func() { return forbidWrites(t, e) })

	const settings = `{"rules": {"deny": ["WebFetch"]}}`
	w.Write(files{rehearsal.SettingsFile: settings})
	defer forbidWrites(t, e)()
	refused(t, e, protocol.MethodRulesAdd, protocol.RuleParams{Rule: "Bash(ls)", Verdict: "allow", Scope: protocol.ScopeGlobal}, "settings.json")
	assert.Equal(t, "the settings", w.Read(rehearsal.SettingsFile), settings)
}

// outlastBadDisk spoils the disk before a prompt, before a call that needs no approval, and before an answer.
func outlastBadDisk(t *testing.T, w *stage.World, e *stage.Editor, cause string, spoil func() (mend func())) {
	id := e.NewSession("").ID
	goesOn(t, e, id, "Hello.")
	// A turn that was cut is closed with no help from the user.
	awaitEnd := func(turn int) {
		t.Helper()
		end := e.Await(id, protocol.EventTurnEnd, func(event protocol.Event) bool { return event.Turn == turn })
		assert.Contains(t, end.Result.Error, cause)
		wantWhole(t, history(e, id), e.Events(id))
	}

	mend := spoil()
	refused(t, e, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: id, Text: "[unsent]"}, "chaperone.db", cause)
	refused(t, e, protocol.MethodSessionSetMode, protocol.ModeParams{SessionID: id, Mode: protocol.ModeFull}, cause)
	refused(t, e, protocol.MethodSessionNew, nil, cause)
	assert.Equal(t, "the mode", history(e, id).Session.Mode, protocol.ModeStandard)
	mend()

	held := write(w, "unlogged.md", "text")
	held.Hold = true
	end := e.Begin(id, w.Model.On("[write]", held))
	w.AwaitHold("[write]")
	mend = spoil()
	w.Model.Release("[write]")
	assert.Contains(t, end().Error, cause)
	assert.Equal(t, "the state", history(e, id).Session.State, protocol.StateIdle)
	mend()
	awaitEnd(2)

	end = e.Begin(id, w.Model.On("[ask]", mark("unlogged")))
	approval := e.NextApproval(id)
	mend = spoil()
	refused(t, e, protocol.MethodApprovalAnswer, protocol.AnswerParams{ApprovalID: approval.ID, Choice: protocol.ChoiceOnce}, cause)
	assert.Contains(t, end().Error, cause)
	mend()

	end = e.Begin(id, w.Model.On("[again]", mark("logged")))
	e.Answer(e.NextApproval(id).ID, protocol.ChoiceOnce)
	assert.Equal(t, "the turn afterwards", end().StopReason, protocol.StopDone)
	awaitEnd(3)
	assert.Equal(t, "what happened", []any{ran(w), w.Exists("unlogged.md"), w.Model.Saw("[unsent]")}, []any{[]string{"logged"}, false, false})
}

func TestADiskThatIsFullFromTheStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	e, disk := onSmallDisk(t, w, `cat /dev/zero > "$XDG_DATA_HOME/chaperone/ballast";`)
	awaitMessage(t, e, "has room")
	refused(t, e, protocol.MethodSessionNew, nil, "chaperone.db", "has room")
	disk.makeRoom()
	goesOn(t, e, e.NewSession("").ID, "Hello.")
	aside, _ := filepath.Glob(filepath.Join(disk.path, "*.damaged-*"))
	assert.Equal(t, "databases set aside", aside, nil)
}

func TestADiskThatIsReadOnlyFromTheStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := storeAChat(t, w)
	before := w.Read(database)
	// The data folder is a link, first to a read-only view of the disk and then to the disk itself.
	disk, view := w.Path("~/disk"), w.Path("~/view")
	must(t, errors.Join(os.Rename(w.Path(dataDir), disk), os.Mkdir(view, 0o700), os.Symlink(view, w.Path(dataDir))))
	e := w.EditorWith(rehearsal.EditorOptions{Wrapper: []string{"bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--ro-bind", disk, view}})

	awaitMessage(t, e, "can be written to")
	refused(t, e, protocol.MethodSessionPrompt, protocol.PromptParams{SessionID: id, Text: "[unsent]"}, "chaperone.db", "can be written to")
	assert.Equal(t, "the database is as it was", w.Read("~/disk/chaperone.db") == before, true)

	must(t, errors.Join(os.Remove(w.Path(dataDir)), os.Symlink(disk, w.Path(dataDir))))
	goesOn(t, e, id, "Hello again.")
	wantWhole(t, history(e, id), e.Events(id))
}

// storeAChat leaves a database with one chat, and no server.
func storeAChat(t *testing.T, w *stage.World) (id string) {
	t.Helper()
	e := w.Editor()
	id = e.NewSession("").ID
	goesOn(t, e, id, "Remember the word marzipan.")
	must(t, e.Close())
	return id
}

func setAside(w *stage.World) []string {
	found, _ := filepath.Glob(w.Path(database + ".damaged-*[0-9]"))
	return found
}

// damage overwrites, in place, the pages that follow the schema.
func damage(t *testing.T, w *stage.World) {
	t.Helper()
	file, err := os.OpenFile(w.Path(database), os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt(bytes.Repeat([]byte{0xff}, len(w.Read(database))-4096), 4096)
	must(t, errors.Join(err, file.Close()))
}

func TestADatabaseThatIsDamagedAtTheStartIsSetAside(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	storeAChat(t, w)
	damage(t, w)
	broken := w.Read(database)

	e := w.Editor()
	awaitMessage(t, e, "was damaged")
	goesOn(t, e, e.NewSession("").ID, "Hello.")
	aside := setAside(w)
	if len(aside) != 1 || w.Read(aside[0]) != broken {
		t.Errorf("the damaged file was not kept as it was: %q", aside)
	}
}

func TestADatabaseThatIsDamagedInUse(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := storeAChat(t, w)
	e, unaware := w.Editor(), w.Editor()
	sessions(unaware)
	held := write(w, "unlogged.md", "text")
	held.Hold = true
	end := e.Begin(id, w.Model.On("[write]", held))
	w.AwaitHold("[write]")
	damage(t, w)
	// SQLite drops what it has cached when another process commits.
	unaware.Do(protocol.MethodSessionNew, protocol.NewSessionParams{Engine: "cursor"}, nil)
	w.Model.Release("[write]")
	assert.Contains(t, end().Error, "damaged", "restart")
	refused(t, e, protocol.MethodSessionNew, nil, "damaged", "restart")
	assert.Equal(t, "the call ran", w.Exists("unlogged.md"), false)

	next := w.Editor()
	awaitMessage(t, next, "was damaged")
	fresh := next.NewSession("").ID
	goesOn(t, next, fresh, "Hello.")
	// The servers that still hold the old file neither put chats into it nor harm the new one as they leave.
	refused(t, unaware, protocol.MethodSessionNew, nil, "restart")
	must(t, errors.Join(e.Close(), unaware.Close()))
	next.Kill()
	wantWhole(t, history(w.Editor(), fresh), next.Events(fresh))
	assert.Equal(t, "databases set aside", len(setAside(w)), 1)
}
