package runs

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/assert"
)

func TestAFailedPreflightSpendsNothing(t *testing.T) {
	t.Parallel()
	feature := []string{"--profile", "feature-branch"}
	for _, c := range []struct {
		name    string
		files   files
		prepare func(world)
		args    []string
		// want is the whole line, with ~ for the home folder and … for what another program said.
		want string
	}{{
		name: "broken settings", files: files{rehearsal.SettingsFile: "{\n\"rules\": {"}, args: feature,
		want: "settings: ~/.config/chaperone/settings.json:2: …",
	}, {
		name: "no CLI", files: files{rehearsal.SettingsFile: `{"engines": {"claude": {"path": "~/gone/claude"}}}`},
		want: "cli: …~/gone/claude…",
	}, {
		name: "no login", prepare: func(w world) { w.Setenv("ANTHROPIC_API_KEY", "") },
		want: "login: …claude auth login…",
	}, {
		name: "a gap", files: files{".chaperone.json": `{"private": ["Journal/"]}`}, args: []string{"--engine", "gemini"},
		want: "engine: Gemini CLI lists … To run all the same, add --accept-gap private",
	}, {
		name: "no cost", args: []string{"--engine", "codex", "--max-cost", "1"},
		want: "limits: Codex does not say what it costs, so --max-cost cannot hold; use --max-calls and --timeout",
	}, {
		name: "our deny rule", files: files{rehearsal.SettingsFile: "{\"rules\": {\n\"deny\": [\"Bash(git push *)\"]}}"}, args: feature,
		want: "rules: Bash(git push origin feature/*) is granted, but the deny rule Bash(git push *) in ~/.config/chaperone/settings.json:2 stops git push origin feature/example",
	}, {
		name: "the vault's ask rule", files: files{".chaperone.json": `{"rules": {"ask": ["Edit(Inbox/**)"]}}`}, args: []string{"--allow", "Edit(Inbox/*.md)"},
		want: "rules: Edit(Inbox/*.md) is granted, but the ask rule Edit(Inbox/**) in ~/Notes/.chaperone.json:1 stops it",
	}, {
		name: "Claude Code's user layer", files: files{"~/.claude/settings.json": `{"permissions": {"ask": ["Bash(gh *)"]}}`}, args: feature,
		want: "rules: Bash(gh pr create *) is granted, but the ask rule Bash(gh *) in ~/.claude/settings.json:1 stops gh pr create",
	}, {
		name: "Claude Code's local layer", files: files{".claude/settings.local.json": `{"permissions": {"deny": ["mcp__desk"]}}`}, args: []string{"--allow", "mcp__desk__lookup"},
		want: "rules: mcp__desk__lookup is granted, but the deny rule mcp__desk in ~/Notes/.claude/settings.local.json:1 stops it",
	}, {
		name: "no author", files: files{"~/.gitconfig": ""}, args: feature,
		want: "git-identity: git does not know who commits; set user.name and user.email with git config",
	}, {
		name: "no author for a wide rule", files: files{"~/.gitconfig": ""}, args: []string{"--allow", "Bash(git *)"},
		want: "git-identity: git does not know who commits; set user.name and user.email with git config",
	}, {
		name: "no gh login", args: feature, prepare: func(w world) {
			host := httptest.NewServer(http.NotFoundHandler())
			w.t.Cleanup(host.Close)
			w.Git("remote", "set-url", "origin", host.URL+"/sam/notes.git")
		},
		want: "gh-login: gh cannot use 127.0.0.1; run gh auth login --hostname 127.0.0.1 (…)",
	}, {
		name: "no remote", args: []string{"--allow", "Bash(git push *)"}, prepare: func(w world) { w.Git("remote", "remove", "origin") },
		want: "push-access: ~/Notes has no git remote to push to",
	}, {
		name: "a remote that is gone", args: feature, prepare: func(w world) { os.RemoveAll(w.Path("~/origin.git")) },
		want: "push-access: a dry run of git push to origin failed: …~/origin.git…",
	}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, nil)
			w.repository("main")
			w.Write(c.files)
			if c.prepare != nil {
				c.prepare(w)
			}
			end := w.chaperone(4, append([]string{"run", "File the inbox"}, c.args...)...)
			line := end.stderr[max(0, strings.Index(end.stderr, "preflight failed: ")):]
			if got := strings.ReplaceAll(line, w.Home, "~"); !matches(got, "preflight failed: "+c.want+"\n") || end.stdout != "" {
				t.Errorf("got  %s%swant %s", end.stdout, end.stderr, c.want)
			}
			assert.Equal(t, "requests to the model", len(w.Model.Requests()), 0)
			run := w.inbox().Runs[0]
			assert.Equal(t, "the record", []any{run.Outcome, run.Cause, run.ExitCode, run.Detail + "\n"}, []any{"escalated", "environment", 4, line})
		})
	}
}

// matches reports whether text is the pattern, in which … stands for any text.
func matches(text, pattern string) bool {
	pieces := strings.Split(pattern, "…")
	if len(pieces) == 1 {
		return text == pattern
	}
	rest, ok := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if ok {
			_, rest, ok = strings.Cut(rest, piece)
		}
	}
	return ok && strings.HasSuffix(rest, pieces[len(pieces)-1])
}

func TestAPreflightThatPassesLeavesNoTrace(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	w.repository("main")
	assert.Equal(t, "the output", w.chaperone(0, "run", "--preflight", "--profile", "feature-branch", "File the inbox"), ending{stderr: "preflight passed\n"})
	assert.Equal(t, "the origin's branches", w.Git("ls-remote", "--heads", "origin", "feature/*"), "")

	// What is not granted is not asked for, and a grant that the mode rules out is pointed out.
	w.Write(files{"~/.gitconfig": ""})
	assert.Contains(t, w.chaperone(0, "run", "--preflight", "--mode", "read-only", "--allow", "Bash(git add *)").stderr, "Bash(git add *) has no effect", "preflight passed\n")
	assert.Equal(t, "requests to the model", len(w.Model.Requests()), 0)
	assert.Equal(t, "runs", len(w.inbox().Runs), 0)
}
