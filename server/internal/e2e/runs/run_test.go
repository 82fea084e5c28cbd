package runs

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
)

func TestARunThatGoesWellPrintsOnlyItsReply(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"a.md": "apples\n"})
	w.Model.On("[go]", w.read("a.md"), say("Filed.\n\x1b[2JAll done."))
	cmd := w.command("run", "-")
	cmd.Stdin = strings.NewReader("[go]")
	assert.Equal(t, "the output", w.start(cmd)(0), ending{stdout: "Filed.\n\\x1b[2JAll done.\n"})
	assert.Equal(t, "processes left", w.Processes(), nil)
}

func TestTheReportAndTheProgress(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"old.md": "old\n", "kept.md": "kept\n"})
	w.Model.On("[go]", w.write("new.md", "new\n"), bash("mv old.md moved.md"), bash("rm kept.md"), bash("curl -u sam:hunter2X localhost"), say("Mostly done."))
	end := w.chaperone(3, "run", "--json", "--progress", "--allow", "Bash(mv *)", "--allow", "Edit", "--deny", "Bash(curl *)", "[go]")
	report := parse[protocol.Run](t, end.stdout)

	assert.Equal(t, "the end", []any{report.Outcome, report.ExitCode, report.Text, report.ToolCalls, report.Resumable}, []any{"denied", 3, "Mostly done.", 4, true})
	assert.Equal(t, "the changes", each(report.Changes, func(c protocol.Change) string { return c.Kind + " " + c.Path }),
		[]string{"created moved.md", "created new.md", "deleted old.md"})
	assert.Equal(t, "the denials", each(report.Denials, func(d protocol.Denial) string { return d.Summary }), []string{"rm kept.md", "curl -u sam:hunter2X localhost"})
	assert.Equal(t, "the proposals", summaries(report.Proposals), []string{"rm kept.md"})
	if report.CostUSD <= 0 || !report.Ended.After(report.Started) {
		t.Errorf("the report has no cost or no times: %+v", report)
	}
	assert.Equal(t, "the run in the inbox", w.inbox().Runs, []protocol.Run{report})
	assert.Contains(t, end.stderr, "running  Bash mv old.md moved.md\n", "denied   Bash rm kept.md\n", "created  new.md\n", "4 tool calls, $",
		"denied: Bash rm kept.md: ", "1 proposal waits for you: chaperone inbox --vault "+w.Vault+"\n")
	lacks(t, end.stderr, "hunter2X")
}

func TestWrongUsageStartsNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for cause, args := range map[string][]string{
		"give one prompt":         {"run"},
		"in quotes":               {"run", "file", "the", "inbox"},
		"unknown flag":            {"run", "--alow", "Bash", "hi"},
		"read-only":               {"run", "--mode", "readonly", "hi"},
		"claude, codex":           {"run", "--engine", "clod", "hi"},
		"--allow":                 {"run", "--allow", "Bash(git add", "hi"},
		"--deny":                  {"run", "--deny", "Bash(rm", "hi"},
		"one of feature-branch":   {"run", "--profile", "nightly", "hi"},
		"negative":                {"run", "--max-cost", "-1", "hi"},
		"--timeout":               {"run", "--timeout", "soon", "hi"},
		"--vault needs a folder":  {"run", "--vault", "", "hi"},
		"allow, ask or deny":      {"log", "--verdict", "denied"},
		"24h":                     {"log", "--since", "yesterday"},
		"chaperone inbox approve": {"inbox", "approve"},
	} {
		assert.Contains(t, w.chaperone(2, args...).stderr, cause)
	}
	// Cron starts a job in the home folder, which must not become the vault unasked.
	cmd := w.command("run", "hi")
	cmd.Dir = w.Home
	assert.Contains(t, w.start(cmd)(2).stderr, "home folder", "--vault")
	assert.Equal(t, "requests to the model", len(w.Model.Requests()), 0)
	assert.Equal(t, "runs", len(w.inbox().Runs), 0)
}

