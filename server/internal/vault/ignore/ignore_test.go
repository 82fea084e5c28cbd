package ignore

import (
	"slices"
	"strings"
	"testing"

	"chaperone/server/internal/vault/vaulttest"
)

func TestAgreesWithGit(t *testing.T) {
	files := vaulttest.Files{}
	paths := []string{"#a", "a b", "a.md", "b.md", "d/a.md", "d/e/a.md", "d/e/b", "e/d", "x/d/a.md", "{a,b}.md"}
	for _, path := range paths {
		files[path] = ""
	}
	root := vaulttest.New(t, files)
	vaulttest.Shell(t, root, "git init -q")
	for _, text := range []string{
		"a.md", "/a.md", "d", "d/", "/d/", "d/a.md", "d/*", "d/**", "**/e", "d/**/a.md", "*/a.md", "d**", "**/", "[!a].md", "?.md", "{a,b}.*",
		"#a", `\#a`, "a b  ", `a\ b`, "\ufeffb.md\r\n", "*.md\n!a.md", "!a.md\n*.md", "d/\n!d/a.md", "d/*\n!d/a.md", "*\n!*/\n!a.md", "d/**\n!d/e/\n!b",
	} {
		vaulttest.Write(t, root, vaulttest.Files{".git/info/exclude": text})
		want := strings.FieldsFunc(vaulttest.Shell(t, root, "git ls-files -o --exclude-standard"), func(r rune) bool { return r == '\n' })
		var list List
		list.AddFile(text)
		got := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return list.Covers(path, false) != "" })
		if !slices.Equal(got, want) {
			t.Errorf("%q leaves %q, and in git %q", text, got, want)
		}
	}
}
