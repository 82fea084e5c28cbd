package undo

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"chaperone/permissions"
	"chaperone/server/internal/vault/vaulttest"
)

var seeds = flag.Uint64("seeds", 30, "how many random histories each property is tried on")

// A history is a random run of commands on a few names, so that they often meet.
type history struct {
	*fixture
	*rand.Rand
	// texts counts the pieces of text written so far. The user's are "user1", "user2" and so on.
	texts int
	log   []string
}

func eachHistory(t *testing.T, try func(*history)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{Rand: rand.New(rand.NewPCG(seed, 0)), texts: 4}
			h.fixture = inVault(t, Limits{}, vaulttest.Files{"a.md": "user1\n", "b.md": "user2\n", "d/a.md": "user3\n", "d/e/b.md": "user4\n"})
			defer func() {
				if t.Failed() {
					t.Log("\n" + strings.Join(h.log, "\n"))
				}
			}()
			try(h)
		})
	}
}

func (h *history) pick(choices ...string) string { return choices[h.IntN(len(choices))] }

// existing returns a file or a folder of the vault.
func (h *history) existing(isDir bool) string {
	names := []string{"none"}
	h.must(filepath.WalkDir(h.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != h.root && entry.IsDir() == isDir {
			names = append(names, path[len(h.root)+1:], path[len(h.root)+1:])
		}
		return err
	}))
	return strings.Replace(h.pick(names...), "none", map[bool]string{false: "a.md", true: "d"}[isDir], 1)
}

// command fills in one of the forms: FILE and DIR exist, and NEW and SUB may or may not.
func (h *history) command(author string, forms ...string) string {
	return regexp.MustCompile("[A-Z]{3,}").ReplaceAllStringFunc(h.pick(forms...), func(word string) string {
		switch word {
		case "TEXT":
			h.texts++
			return fmt.Sprint(author, h.texts)
		case "NEW":
			return h.pick("", h.existing(true)+"/") + h.pick("a.md", "b.md", "c.md")
		case "SUB":
			return h.pick("", h.existing(true)+"/") + h.pick("d", "e", "f")
		}
		return h.existing(word == "DIR")
	})
}

func (h *history) agentCommand() string {
	one := func() string {
		return h.command("agent", "echo TEXT >NEW", "echo TEXT >>FILE", "sed -i 1iTEXT FILE", "rm FILE", "rm -r DIR", "mv FILE NEW", "mv FILE DIR",
			"mv DIR SUB", "mkdir -p SUB", "cp FILE NEW", "cp -r DIR SUB")
	}
	command := one()
	for h.IntN(4) == 0 {
		command += " && " + one()
	}
	// cp refuses to copy a folder into itself, but only once it has left a part of it there.
	for _, op := range h.effects(command).Operations {
		if op.Kind == permissions.OpCopy && op.Deep && within(op.From, op.Path) {
			return h.agentCommand()
		}
	}
	return command
}

// userActs writes or renames, and destroys no text. Some editors save in place, and some by replacing the file.
func (h *history) userActs() {
	h.run("user", h.command("user", "echo TEXT >>NEW", "echo TEXT >>FILE", "sed -i 1iTEXT FILE", "mv -n FILE NEW", "mv -n DIR SUB", "mkdir -p SUB"))
}

func (h *history) run(who, command string) {
	h.log = append(h.log, who+": "+command)
	h.sh("{ " + command + "; } 2>/dev/null || true")
}

// userTexts returns those of the user's texts that are in the vault or among the saved files.
func (h *history) userTexts() map[string]bool {
	texts := map[string]bool{}
	for _, text := range regexp.MustCompile(`user\d+`).FindAllString(h.listing()+h.describe(h.data+"/saved"), -1) {
		texts[text] = true
	}
	return texts
}

func (h *history) wantTexts(want map[string]bool) {
	got := h.userTexts()
	for text, wanted := range want {
		if wanted && !got[text] {
			h.Fatalf("%s is lost; the vault holds\n%s", text, h.listing())
		}
	}
}

// undoAtRandom undoes a turn or one of its rows, with or without force.
func (h *history) undoAtRandom(turn int) {
	changes := h.store.Changes(turn)
	if len(changes) == 0 {
		return
	}
	options := Options{Force: h.IntN(2) == 0, Path: h.pick("", changes[h.IntN(len(changes))].Path)}
	texts, listing := h.userTexts(), h.listing()
	results, err := h.store.Undo(turn, options)
	h.must(err)
	h.log = append(h.log, fmt.Sprintf("undo %d %+v: %v", turn, options, results))
	if h.wantTexts(texts); len(results) == 1 && results[0].Outcome == Conflict {
		h.wantListing(listing)
	}
}

func TestNoTextOfTheUsersIsEverLost(t *testing.T) {
	eachHistory(t, func(h *history) {
		const turns = 4
		// Text that the user saves into a file while a command is writing that very file cannot be told from the command's.
		// No undo loses it, but if the same turn goes on to overwrite it, there is no copy.
		written, shared := map[string]bool{}, map[string]bool{}
		noteTexts := func() {
			for text := range h.userTexts() {
				written[text] = !shared[text]
			}
		}
		for turn := 1; turn <= turns; turn++ {
			for range 1 + h.IntN(4) {
				noteTexts()
				command := h.agentCommand()
				end := h.begin(turn, command)
				h.run(fmt.Sprint("turn ", turn), command)
				if h.IntN(3) == 0 {
					h.userActs()
				}
				end()
				latest := fmt.Sprint("user", h.texts)
				for _, change := range h.store.Changes(turn) {
					text, _ := os.ReadFile(change.Path)
					shared[latest] = shared[latest] || !written[latest] && strings.Contains(string(text), latest+"\n")
				}
				if h.IntN(3) == 0 {
					h.userActs()
				}
			}
			for h.IntN(3) > 0 {
				if h.IntN(2) == 0 {
					h.userActs()
				}
				if h.IntN(4) == 0 {
					h.restart()
				}
				h.undoAtRandom(1 + h.IntN(turn))
			}
		}

		// What the agent deleted or overwrote comes back too.
		noteTexts()
		for turn := turns; turn > 0; turn-- {
			if len(h.store.Changes(turn)) > 0 {
				h.log = append(h.log, fmt.Sprint("undo ", turn, ": ", h.undo(turn, Options{Force: true}, "")))
			}
		}
		h.wantTexts(written)
	})
}

func TestUndoingEveryTurnGivesEachEarlierVault(t *testing.T) {
	eachHistory(t, func(h *history) {
		var before []string
		for turn := range 3 {
			before = append(before, h.listing())
			for range 1 + h.IntN(6) {
				command := h.agentCommand()
				end := h.begin(turn, command)
				h.run(fmt.Sprint("turn ", turn), command)
				end()
			}
		}
		for turn := 2; turn >= 0 && !h.Failed(); turn-- {
			h.log = append(h.log, fmt.Sprint("undo ", turn, ": ", h.store.Changes(turn)))
			if len(h.store.Changes(turn)) > 0 {
				h.undoAll(turn, before[turn])
			} else {
				h.wantListing(before[turn])
			}
		}
	})
}
