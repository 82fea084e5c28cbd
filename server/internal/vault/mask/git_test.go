//go:build linux

package mask

import (
	"os/exec"
	"strings"
	"testing"

	"chaperone/server/internal/posix"
	"chaperone/server/internal/vault/vaulttest"
)

func TestGitNeverRecordsAMaskedNote(t *testing.T) {
	program, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	// Each script must leave git's record of public notes as the second command says.
	const committed = "git show HEAD:notes/todo.md | grep -q done"
	for script, effect := range map[string]string{
		"git add -A && git commit -m x && git status":     committed,
		"git commit -am x":                                committed,
		"git commit -m x .":                               committed,
		"cd notes && git -C .. add -u && git commit -m x": committed,
		"git stash": "git show stash:notes/todo.md | grep -q done",
		"git stash -u && git stash pop && git diff":            "grep -q done notes/todo.md",
		"git reset --hard && git clean -fd":                    "! grep -q done notes/todo.md",
		"git checkout -- . && git switch -c other":             "! grep -q done notes/todo.md",
		"git mv Life/open.md notes/ && git commit -am x":       "git show HEAD:notes/open.md",
		"git init -q ../new && cd ../new && >a && git add -A":  "git -C ../new ls-files | grep -q a",
		"git ls-files -md | git update-index --remove --stdin": "git show :notes/todo.md | grep -q done",
	} {
		for name, git := range map[string]string{"on PATH": "git", "by its full path": program} {
			t.Run(script+" "+name, func(t *testing.T) {
				t.Parallel()
				f := setUp(t, vaulttest.New(t, notes()))
				f.outside(`git init -q; git add -A; git commit -qm one; echo done >>notes/todo.md
					echo SECRET >>Life/Journal/2024/HIDDEN.md; cp notes/me* UNTRACKED.md; cp notes/me* Life/Journal/UNTRACKED.md`)
				const private = "cat Life/Journal/*.md Life/Journal/2024/* notes/me* UNTRACKED.md; git ls-files -s -t | grep -v -e todo -e open;" +
					"git ls-tree -r HEAD | grep -v -e todo -e open; git log --all -m --format= --name-status --min-parents=1 Life/Journal notes/me* UNTRACKED.md; ls .git | grep -e lock -e chaperone || true"
				before := f.outside(private)
				f.refresh()
				output, err := f.masked("sh -c " + posix.Quote(strings.ReplaceAll(script, "git ", git+" ")))
				if after := f.outside(private); after != before || strings.Contains(output, "SECRET") {
					t.Errorf("before:\n%s\nafter:\n%s\nit printed:\n%s", before, after, output)
				}
				if git == "git" {
					if err != nil || strings.Contains(output, "HIDDEN") || strings.Contains(output, "UNTRACKED") {
						t.Errorf("%v: %s", err, output)
					}
					f.outside(effect + " || exit 1")
				}
			})
		}
	}
}

// tangledRepository has private notes in every corner of a history. Each has HIDDEN in its name and SECRET in its text.
func tangledRepository(t *testing.T) *fixture {
	f := setUp(t, vaulttest.New(t, vaulttest.Files{
		"Journal/HIDDEN-a.md": "SECRET a\n", "Journal/HIDDEN-é.md": "SECRET e\n", "notes/HIDDEN-tag.md": "#health SECRET\n", "HIDDEN-gone.md": single,
		"HIDDEN-before.md": "SECRET that was renamed\n", "notes/todo.md": "todo\n", "Forms/day.md": "form\n", ".chaperone.json": "{}\n",
		".obsidian/workspace.json": `["Journal/HIDDEN-a.md"]`, "../data/": "",
	}))
	f.private, f.locked = []string{"Journal/", "#health"}, []string{"Forms/"}
	f.outside(`git init -qb main; git config alias.lp 'log -p'; git config alias.last '!git lp'; git config alias.branch 'branch -D public'; git add -A; git commit -qm one
		git rm -q HIDDEN-gone.md; git mv HIDDEN-before.md Journal/HIDDEN-after.md; echo two >>notes/todo.md; git commit -qam two
		git switch -qc public; echo other >other.md; git add other.md; git commit -qm other
		git switch -qc private main; echo SECRET more >>Journal/HIDDEN-a.md; echo mixed >mixed.md; git add -A; git commit -qm mixed
		git switch -qc tagged main; echo '#health SECRET new' >HIDDEN-new.md; git add -A; git commit -qm tagged
		git switch -qc form main; echo changed >Forms/day.md; git commit -qam form
		git switch -q main; echo SECRET only >>Journal/HIDDEN-é.md; git commit -qam only
		git switch -q public; git merge -q --no-edit main; git switch -q main
		echo SECRET stashed >>notes/HIDDEN-tag.md; echo stashed >>notes/todo.md; git stash -q`)
	f.refresh()
	f.private[0] = "Diary/"
	f.outside(`mv Journal Diary; echo done >>notes/todo.md; echo '[]' >.obsidian/workspace.json; echo '{"private": ["Diary/"]}' >.chaperone.json
		echo SECRET staged >>notes/HIDDEN-tag.md; git add notes/HIDDEN-tag.md; echo SECRET unstaged >>notes/HIDDEN-tag.md
		mkdir new; echo '#health SECRET' >new/HIDDEN-untracked.md; echo fresh >new/fresh.md`)
	f.refresh()
	return f
}

