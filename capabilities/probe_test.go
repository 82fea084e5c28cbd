//go:build unix

package capabilities

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// counted is a CLI that adds a line to $HOME/runs each time it is run.
func counted(version string) string {
	return `#!/bin/sh
echo run >> "$HOME/runs"
case $1 in --version) echo "sample ` + version + ` (build 7)";; *) echo "  -r, --resume <id>  see --allowedTools, --resume";; esac
`
}

func found(t *testing.T, p *Prober, path string) CLI {
	t.Helper()
	cli, err := p.Find(t.Context(), sample(), path)
	if err != nil {
		t.Fatal(err)
	}
	return cli
}

func TestAProgramIsProbedOnceUntilItChanges(t *testing.T) {
	home := t.TempDir()
	path := program(t, home+"/cli", counted("1.2.3"))
	first := prober(t, home+"/cache", "HOME="+home)
	cli := found(t, first, path)
	if info, ok := first.Peek(cli); ok && info.Version != "1.2.3" {
		t.Errorf("Peek made up %+v", info)
	}
	info, err := first.Probe(t.Context(), cli)
	if err != nil || info.Version != "1.2.3" || !slices.Equal(info.Flags, []string{"--allowedTools", "--resume"}) {
		t.Fatalf("probed %+v, %v", info, err)
	}

	second := prober(t, home+"/cache", "HOME="+home)
	if info, ok := second.Peek(cli); !ok || !info.Supports("--resume") || info.Supports("--res") {
		t.Errorf("a new prober knows %+v, %v", info, ok)
	}
	if runs, _ := os.ReadFile(home + "/runs"); string(runs) != "run\nrun\n" {
		t.Errorf("the program ran %q, want once for each flag", runs)
	}

	program(t, path, counted("1.2.4"))
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if info, err := second.Probe(t.Context(), cli); err != nil || info.Version != "1.2.4" {
		t.Errorf("after an update: %+v, %v", info, err)
	}
}

func TestAFailedProbeSaysWhyAndIsTriedAgain(t *testing.T) {
	home := t.TempDir()
	p := prober(t, home+"/cache", "HOME="+home)
	cli := found(t, p, program(t, home+"/cli", "#!/bin/sh\n[ -e \"$HOME/lib\" ] || { echo no lib >&2; exit 1; }\necho 1.0\n"))
	if _, err := p.Probe(t.Context(), cli); err == nil || !strings.Contains(err.Error(), "no lib") {
		t.Fatalf("error %v does not give the cause", err)
	}
	if _, ok := p.Peek(cli); ok {
		t.Error("Peek reports a failed probe as known")
	}
	program(t, home+"/lib", "")
	if info, err := p.Probe(t.Context(), cli); err != nil || info.Version != "1.0" {
		t.Errorf("second probe: %+v, %v", info, err)
	}
}

func TestAHungProgramHoldsUpNeitherPeekNorClose(t *testing.T) {
	p := prober(t, "")
	cli := found(t, p, program(t, t.TempDir()+"/cli", "#!/bin/sh\n/bin/sleep 3600\n"))
	if _, ok := p.Peek(cli); ok {
		t.Error("Peek knows a program that has not answered")
	}
	p.Close()
	if _, err := p.Probe(t.Context(), cli); err == nil {
		t.Error("a closed prober answered")
	}
}