func TestCompletionOffersTheFixedChoices(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"profiles": {"nightly": {}}}`})
	for flag, want := range map[string]string{
		"run --mode": "chat-only\nread-only\nstandard\nfull\n", "run --engine": "claude\ncodex\ncursor\ngemini\n",
		"run --profile": "feature-branch\nnightly\n", "log --verdict": "allow\nask\ndeny\n",
	} {
		got, _, _ := strings.Cut(w.chaperone(0, append(strings.Fields("__complete "+flag), "")...).stdout, ":")
		assert.Equal(t, flag, got, want)
	}
}

func TestErrorsExitOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	assert.Contains(t, w.chaperone(1, "run", "--vault", w.Path("nowhere"), "hi").stderr, "nowhere")

	report := w.run(1, w.Model.On("[refused]", step{Status: 400}))
	assert.Equal(t, "the outcome", report.Outcome, protocol.RunError)
	assert.Contains(t, report.Detail, "400")

	cmd := w.command("run", "--json", w.Model.On("[stopped]", step{Hold: true}))
	wait := w.start(cmd)
	w.AwaitHold("[stopped]")
	assert.Equal(t, "the outcome meanwhile", w.inbox().Runs[0].Outcome, protocol.RunRunning)
	assert.Equal(t, "the signal's error", cmd.Process.Signal(os.Interrupt), nil)
	assert.Equal(t, "the detail", parse[protocol.Run](t, wait(1).stdout).Detail, "The run was stopped.")
	assert.Equal(t, "processes left", w.Processes(), nil)
}

func TestAKilledRunIsNotShownAsRunning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	cmd := w.command("run", w.Model.On("[go]", step{Hold: true}))
	wait := w.start(cmd)
	w.AwaitHold("[go]")
	assert.Equal(t, "the kill's error", cmd.Process.Kill(), nil)
	wait(-1)
	run := w.inbox().Runs[0]
	assert.Equal(t, "the end", []any{run.Outcome, run.ExitCode}, []any{"error", 1})
}

// settingsFiles returns the text of every settings file in the world, of Chaperone and of Claude Code.
func (w world) settingsFiles() files {
	found := files{}
	_ = filepath.WalkDir(w.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (strings.Contains(entry.Name(), "settings") || strings.Contains(path, ".config/chaperone") || entry.Name() == ".chaperone.json") {
			found[path] = w.Read(path)
		}
		return nil
	})
	return found
}

func TestAnAllowlistHoldsForItsRunOnly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"~/.claude/settings.json": "{}\n", "job.sh": "#!/bin/sh\necho ran >> runs.txt\n", "a.md": "apples\n"})
	before := w.settingsFiles()
	for _, marker := range []string{"[first]", "[second]"} {
		w.Model.On(marker, bash("./job.sh"), bash("cat a.md"))
	}
	w.run(3, "--allow", "Bash(./job.sh)", "--deny", "Bash(cat *)", "[first]")
	w.wantRan("[first]", "yn")
	if !w.Model.Saw("Bash(./job.sh)") {
		t.Error("the agent was not told what the run allows")
	}
	w.run(3, "[second]")
	w.wantRan("[second]", "ny")
	assert.Equal(t, "the script's runs", w.Read("runs.txt"), "ran\n")
	assert.Equal(t, "the settings files", w.settingsFiles(), before)
}

func TestAScriptCanAskAboutEachStep(t *testing.T) {
	t.Parallel()
	const script = `#!/bin/sh
cd Inbox
for step in 'git add a.md' 'git add -f a.md' 'git add --patch' 'git add -n a.md' 'git commit -m x' 'git add -u'; do
	chaperone check "$step" | head -1 | cut -d: -f1