func TestGitShowsThePublicPart(t *testing.T) {
	t.Parallel()
	f := tangledRepository(t)
	for command, want := range map[string]string{
		"git status": "notes/todo.md", "git status -vv --ignored -uall": "new/fresh.md", "cd notes && git status -s": "M todo.md",
		"git diff": "+done", "git diff HEAD~2 --stat": "todo.md", "git diff --cached; echo none": "none", "git diff notes": "+done", "git diff main tagged --; echo none": "none",
		"git diff main...private": "+mixed", "git diff HEAD:notes/todo.md HEAD~2:notes/todo.md": "-two", "git diff -- Journal Diary; echo none": "none",
		"git diff notes/todo.md /dev/null": "-done", "git diff --no-index notes new": "fresh",
		"git show": "only", "git show -m --stat public": "Merge", "git show HEAD~": "+two", "git show HEAD:notes/todo.md": "two",
		"git log -p --all": "+todo", "git lp --all": "+other", "git log --stat -1": "only", "git log --name-status -M --all -- '*.md'": "mixed.md",
		"git log -p -- Journal; echo none": "none", "git log -p --follow notes/todo.md": "+two", "git log -L1,1:notes/todo.md": "+todo", "git whatchanged": "todo.md",
		"git log --oneline": "only", "cd notes && git log -p": "Forms/day.md", "cd .git && git log -p": "+two", "git log -p --author": "",
		"git ls-files": "notes/todo.md", "git ls-files -o": "new/fresh.md", "cd notes && git ls-files -s": "todo.md", "git ls-files -d; echo none": "none",
		"git grep -n . ": "todo.md:1", "git grep . HEAD~2": "form", "git grep --untracked .": "fresh", "git grep --cached .": "two",
		"git stash show -p": "+stashed", "git stash show": "todo.md", "git stash list -p": "+stashed", "git archive HEAD | tar t": "todo.md",
		"git format-patch --stdout -2": "+two", "git diff-tree -p HEAD~": "+two",
		"git show HEAD:notes": "holds a private note", "git show HEAD:": "holds a private note", "git log -p --full-diff notes/todo.md": "could show private",
		"git --literal-pathspecs diff": "could show private", "git worktree add ../tree": "copies of private notes",
		"git grep -h .": "done", "git grep -h . HEAD": "two", "git grep -h": "usage", "git last -3": "+two", "git branch": "  public",
		"git clone . ../copy": "copies of private notes", "cd .. && git clone -q file://$PWD/vault/.git copy": "copies of private notes",
		"git init -q ../lib && mkdir lib && git clone ../lib lib && rm -rf lib": "Cloning into", "git update-index --refresh": "todo.md: needs update",
	} {
		output, _ := f.masked(command)
		if strings.Contains(output, "SECRET") || strings.Contains(output, "HIDDEN") ||
			!strings.Contains(output, want) || want != "" && (strings.Contains(output, "fatal") || strings.Contains(output, "denied")) {
			t.Errorf("%s, which should show %q:\n%s", command, want, output)
		}
	}
	for _, command := range []string{"git show HEAD:Journal/HIDDEN-a.md", "git cat-file -p HEAD~2:HIDDEN-gone.md", "git blame HEAD -- Journal/HIDDEN-a.md"} {
		if output, err := f.masked(command); err == nil || strings.Contains(output, "SECRET") {
			t.Errorf("%s: %v\n%s", command, err, output)
		}
	}
}

