package vault

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"chaperone/permissions"
	"chaperone/server/internal/vault/note"
)

const gitTimeout = 30 * time.Second

// A history is the files in all of a repository's commits, while its branches, tags and logs are at tips.
type history struct {
	tips string
	// blobs maps each path to the id of its last text.
	blobs map[string]string
	// renamed maps a path to the names that it was given.
	renamed map[string][]string
}

// Tracked implements [permissions.Files]. A note that is gone from the disk is judged by its last text in git.
func (w *View) Tracked(repo string, withHistory bool, visit func(permissions.Entry) bool) error {
	repo = filepath.Clean(repo)
	past := &history{}
	if withHistory {
		var err error
		if past, err = w.history(repo); err != nil {
			return err
		}
	}
	staged, err := git(repo, "", "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	blobs := map[string]string{}
	maps.Copy(blobs, past.blobs)
	for line := range strings.SplitSeq(string(staged), "\x00") {
		if head, path, ok := strings.Cut(line, "\t"); ok {
			blobs[path] = strings.Fields(head)[1]
		}
	}
	marks, err := w.judgeTracked(repo, blobs)
	if err != nil {
		return err
	}
	for changed := true; changed; {
		changed = false
		for old, names := range past.renamed {
			if marks[old].Private == "" && slices.ContainsFunc(names, func(name string) bool { return marks[name].Private != "" }) {
				marks[old], changed = marks[old].or(Marks{Private: "it is an earlier name of a private file"}), true
			}
		}
	}
	for path, m := range marks {
		if !visit(permissions.Entry{Path: filepath.Join(repo, path), Private: m.Private != "", Locked: m.Locked != ""}) {
			break
		}
	}
	return nil
}

// TrackedIn returns the files beneath dir that are in the index of a git repository above it, relative to dir.
// A submodule ends in "/".
func TrackedIn(dir string) ([]string, error) {
	repo := filepath.Dir(dir)
	for ; ; repo = filepath.Dir(repo) {
		if _, err := os.Lstat(filepath.Join(repo, ".git")); err == nil {
			break
		}
		if repo == filepath.Dir(repo) {
			return nil, nil
		}
	}
	prefix := filepath.ToSlash(dir[len(join(repo, "")):]) + "/"
	staged, err := git(repo, "", "--literal-pathspecs", "ls-files", "--stage", "-z", "--", prefix)
	var paths []string
	for line := range strings.SplitSeq(string(staged), "\x00") {
		head, path, _ := strings.Cut(line, "\t")
		if path, ok := strings.CutPrefix(path, prefix); ok {
			if strings.HasPrefix(head, "160000") {
				path += "/"
			}
			paths = append(paths, path)
		}
	}
	return paths, err
}

func (w *View) judgeTracked(repo string, blobs map[string]string) (map[string]Marks, error) {
	marks := make(map[string]Marks, len(blobs))
	var gone []string
	var ids strings.Builder
	w.layout() // Listing the folders lets each note be judged by what is remembered of it.
	for path, id := range blobs {
		node := w.at(filepath.Join(repo, path))
		marks[path] = node.Marks()
		if !node.Exists() && note.Is(path) && marks[path].Private == "" {
			gone = append(gone, path)
			ids.WriteString(id + "\n")
		}
	}
	if len(gone) == 0 {
		return marks, nil
	}
	texts, err := git(repo, ids.String(), "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	for _, path := range gone {
		head, rest, _ := bytes.Cut(texts, []byte("\n"))
		texts = rest
		// A text that a partial clone never fetched has no size, and is not on this disk to be shown.
		if size, err := strconv.Atoi(string(head)); err == nil && size < len(rest) {
			marks[path] = marks[path].or(w.MarksOfNote(string(rest[:size])))
			texts = rest[size+1:]
		}
	}
	return marks, nil
}

func (v *Vault) history(repo string) (*history, error) {
	tips, err := git(repo, "", "rev-list", "--no-walk", "--all", "--reflog")
	if err != nil || len(tips) == 0 {
		return &history{}, err
	}
	if known, ok := v.histories.Load(repo); ok && known.(*history).tips == string(tips) {
		return known.(*history), nil
	}
	log, err := git(repo, "", "log", "--all", "--reflog", "--date-order", "--format=", "--raw", "--no-abbrev", "-z", "--root",
		"--find-renames", "--diff-merges=first-parent", "--no-show-signature", "--no-relative", "--no-color")
	if err != nil {
		return nil, err
	}
	h := &history{tips: string(tips), blobs: map[string]string{}, renamed: map[string][]string{}}
	// A record is ":mode mode old-id new-id status", then a path, and for a rename a second path.
	for fields := strings.Split(string(log), "\x00"); len(fields) > 1; fields = fields[1:] {
		head := strings.Fields(fields[0])
		if len(head) != 5 {
			continue
		}
		fields = fields[1:]
		path, id := strings.Clone(fields[0]), head[3]
		if head[4] == "D" {
			id = head[2]
		}
		h.blobs[path] = cmp.Or(h.blobs[path], strings.Clone(id))
		if head[4][0] == 'R' && len(fields) > 1 {
			fields = fields[1:]
			name := strings.Clone(fields[0])
			h.blobs[name] = cmp.Or(h.blobs[name], strings.Clone(id))
			h.renamed[path] = append(h.renamed[path], name)
		}
	}
	v.histories.Store(repo, h)
	return h, nil
}

// git runs a command that only reads. The repository's own settings get to start no program and no fetch.
func git(repo, input string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.fsmonitor=false", "-C", repo}, args...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	command.Env = append(command.Env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	command.Stdin = strings.NewReader(input)
	// What git says on failing may name a private file, and this error can reach the model.
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s in %s: %w", args[0], repo, cmp.Or(ctx.Err(), err))
	}
	return output, nil
}
