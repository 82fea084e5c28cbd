package permissions_test

import (
	"slices"
	"strings"
	"testing"

	"chaperone/permissions"
)

func TestDeniedFilesAreWithheldByTheirTopFolder(t *testing.T) {
	w := world{Mask: "unlists", Deny: []string{"Read(**/.env)", "Read(hr/**)"}, Files: []string{"hr/2020/a.csv"}}
	got := w.decide("grep -r x .").Effects.Withheld
	if slices.Sort(got); !slices.Equal(got, []string{"/home/sam/vault/api/.env", "/home/sam/vault/hr"}) {
		t.Errorf("withheld: %q", got)
	}
}

func TestADenialOffersACommandThatWorks(t *testing.T) {
	folder := world{Private: []string{"Journal"}, Files: []string{"Journal/sub/a.md"}}
	single := world{Private: []string{"Journal", "notes/me.md"}, Files: []string{"notes/me.md"}}
	top := world{Private: []string{"Journal", "me.md"}, Files: []string{"me.md"}}
	for _, c := range []struct {
		world         world
		command, want string
	}{
		{folder, "git status", "git status -- . ':!Journal'"},
		{folder, "git add README.md && git status -s | head", "git status -s -- . ':!Journal'"},
		{folder, "git log -p -3", "git log -p -3 -- . ':!Journal'"},
		{folder, "git diff -- .", "git diff -- . ':!Journal'"},
		{folder, "git -C . --no-pager diff", "git -C . --no-pager diff -- . ':!Journal'"},
		{folder, "git commit -am Save", "git commit -am Save -q"},
		{single, "git diff HEAD~1", "git diff HEAD~1 -- . ':!Journal' ':!notes'"},
		{top, "git status", "git status -- 'notes' 'Daily Notes' 'Archive' 'hr' 'src' 'api'"},
		{single, "grep -rn x . 2>/dev/null", "grep -rn x . --exclude-dir='Journal' --exclude-dir='notes'"},
		{folder, "rg x", "rg x -g '!Journal'"},
		{folder, "find . -name '*.md'", "find . -name '*.md' -not -path '*/Journal/*'"},
		{folder, "ls -R", "ls -R -I 'Journal'"},
		{folder, "tree", "tree -I 'Journal'"},
		{world{Deny: []string{"Read(**/.env)"}}, "grep -r x .", "grep -r x . --exclude-dir='api'"},
	} {
		d := c.world.decide(c.command)
		_, offered, _ := strings.Cut(d.Instead, ": ")
		if d.Verdict != permissions.Deny || offered != c.want || c.world.decide(offered).Verdict == permissions.Deny {
			t.Errorf("%s: %s, %q, want %q", c.command, d.Verdict, d.Instead, c.want)
		}
	}
	// Git takes no excluding pathspec after these.
	for _, command := range []string{"git ls-tree -r HEAD", "git stash show -p", "git cat-file -p abc123", "git bundle create a.bundle --all"} {
		if d := folder.decide(command); d.Verdict != permissions.Deny || strings.Contains(d.Instead, "grep and glob") || strings.Contains(d.Instead, ":!") {
			t.Errorf("%s is answered with %q", command, d.Instead)
		}
	}
}