done
cat ../Journal/day.md || true
`
	for name, private := range map[string]string{"plain": "", "with private notes": `"Journal/"`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, files{
				"steps.sh": script, "Inbox/a.md": "a\n", "Journal/day.md": "canary\n",
				".chaperone.json":                 `{"private": [` + private + `], "rules": {"ask": ["Bash(git add --patch*)"]}}`,
				"~/.claude/settings.json":         `{"permissions": {"deny": ["Bash(git add -f *)"]}}`,
				"~/moved/chaperone/settings.json": `{"defaultMode": "read-only", "environment": {"allowList": true}, "rules": {"deny": ["Bash(git add -u)"]}}`,
			})
			w.Setenv("XDG_CONFIG_HOME", w.Path("~/moved"))
			w.Model.On("[go]", bash("./steps.sh"))
			w.run(0, "--mode", "standard", "--allow", "Bash(./steps.sh)", "--allow", "Bash(git add *)", "--deny", "Bash(git add -n *)", "[go]")
			assert.Contains(t, w.told("[go]", 0), "allow\ndeny\nask\ndeny\nask\ndeny\n")
			assert.Equal(t, "the script read the note", w.Model.Saw("canary"), private == "")
		})
	}
}

func TestAProfileInTheSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{rehearsal.SettingsFile: `{"profiles": {"nightly": {
		"allow": ["Bash(git add *)", "Bash(git commit *)"], "ask": ["Bash(git commit --amend *)"], "deny": ["Edit(Archive/**)"]}}}`})
	w.repository("main")
	w.Model.On("[go]", w.write("a.md", "a\n"), w.write("Archive/b.md", "b\n"), bash("git add -A && git commit -m Nightly"), bash("git commit --amend -m Other"))
	report := w.run(3, "--profile", "nightly", "[go]")
	w.wantRan("[go]", "ynyn")
	assert.Equal(t, "the proposals", summaries(report.Proposals), []string{"git commit --amend -m Other"})
	assert.Equal(t, "the commits", w.Git("log", "--format=%an: %s"), "Sam: Nightly\nTest: Start\n")
}

func TestFeatureBranchCommitsAndPushes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.repository("trunk")
	w.Model.On("[go]", bash("git switch -c feature/inbox"), w.write("a.md", "a\n"), bash("git add a.md"), bash("git commit -s -m 'File the inbox'"),
		bash("git push -u origin feature/inbox"), bash("git push origin HEAD:trunk"), bash("git push origin feature/inbox -f"))
	report := w.run(3, "--profile", "feature-branch", "[go]")
	w.wantRan("[go]", "yyyyynn")
	assert.Equal(t, "the proposals", summaries(report.Proposals), nil)
	origin := func(args ...string) string { return w.Git(append([]string{"-C", w.Path("~/origin.git")}, args...)...) }
	assert.Equal(t, "the origin's branches", origin("branch", "--format=%(refname:short): %(subject)"), "feature/inbox: File the inbox\ntrunk: Start\n")
	assert.Contains(t, origin("log", "-1", "feature/inbox"), "Signed-off-by: Sam <sam@example.com>")
}

func TestWhatFeatureBranchLetsThrough(t *testing.T) {
	t.Parallel()
	verdicts := map[string][]string{
		"allow": {
			"git push origin feature/a", "git push -u origin feature/force-main", "git push --set-upstream origin feature/a-f", "git push origin HEAD:feature/a",
			"git switch feature/a", "git checkout -b feature/a", "git commit -sm 'Merge -f'", "git commit -m x --signoff", "gh pr create --fill --base trunk",
		},
		"deny": {
			"git push -f origin feature/a", "git push -fu origin feature/a", "git push origin feature/a -uf", "git push --force-with-lease origin feature/a",
			"git push origin feature/a --force-if-includes", "git push origin +feature/a", "git push origin feature/a +feature/b", "git -C . push origin feature/a --force",
			"git push origin trunk", "git push origin HEAD:trunk", "git push origin feature/a:trunk", "git push origin feature/a:refs/heads/trunk", "git push origin feature/a trunk",
			"git push origin feature/a:main", "git push origin feature/a:master",
			"gh pr merge 1", "gh pr merge", "gh api -X PUT repos/o/r/pulls/1/merge", "gh api repos/o/r/merges -f base=trunk",
		},
		"ask": {"git push", "git push origin develop", "git commit -m x", "git switch trunk", "gh pr close 1"},
	}
	var calls strings.Builder
	var want []string
	for verdict, commands := range verdicts {
		for _, command := range commands {
			calls.WriteString(assert.JSON(input{"tool": "Bash", "input": input{"command": command}}) + "\n")
			want = append(want, verdict+" "+command)
		}
	}
	w := newWorld(t, files{"calls": calls.String(), "judge.sh": "#!/bin/sh\nchaperone check --json < calls > verdicts\n"})
	w.repository("trunk")
	w.run(0, "--profile", "feature-branch", "--allow", "Bash(./judge.sh)", w.Model.On("[go]", bash("./judge.sh")))
	lines := strings.Split(strings.TrimSpace(w.Read("verdicts")), "\n")
	assert.Equal(t, "the number of verdicts", len(lines), len(want))
	for i, line := range lines {
		if got := parse[struct{ Verdict string }](t, line).Verdict; !strings.HasPrefix(want[i], got+" ") {
			t.Errorf("want %s; got %s", want[i], line)
		}
	}
}

func TestTheEnvironmentAllowList(t *testing.T) {
	t.Parallel()
	w := newWorld(t, files{"show.sh": "#!/bin/sh\nenv > seen.txt\n"})
	kept := []string{"TZ=UTC", "LC_TIME=C", "VIRTUAL_ENV=/venv", "UV_OFFLINE=1", "NO_PROXY=localhost", "JOB_NAME=nightly"}
	w.Env = append(append(w.Env, kept...), "DEPLOY_TOKEN=secret")
	w.Model.On("[go]", bash("./show.sh"))
	w.run(0, "--allow", "Bash(./show.sh)", "[go]")
	assert.Contains(t, w.Read("seen.txt"), "DEPLOY_TOKEN=secret", "OPENAI_API_KEY=")

	w.Write(files{rehearsal.SettingsFile: `{"environment": {"allowList": true, "pass": ["JOB_*"]}}`})
	w.run(0, "--allow", "Bash(./show.sh)", "[go]")
	assert.Contains(t, w.Read("seen.txt"), append(kept, "HOME="+w.Home, `CHAPERONE_RUN_ALLOWLIST={"allow":["Bash(./show.sh)"],"deny":[]}`)...)
	lacks(t, w.Read("seen.txt"), "DEPLOY_TOKEN", "OPENAI_API_KEY")
}

func TestASitesOwnOutwardCommands(t *testing.T) {
	t.Parallel()
	const program = "#!/bin/sh\necho \"$@\" >> \"$HOME/sent\"\n"
	w := newWorld(t, files{"~/bin/acme": program, "a.md": "apples\n",
		rehearsal.SettingsFile: `{"outward": ["acme release"], "noSubstitution": ["acme comment"]}`})
	w.onPath(w.Path("~/bin"))
	w.Model.On("[wide]", bash("acme status"), bash("acme release 1"), bash("acme comment plain"), bash(`acme comment "$(cat a.md)"`), bash("acme comment `cat a.md`"))
	report := w.run(3, "--allow", "Bash(acme *)", "[wide]")
	w.wantRan("[wide]", "ynynn")
	assert.Equal(t, "the proposals", summaries(report.Proposals), []string{"acme release 1"})
	assert.Contains(t, w.told("[wide]", 3), "may not take a command's output")
	w.run(0, "--allow", "Bash(acme release *)", w.Model.On("[named]", bash("acme release 2")))
	assert.Equal(t, "what ran", w.Read("~/sent"), "status\ncomment plain\nrelease 2\n")
}
