package privacy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
	"chaperone/server/internal/rehearsal/stage"
)

func TestGitUnderTheMaskLeavesPrivateNotesAsTheyAre(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{
		"Journal/NAME-a.md": "TEXT-a", "NAME-b.md": markPrivate + "TEXT-b", "open.md": "one", vaultFile: `{"private": ["Journal/"]}`,
		"save.sh": "#!/bin/sh\ngit add -A && git commit -m Save && git status\n",
	})
	commitAll(w)
	w.Write(files{"open.md": "two", "NAME-b.md": markPrivate + "TEXT-b, changed", "Journal/NAME-c.md": "TEXT-c"})
	c := start(t, w, protocol.ModeFull)

	c.play("[script]", rehearsal.Bash("./save.sh")).outcomes(t, "+")
	assert.Equal(t, "the script's commit", w.Git("show", "--format=", "--name-status"), "M\topen.md\n")
	w.Write(files{"open.md": "three"})
	c.play("[plain]", shell("git add -A", "git commit -m Again")...).outcomes(t, "++")
	assert.Equal(t, "the agent's commit", w.Git("show", "--format=%s", "--name-status"), "Again\n\nM\topen.md\n")
	assert.Equal(t, "what is left to the user", w.Git("status", "--short"), " M NAME-b.md\n?? Journal/NAME-c.md\n")
	c.neverSent("NAME-", "TEXT-")
	assert.Contains(t, c.notice(""), "hidden from the scripts", "can still see the names")
}

func TestAUsersOwnSandboxStaysOn(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{
		"Journal/NAME-a.md": "TEXT-a", "b.md": markPrivate + "TEXT-b", "open.md": "OPEN", vaultFile: `{"private": ["Journal/"]}`,
		"~/.claude/settings.json": `{"sandbox": {"enabled": true}}`, "~/outside/keep": "",
		"try.sh": "#!/bin/sh\ncat Journal/* b.md open.md\ntouch inside ../outside/made\ntrue\n",
	})
	// Without socat, Claude Code runs commands with no sandbox.
	socat, err := exec.LookPath("socat")
	must(t, err)
	w.Setenv("PATH", searchPath(w)+string(os.PathListSeparator)+filepath.Dir(socat))
	c := start(t, w, protocol.ModeFull)
	played := c.play("[go]", rehearsal.Bash("./try.sh"))
	assert.Contains(t, played.results[0].Text, "OPEN")
	assert.Equal(t, "written in the vault, and outside it", []bool{w.Exists("inside"), w.Exists("~/outside/made")}, []bool{true, false})

	// The sandbox cannot hold a mask, so the whole agent runs under one, and is started anew when that changes.
	c.markPrivate("open.md")
	w.Write(files{"open.md": "TEXT-c", "try.sh": "#!/bin/sh\ncat open.md\necho RAN\n"})
	assert.Contains(t, c.play("[again]", rehearsal.Bash("./try.sh")).results[0].Text, "RAN")
	c.neverSent("NAME-", "TEXT-")
}

func TestWithoutMaskingTheSessionSaysWhatIsOpen(t *testing.T) {
	t.Parallel()
	w := stage.NewWorld(t, files{"a.md": markPrivate + "SECRET", "dump.py": dumpScript})
	removeBubblewrap(t, w)
	c := start(t, w, protocol.ModeReadOnly)
	c.prompt("Hello")
	assert.Equal(t, "notices where no script can run", c.notices(""), nil)

	c.setMode(protocol.ModeStandard)
	c.prompt("Hello")
	assert.Contains(t, c.notice(""), "cannot be hidden from scripts", "bubblewrap is not installed")
	assert.Contains(t, c.play("[go]", rehearsal.Bash("python3 dump.py")).results[0].Text, "SECRET")
	assert.Equal(t, "questions", c.asked, 1)
	c.notice("")
}

func TestTooManyNotesToMaskAreToldOfOnce(t *testing.T) {
	t.Parallel()
	vault := files{"dump.py": dumpScript, "Journal/a.md": "IN-FOLDER", vaultFile: `{"private": ["Journal/"]}`}
	for i := range 205 {
		vault[fmt.Sprintf("n%03d.md", i)] = fmt.Sprintf("%sSECRET-%03d", markPrivate, i)
	}
	c := start(t, stage.NewWorld(t, vault), protocol.ModeFull)
	output := c.play("[go]", rehearsal.Bash("python3 dump.py")).results[0].Text
	assert.Contains(t, c.notice(""), "Only 200 of 206", "n199.md")
	assert.Equal(t, "notes that the script read", strings.Count(output, "SECRET"), 6)
	c.neverSent("IN-FOLDER", "SECRET-198")

	c.Write(files{"n300.md": markPrivate})
	c.prompt("Go on")
	c.notice("")
}
