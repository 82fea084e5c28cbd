package vault

import (
	"testing"

	"chaperone/server/internal/vault/vaulttest"
)

func TestLink(t *testing.T) {
	v := open(t, vaulttest.Files{
		"Plan.md": "", "work/Plan.md": "", "work/deep/Cafe\u0301.md": "", "src/app.go": "", "Trips/": "", "a/Trips.md": "", "../out.md": "",
	})
	w := v.View(nil, nil)
	for link, want := range map[string]string{
		"Plan": "Plan.md", "[[plan#Goals|the plan]]": "Plan.md", "work/Plan": "work/Plan.md", "café": "work/deep/Cafe\u0301.md",
		"deep/Café.md": "work/deep/Cafe\u0301.md", "src/app.go:12": "src/app.go", v.Abs("src/app.go"): "src/app.go",
		"Trips": "a/Trips.md", "src": "src", "eep/Café": "", "../out.md": "", "nothing": "", "": "", "#Heading": "",
	} {
		if path, ok := w.Link(link, ""); ok != (want != "") || ok && v.Name(path) != want {
			t.Errorf("Link(%q) = %q, %v, want %q", link, path, ok, want)
		}
	}
	if path, _ := w.Link("Plan", v.Abs("work/other.md")); v.Name(path) != "work/Plan.md" {
		t.Errorf("from work/, Plan is %s, want its neighbour", path)
	}
}

func TestMentions(t *testing.T) {
	v := open(t, vaulttest.Files{
		"deep/down/Plan.md": "", "Planets.md": "", "my plan.md": "", "plans/a.md": "", "Play again.md": "", "other.md": "",
		"Journal/plan.md": "", "plan b.md": marked, "plan c.md": "-> Journal/plan.md",
		".ignore": "build/\n*.log", "build/plan.md": "", "plan.log": "", ".obsidian/plan.json": "",
	})
	mentions := func(query string, limit int) (found []string) {
		for _, path := range v.View([]string{"Journal/"}, nil).Mentions(query, limit) {
			found = append(found, v.Name(path))
		}
		return found
	}
	wantList(t, "plan", mentions("PLAN", 20), "deep/down/Plan.md", "plans", "Planets.md", "my plan.md", "plans/a.md", "Play again.md")
	wantList(t, "two at most", mentions("plan", 2), "deep/down/Plan.md", "plans")
	wantList(t, "words in any order", mentions("plan deep", 20), "deep/down/Plan.md")
	wantList(t, "a path", mentions("down/pl", 20), "deep/down/Plan.md")
	wantList(t, "a private folder", mentions("journal", 20))
	wantList(t, "nothing typed", mentions("", 2), "deep", "plans")
}