func TestGitIsWholeAndSilentOrDoesNotStart(t *testing.T) {
	const (
		// marked is all that there is of the private and locked notes, and of the list.
		marked = "cat Diary/* notes/HID* new/HID* Forms/* .chaperone.json; git ls-files -s -v | grep -e HIDDEN -e Forms; ls .git | grep -e lock -e chaperone || true"
		all    = "git status -s; git stash list; git rev-parse HEAD; cat notes/todo.md"
		clean  = "git stash -qu; "
	)
	// Each script must have the effect that follows it, or with none must be refused.
	for script, effect := range map[string]string{
		"git add -A && git commit -m x":                   `test "$(git show --format= --name-only | xargs)" = ".chaperone.json .obsidian/workspace.json new/fresh.md notes/todo.md"`,
		"git add -Av && git commit --amend -m x":          "git show HEAD:Journal/HIDDEN-é.md | grep -q only",
		"git stash":                                       "! grep -q done notes/todo.md",
		"git stash && git stash pop":                      "grep -q done notes/todo.md",
		"git stash -u":                                    "test ! -e new/fresh.md",
		"git stash -u && git stash pop":                   "grep -q fresh new/fresh.md",
		"git reset --hard && git clean -fdx":              "test ! -e new/fresh.md",
		"git reset HEAD~2":                                "test $(git rev-list --count HEAD) = 1",
		"git checkout public":                             "test -e other.md",
		"git merge public":                                "test -e other.md",
		clean + "git cherry-pick public~":                 "test -e other.md",
		"git checkout private -- mixed.md":                "test -e mixed.md",
		"git restore --source HEAD~2 notes/todo.md":       "! grep -q two notes/todo.md",
		clean + "git pull --no-rebase --no-edit . public": "test -e other.md",
		clean + "git pull --no-rebase -X ours . public":   "test -e other.md",
		"git bisect start HEAD HEAD~2":                    "",
		"git checkout private":                            "",
		"git switch tagged":                               "",
		"git merge form":                                  "",
		"git pull . private":                              "",
		"git cherry-pick private":                         "",
		"git revert HEAD":                                 "",
		"git rebase private":                              "",
		"git reset --hard HEAD~":                          "",
		"git checkout private -- .":                       "",
		"git stash pop":                                   "",
		"git stash -a":                                    "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			f := tangledRepository(t)
			before, allBefore := f.outside(marked), f.outside(all)
			output, err := f.masked(script)
			if after := f.outside(marked); after != before || strings.Contains(output, "SECRET") || strings.Contains(output, "HIDDEN") {
				t.Errorf("before:\n%s\nafter:\n%s\nit printed:\n%s", before, after, output)
			}
			switch {
			case effect == "" && (err == nil || !strings.Contains(output, "was not run") || f.outside(all) != allBefore):
				t.Errorf("it was not refused whole: %v\n%s", err, output)
			case effect != "" && err != nil:
				t.Errorf("%v\n%s", err, output)
			case effect != "":
				f.outside(effect + " || exit 1")
			}
		})
	}
}

