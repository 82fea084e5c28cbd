package unattended

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"time"

	"chaperone/server/internal/redact"
)

// probeTimeout bounds each git or gh command of the preflight.
const probeTimeout = 30 * time.Second

// A repository is a vault as git and gh see it.
type repository struct {
	dir string
	env []string
}

// run returns a program's output or, as the error, its complaint. It never prompts.
func (r repository) run(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Stderr, command.WaitDelay = r.dir, &complaint, time.Second
	command.Env = slices.Concat(r.env, []string{"GIT_TERMINAL_PROMPT=0", "GH_PROMPT_DISABLED=1"})
	output, err := command.Output()
	if err != nil {
		said := strings.Join(strings.Fields(complaint.String()), " ")
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			said = program + " gave no answer in " + probeTimeout.String()
		}
		return "", errors.New(redact.Text(cmp.Or(said, err.Error())))
	}
	return strings.TrimSpace(string(output)), nil
}

// check proves what the granted commands need: an author, a login, and leave to push.
func (r repository) check(ctx context.Context, commands [][]string) error {
	granted := func(words ...string) bool {
		return slices.ContainsFunc(commands, func(command []string) bool {
			return len(command) >= len(words) && slices.Equal(command[:len(words)], words)
		})
	}
	if granted("git", "commit") {
		if err := r.checkIdentity(ctx); err != nil {
			return err
		}
	}
	if !granted("gh") && !granted("git", "push") {
		return nil
	}
	remote := r.remote(ctx, commands)
	if granted("gh") {
		if err := r.checkLogin(ctx, remote); err != nil {
			return err
		}
	}
	if !granted("git", "push") {
		return nil
	}
	if remote == "" {
		return failed("push-access", "%s has no git remote to push to", r.dir)
	}
	if _, err := r.run(ctx, "git", "push", "--dry-run", "--no-verify", "--", remote, "HEAD:refs/heads/feature/chaperone-preflight"); err != nil {
		return failed("push-access", "a dry run of git push to %s failed: %v", remote, err)
	}
	return nil
}

// remote returns the remote that a granted push names, else origin, else the first, else "".
func (r repository) remote(ctx context.Context, commands [][]string) string {
	listed, _ := r.run(ctx, "git", "remote")
	remotes := strings.Fields(listed)
	for _, name := range slices.Concat(slices.Concat(commands...), []string{"origin"}, remotes) {
		if slices.Contains(remotes, name) {
			return name
		}
	}
	return ""
}

func (r repository) checkIdentity(ctx context.Context) error {
	for _, role := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		// Without useConfigOnly, git makes up an address from the machine's name.
		_, err := r.run(ctx, "git", "-c", "user.useConfigOnly=true", "var", role)
		if err != nil && strings.Contains(err.Error(), "user.email") {
			return failed("git-identity", "git does not know who commits; set user.name and user.email with git config")
		} else if err != nil {
			return failed("git-identity", "%v", err)
		}
	}
	return nil
}

func (r repository) checkLogin(ctx context.Context, remote string) error {
	address, err := r.run(ctx, "git", "config", "--get", "remote."+remote+".url")
	if err != nil {
		if _, err := r.run(ctx, "gh", "auth", "status"); err != nil {
			return failed("gh-login", "gh has no login that works; run gh auth login (%v)", err)
		}
		return nil
	}
	host := hostOf(address)
	if host == "" {
		return nil // A remote on this machine has no login.
	}
	if _, err := r.run(ctx, "gh", "auth", "status", "--hostname", host); err != nil {
		return failed("gh-login", "gh cannot use %s; run gh auth login --hostname %[1]s (%v)", host, err)
	}
	return nil
}

// hostOf returns the host of a git remote, given as a URL or as user@host:path. A local path has none.
func hostOf(address string) string {
	if !strings.Contains(address, "://") {
		login, _, remote := strings.Cut(address, ":")
		// One letter before the colon is a Windows drive.
		if !remote || len(login) < 2 || strings.ContainsAny(login, `/\`) {
			return ""
		}
		address = "ssh://" + login
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// defaultBranch returns the branch that origin's HEAD names, or "". Only a clone knows that without asking origin.
func (r repository) defaultBranch(ctx context.Context) string {
	if head, err := r.run(ctx, "git", "symbolic-ref", "refs/remotes/origin/HEAD"); err == nil {
		return strings.TrimPrefix(head, "refs/remotes/origin/")
	}
	listed, _ := r.run(ctx, "git", "ls-remote", "--symref", "origin", "HEAD")
	_, head, _ := strings.Cut(listed, "ref: refs/heads/")
	branch, _, _ := strings.Cut(head, "\t")
	return branch
}
