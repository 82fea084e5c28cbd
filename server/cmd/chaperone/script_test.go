package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"chaperone/server/internal/rehearsal/stage"
)

// TestScripts runs each archive in testdata/script against the built program, with $WORK as the home folder.
func TestScripts(t *testing.T) {
	binary := stage.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("XDG_CONFIG_HOME", filepath.Join(env.WorkDir, ".config"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// "exits N ARGS..." runs chaperone, and requires that exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "exit status 0"
				if err := ts.Exec(binary, args[1:]...); err != nil {
					got = err.Error()
				}
				if got != "exit status "+args[0] {
					ts.Fatalf("got %s, want %s", got, args[0])
				}
			},
		},
	})
}

func TestCheckAnswersEachLineAtOnce(t *testing.T) {
	w := stage.NewWorld(t, nil)
	check := w.Command(stage.Binary(t), "check", "--json")
	in, _ := check.StdinPipe()
	out, _ := check.StdoutPipe()
	if err := check.Start(); err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(out)
	for command, want := range map[string]string{"ls": `"allow"`, strings.Repeat("ls;", 1<<20): `"ask"`, "rm a.md": `"ask"`} {
		fmt.Fprintf(in, `{"tool": "Bash", "input": {"command": %q}}`+"\n", command)
		if answer, err := answers.ReadString('\n'); !strings.HasPrefix(answer, `{"verdict":`+want) {
			t.Errorf("%.20s: got %.200q, %v", command, answer, err)
		}
	}
	// The input is still open.
	if err := check.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := check.Wait(); err == nil {
		t.Error("an interrupted check exited 0")
	}
}