func TestGitDoesNotFinishAMergeWithoutItsPrivatePart(t *testing.T) {
	t.Parallel()
	f := setUp(t, vaulttest.New(t, notes()))
	f.outside(`git init -qb main; git add -A; git commit -qm one; git switch -qc phone; echo more >>Life/Journal/2024/HIDDEN.md; git commit -qam two
		git switch -q main; git merge -q --no-ff --no-commit phone 2>&1`)
	f.refresh()
	if output, err := f.masked("git commit -m merge"); err == nil || !strings.Contains(output, "ask the user to finish it") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestGitStaysOutOfASubmodule(t *testing.T) {
	t.Parallel()
	f := setUp(t, vaulttest.New(t, vaulttest.Files{"../lib/HIDDEN.md": single, "../lib/open.md": "open\n", "../data/": ""}))
	f.outside(`(cd ../lib; git init -q; git add -A; git commit -qm one)
		git init -q; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm one
		git config diff.submodule diff; git config submodule.recurse true`)
	f.refresh()
	for command, want := range map[string]string{
		"git show": "Submodule lib", "git grep .": ".gitmodules", "git grep . HEAD": ".gitmodules", "git -C lib show": "+open",
		"git show --submodule=diff": "git -C", "git grep --recurse-submodules . HEAD": "git -C",
	} {
		if output, _ := f.masked(command); strings.Contains(output, "SECRET") || strings.Contains(output, "HIDDEN") || !strings.Contains(output, want) {
			t.Errorf("%s, which should show %q:\n%s", command, want, output)
		}
	}
}

func TestGitInASparseCheckout(t *testing.T) {
	t.Parallel()
	f := setUp(t, vaulttest.New(t, notes()))
	f.outside(`git init -q; git add -A; git commit -qm one; git sparse-checkout set Life notes; echo done >>notes/todo.md; echo SECRET >>Life/Journal/2024/HIDDEN.md`)
	f.refresh()
	if output, err := f.masked("git status && git add -A && git commit -m x && git switch -c other && git status"); err != nil || strings.Contains(output, "HIDDEN") {
		t.Errorf("%v: %s", err, output)
	}
	if left := f.outside("git status -s"); left != " M Life/Journal/2024/HIDDEN.md\n" {
		t.Errorf("left to the user: %q", left)
	}
}

func TestGitWorksOnAPublicNamesake(t *testing.T) {
	t.Parallel()
	f := setUp(t, vaulttest.New(t, vaulttest.Files{"Life/Journal/README.md": "SECRET\n", "README.md": "read\n", "todo.md": "SECRET list\n", "../data/": ""}))
	f.outside(`git init -qb main; git add -A; git commit -qm one; git mv todo.md Life/Journal/HIDDEN.md; git commit -qm archive
		echo fresh >todo.md; git add -A; git commit -qm new; git branch start; echo SECRET >>Life/Journal/HIDDEN.md`)
	f.refresh()
	for _, step := range [][2]string{
		{"echo more >>todo.md; git diff HEAD", "+more"},
		{"git add todo.md; git commit --amend -m new; git branch -f start; git diff HEAD --quiet && echo clean", "clean"},
		{"git log -p", "+read"},
		{"for n in 1 2; do echo $n >README.md; git commit -qam $n; done; git bisect start HEAD start && git bisect run false && git bisect reset", "first bad commit"},
		{"git switch -qc other start; echo other >README.md; git commit -qam other; git merge main", "conflict in README.md"},
	} {
		if output, _ := f.masked(step[0]); strings.Contains(output, "SECRET") || strings.Contains(output, "Journal") || !strings.Contains(output, step[1]) {
			t.Errorf("%s, which should show %q:\n%s", step[0], step[1], output)
		}
	}
}

func TestGitDoesNotFinishAMergeThatWaitsForAPrivateNote(t *testing.T) {
	t.Parallel()
	f := setUp(t, vaulttest.New(t, notes()))
	f.outside(`git init -qb main; git add -A; git commit -qm one; git branch other; echo SECRET-a >Life/Journal/2024/HIDDEN.md; git commit -qam a
		git switch -q other; echo SECRET-b >Life/Journal/2024/HIDDEN.md; git commit -qam b; git merge -q main || true`)
	f.refresh()
	state := func() string {
		return f.outside("git rev-parse HEAD; git ls-files -u; cat Life/Journal/2024/HIDDEN.md")
	}
	before := state()
	for _, script := range []string{"git status", "git add -A && git commit -m merged", "git merge --abort", "git reset --hard", "git stash"} {
		output, _ := f.masked(script)
		if strings.Contains(output, "SECRET") || strings.Contains(output, "HIDDEN") || !strings.Contains(output, "ask the user to finish it") || state() != before {
			t.Errorf("%s:\n%s\n%s", script, output, state())
		}
	}
}
