package mask

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// worktree refuses to check private notes out at a place that no mark covers.
func (r *gitRun) worktree() (int, error) {
	if len(r.args) > 0 && r.args[0] == "add" {
		if err := r.refuseCopy("a new worktree"); err != nil {
			return 0, err
		}
	}
	return r.pass()
}

// clone does the same for a clone of a repository on this disk. A bare one checks nothing out.
func (r *gitRun) clone() (int, error) {
	if r.has("--bare", "--mirror") {
		return r.pass()
	}
	for _, arg := range r.operands() {
		from := strings.TrimPrefix(arg, "file://")
		source := &gitRun{plan: r.plan, dir: r.dir, program: r.program, options: slices.Concat(r.options, []string{"-C", from})}
		// Any other folder of a repository is not the source, but the place for the clone.
		if source.locate() && (source.prefix == "" || filepath.Base(from) == ".git") {
			if err := source.refuseCopy("the clone"); err != nil {
				return 0, err
			}
		}
	}
	return r.pass()
}

func (r *gitRun) refuseCopy(what string) error {
	files, err := r.privateFiles(true, false)
	if err == nil && len(files.marked()) > 0 {
		err = fmt.Errorf("git was not run, because %s would hold copies of private notes; work on a branch here instead", what)
	}
	return err
}
