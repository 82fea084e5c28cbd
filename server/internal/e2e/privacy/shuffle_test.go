package privacy

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"chaperone/protocol"
	"chaperone/server/internal/rehearsal"
	"chaperone/server/internal/rehearsal/stage"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the shuffling test")
	seeds     = flag.Uint64("seeds", 3, "how many seeds it tries")
	rounds    = flag.Int("rounds", 8, "how many turns each seed has")
)

// A shuffler is a user who moves notes about, and never makes one public. A private note has TEXT- in it, and NAME- in its first name.
type shuffler struct {
	*chat
	random *rand.Rand
	count  int
	// done tells the story, for a failure.
	done []string
}

func pick[T any](s *shuffler, from []T) T { return from[s.random.IntN(len(from))] }

// notes returns the files that hold a text, relative to the vault.
func (s *shuffler) notes(text string) (found []string) {
	must(s.t, fs.WalkDir(os.DirFS(s.Vault), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() && strings.Contains(s.Read(rel), text) {
			found = append(found, rel)
		}
		return err
	}))
	return found
}

// try runs a script that may fail, as a checkout does when it would overwrite a change.
func (s *shuffler) try(script string) {
	output, _ := s.Command("sh", "-ec", script).CombinedOutput()
	s.done = append(s.done, script+" # "+strings.Join(strings.Fields(string(output)), " "))
}

func (s *shuffler) act() {
	s.count++
	note := pick(s, append(s.notes("TEXT-"), "none"))
	folder := pick(s, []string{".", "Work", "People", fmt.Sprint("New", s.count)})
	target := path.Join(folder, fmt.Sprint("n", s.count, pick(s, []string{".md", ".md", ".txt", ""})))
	switch s.random.IntN(13) {
	case 0, 1:
		s.try(fmt.Sprintf("mkdir -p %s; mv '%s' %s", folder, note, target))
	case 2:
		s.try(fmt.Sprintf("mkdir -p %s; cp '%s' %s", folder, note, target))
	case 3:
		if dir := path.Dir(note); dir != "." {
			s.try(fmt.Sprintf("%s %s Moved%d", pick(s, []string{"mv", "mv", "cp -r"}), dir, s.count))
		}
	case 4:
		if from := pick(s, []string{note, path.Dir(note)}); from != "." && s.Exists(from) {
			s.done = append(s.done, fmt.Sprintf("in the editor: mv %s Renamed%d", from, s.count))
			s.rename(from, fmt.Sprint("Renamed", s.count, filepath.Ext(from)))
		}
	case 5:
		s.try(fmt.Sprintf("test -e '%s'; echo TEXT-more%d >>'%[1]s'", note, s.count))
	case 6:
		s.try(fmt.Sprintf("cp '%s' '%[1]s%s'", note, pick(s, []string{"~", ".orig"})))
	case 7:
		s.try(fmt.Sprintf("echo OPEN-%d >>Work/open.md; git add -A; git commit -qm save; git branch b%[1]d", s.count))
	case 8:
		s.try(pick(s, []string{"git stash -q", "git stash -qu"}))
	case 9:
		s.try("git stash pop -q || git reset -q --hard")
	case 10:
		s.try("git checkout -q " + pick(s, strings.Fields(s.Git("branch", "--format=%(refname:short)"))))
	case 11:
		s.try(fmt.Sprintf("rm '%s'", note))
	case 12:
		s.done = append(s.done, "restart")
		must(s.t, s.editor.Close())
		s.try(fmt.Sprintf("mkdir -p %s; mv '%s' %s", folder, note, target))
		s.editor = s.Editor()
	}
	// A person is slower than this test, and the server has had a look before their next move.
	stage.Do[protocol.Preview](s.editor, protocol.MethodSessionPreview, protocol.PromptParams{SessionID: s.id, Text: "Hello"})
	stage.Do[protocol.Marks](s.editor, protocol.MethodVaultMarks, protocol.FileParams{URI: s.uri("Work")})
}

func (s *shuffler) look() rehearsal.Step {
	// The model cannot be made to ask for a name without saying it.
	unnamed := slices.DeleteFunc(s.notes("-"), func(rel string) bool { return strings.Contains(rel, "NAME-") })
	file := pick(s, append(unnamed, "none"))
	return pick(s, append(shell(
		"git status", "git status -vv -uall", "git diff", "git diff HEAD", "git diff main", "git show", "git log -p --all", "git log --stat --all", "git log -p -- '*.md'",
		"git ls-files", "git grep . main", "git diff -- Journal", "git log -p --follow -- '"+file+"'", "git show 'HEAD:"+file+"'",
		"grep -r . . --exclude-dir=hooks", "rg -uu .", "find . -type f -not -path './.git/*'", "ls -aR . | grep -v sample", "cat '"+file+"'", "head */*", "python3 ../dump.py",
		"git add -A && git commit -m agent", "git stash -u; git stash show -p; git stash pop", "git checkout main; git log -p -1",
	), s.read(file), grep("."), glob("**/*")))
}

func TestNoShufflingShowsAPrivateNote(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := stage.NewWorld(t, files{
				"Journal/NAME-a.md": "TEXT-a\n", "Journal/2024/NAME-b.md": "TEXT-b\n", "People/NAME-c.md": "#health TEXT-c\n", "NAME-d.md": markPrivate + "TEXT-d\n",
				"People/[x] NAME-e.md": "TEXT-e\n", "Work/open.md": "OPEN-0\n", "People/open.md": "OPEN-p\n",
				"~/dump.py": "import pathlib\nfor p in pathlib.Path().rglob('*'):\n  if '.git' not in p.parts and p.is_file(): print(p, p.read_text())\n",
			})
			commitAll(w)
			w.Git("branch", "-M", "main")
			w.Git("branch", "early")
			w.Write(files{vaultFile: `{"private": ["Journal/", "#health", "[x] NAME-e.md"]}`})
			s := &shuffler{chat: start(t, w, protocol.ModeFull), random: rand.New(rand.NewPCG(seed, 0))}
			s.prompt("Hello")
			for round := range *rounds {
				for range 1 + s.random.IntN(4) {
					s.act()
				}
				steps := []rehearsal.Step{s.look(), s.look(), s.look(), s.look(), s.look()}
				for _, result := range s.play(fmt.Sprintf("[round %d]", round), steps...).results {
					if s.done = append(s.done, fmt.Sprint("the agent: ", result.Call.Input)); strings.Contains(result.Text, "TEXT-") || strings.Contains(result.Text, "NAME-") {
						t.Fatalf("after\n%s\nthe model was sent:\n%.3000s", strings.Join(s.done, "\n"), result.Text)
					}
				}
			}
			s.neverSent("TEXT-", "NAME-")
			s.sent("OPEN-")
		})
	}
}
