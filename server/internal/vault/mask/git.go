package mask

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"chaperone/server/internal/vault/disk"
	"chaperone/server/internal/vault/ignore"
)

// Left to itself, git stops at the first masked file that it cannot open, and names it. That is safe but
// useless, so the git on a command's PATH is this one. It runs the real one on a copy of the index in
// which masked files are marked skip-worktree, and with the untracked ones excluded. The marks come off
// before the copy replaces the index, so the user's own git never sees them, even after a crash.

// findGit returns the first git on PATH that is not a mask's.
func findGit(dir string) (string, error) {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if _, err := os.Lstat(filepath.Join(folder, "..", backstageName)); err == nil || folder == filepath.Join(dir, binName) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(folder, "git")); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", errors.New("git is not installed")
}

// splitGitArgs returns git's own options, and the subcommand that follows them.
func splitGitArgs(args []string) (options []string, subcommand string) {
	for i := 0; i < len(args); i++ {
		switch args[i] {
		case "-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source":
			i++
		default:
			if !strings.HasPrefix(args[i], "-") {
				return args[:i:i], args[i]
			}
		}
	}
	return nil, ""
}

// worktreeUse says whether a subcommand looks at the working tree, and whether it then writes the index.
// Others must not be given our copy: clone and worktree would pass it on to another repository.
func worktreeUse(subcommand string) (looks, writes bool) {
	switch subcommand {
	case "status", "diff", "diff-files", "diff-index", "ls-files", "grep", "describe", "clean":
		return true, false
	case "add", "stage", "commit", "stash", "reset", "restore", "checkout", "switch", "rm", "mv",
		"merge", "pull", "rebase", "cherry-pick", "revert", "am", "apply":
		return true, true
	}
	return false, false
}

// A gitRun is one git command in a repository that has masked paths.
type gitRun struct {
	// git is the real program and its options, up to the subcommand.
	git []string
	// top and index are the repository's, and masked is relative to top.
	top, index string
	masked     []string
}

func (p *plan) git(dir string, args []string) (int, error) {
	program, err := findGit(dir)
	if err != nil {
		return 0, err
	}
	options, subcommand := splitGitArgs(args)
	r := &gitRun{git: append([]string{program}, options...)}
	// With GIT_INDEX_FILE set, this is a hook beneath us, or a script with an index of its own.
	looks, writes := worktreeUse(subcommand)
	if looks && os.Getenv("GIT_INDEX_FILE") == "" {
		r.locate(slices.Concat(p.Folders, p.Files))
	}
	if len(r.masked) == 0 {
		return 0, become(append([]string{program}, args...))
	}

	// Git is told of a signal too, and when it has ended there is a lock to remove.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	parent := ""
	if writes {
		lock, err := os.OpenFile(r.index+".lock", os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if err != nil {
			return 0, fmt.Errorf("another git process seems to be running in this repository: %w", err)
		}
		defer os.Remove(lock.Name())
		defer lock.Close()
		parent = filepath.Dir(r.index)
	}
	scratch, err := os.MkdirTemp(parent, "chaperone-git")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	return r.run(scratch, args[len(options):], writes, signals)
}

// locate finds the repository, and the masked paths in it. Outside one there are none.
func (r *gitRun) locate(masked []string) {
	output, err := exec.Command(r.git[0], append(r.git[1:], "rev-parse", "--show-toplevel", "--absolute-git-dir")...).Output()
	top, gitDir, ok := strings.Cut(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || !ok {
		return
	}
	r.top, r.index = top, filepath.Join(gitDir, "index")
	for _, path := range masked {
		if rel, ok := strings.CutPrefix(path, top+"/"); ok {
			r.masked = append(r.masked, rel)
		}
	}
}

func (r *gitRun) run(scratch string, args []string, writes bool, signals <-chan os.Signal) (int, error) {
	index, excludes := filepath.Join(scratch, "index"), filepath.Join(scratch, "excludes")
	if err := errors.Join(copyIndex(r.index, index), r.writeExcludes(excludes), os.Setenv("GIT_INDEX_FILE", index)); err != nil {
		return 0, err
	}
	skipped, err := r.entries("H")
	if err == nil {
		err = r.mark("--skip-worktree", skipped)
	}
	if err != nil {
		return 0, err
	}

	command := exec.Command(r.git[0], slices.Concat(r.git[1:], []string{"-c", "core.excludesFile=" + excludes}, args)...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return 0, err
	}
	go func() { _ = command.Process.Signal(<-signals) }()
	_ = command.Wait() // The exit code says it all.
	code := command.ProcessState.ExitCode()
	if code < 0 {
		code = 128
	}
	if _, err := os.Stat(index); !writes || disk.Missing(err) {
		return code, nil
	}

	left, err := r.entries("S")
	if err == nil {
		err = r.mark("--no-skip-worktree", slices.DeleteFunc(left, func(path string) bool {
			_, ours := slices.BinarySearch(skipped, path)
			return !ours
		}))
	}
	if err == nil {
		err = os.Rename(index, r.index)
	}
	if err != nil {
		return 0, fmt.Errorf("git ran, but its index could not be saved (git reset will rebuild it): %w", err)
	}
	return code, nil
}

// copyIndex keeps the index's time, by which git tells the files that it must look into.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if disk.Missing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, info.Mode().Perm()), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// writeExcludes writes the user's own excludes, which ours replace, and then the masked paths.
func (r *gitRun) writeExcludes(path string) error {
	// Git fails when the setting is missing, and the file need not exist either.
	setting, _ := r.ask(nil, "config", "--path", "core.excludesFile")
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	own := cmp.Or(strings.TrimSuffix(string(setting), "\n"), filepath.Join(config, "git", "ignore"))
	if !filepath.IsAbs(own) {
		own = filepath.Join(r.top, own)
	}
	text, _ := os.ReadFile(own)
	escape := strings.NewReplacer("\n", "?", "\r", "?", " ", `\ `)
	for _, rel := range r.masked {
		text = append(text, "\n/"+escape.Replace(ignore.Escape(rel))...)
	}
	return os.WriteFile(path, append(text, '\n'), 0o600)
}

// entries returns, sorted, the masked files that have this tag in the index: H for plain, S for skipped.
func (r *gitRun) entries(tag string) ([]string, error) {
	output, err := r.ask(nil, append([]string{"--literal-pathspecs", "ls-files", "-t", "-z", "--"}, r.masked...)...)
	var paths []string
	for line := range strings.SplitSeq(string(output), "\x00") {
		if path, ok := strings.CutPrefix(line, tag+" "); ok {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func (r *gitRun) mark(flag string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	_, err := r.ask([]byte(strings.Join(paths, "\x00")+"\x00"), "update-index", flag, "-z", "--stdin")
	return err
}

// ask runs git at the top of the repository. Its complaints are dropped, as they may name masked files.
func (r *gitRun) ask(input []byte, args ...string) ([]byte, error) {
	command := exec.Command(r.git[0], append([]string{"-C", r.top, "--git-dir", filepath.Dir(r.index), "--work-tree", r.top}, args...)...)
	command.Stdin = bytes.NewReader(input)
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("preparing git to pass over private notes: %w", err)
	}
	return output, nil
}
