package capabilities

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Info is what a CLI says of itself. The zero value stands for a CLI of which nothing is known.
type Info struct {
	// Version is dotted numbers, such as "2.1.358".
	Version string `json:"version"`
	// Flags are the long options that its help names, sorted.
	Flags []string `json:"flags"`
}

// Supports reports whether the CLI's help names a flag, such as "--resume".
func (i Info) Supports(flag string) bool { return slices.Contains(i.Flags, flag) }

// A Prober finds CLIs and asks each for its version and flags once, until the program changes.
// It starts nothing until it is asked, and is safe for concurrent use.
type Prober struct {
	env        []string
	cacheDir   string
	loginLimit time.Duration

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	probesMu sync.Mutex
	probes   map[string]*probe

	loginMu sync.Mutex
	login   []string
	loginAt time.Time
}

// A probe's other fields are set before done is closed.
type probe struct {
	done chan struct{}
	info Info
	err  error
}

const probeLimit = time.Minute

// NewProber returns a Prober that searches and runs programs in env alone.
// Answers are kept in cacheDir between runs, unless that is empty.
func NewProber(env []string, cacheDir string) *Prober {
	ctx, cancel := context.WithCancel(context.Background())
	return &Prober{
		env: env, cacheDir: cacheDir, loginLimit: loginShellLimit,
		ctx: ctx, cancel: cancel, probes: map[string]*probe{},
	}
}

// Close ends the probes that are still running, and waits for that.
func (p *Prober) Close() {
	p.probesMu.Lock()
	p.cancel()
	p.probesMu.Unlock()
	p.running.Wait()
}

// Peek returns what is already known of a CLI, and never waits.
// When that is nothing it returns false, and has the CLI probed in the background.
func (p *Prober) Peek(cli CLI) (Info, bool) {
	probe := p.start(cli, false)
	if !probe.finished() {
		return Info{}, false
	}
	return probe.info, probe.err == nil
}

// Probe waits for a CLI's version and flags. It tries again where an earlier probe failed.
// Cancelling ctx ends only the wait.
func (p *Prober) Probe(ctx context.Context, cli CLI) (Info, error) {
	probe := p.start(cli, true)
	select {
	case <-probe.done:
		return probe.info, probe.err
	case <-ctx.Done():
		return Info{}, ctx.Err()
	}
}

func (p *probe) finished() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// start returns the probe of the program as it is now on disk, and begins one if need be.
func (p *Prober) start(cli CLI, retry bool) *probe {
	stamp, err := stampOf(cli)
	p.probesMu.Lock()
	defer p.probesMu.Unlock()
	if known := p.probes[stamp]; known != nil && (!retry || !known.finished() || known.err == nil) {
		return known
	}
	next := &probe{done: make(chan struct{}), err: errors.Join(err, p.ctx.Err())}
	if next.err != nil {
		close(next.done)
		return next
	}
	p.probes[stamp] = next
	if info, ok := p.load(cli, stamp); ok {
		next.info = info
		close(next.done)
		return next
	}
	p.running.Go(func() {
		defer close(next.done)
		if next.info, next.err = p.ask(cli); next.err == nil {
			p.save(cli, cacheEntry{Stamp: stamp, At: time.Now(), Info: next.info})
		}
	})
	return next
}

// stampOf identifies one build of a program. Some installers update by moving a link, so the target counts too.
func stampOf(cli CLI) (string, error) {
	if len(cli.Command) == 0 {
		return "", errors.New("there is no program to probe")
	}
	target, err := filepath.EvalSymlinks(cli.Command[len(cli.Command)-1])
	if err != nil {
		return "", err
	}
	stat, err := os.Stat(target)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %s %d %d", cli.Path, target, stat.Size(), stat.ModTime().UnixNano()), nil
}

func (p *Prober) ask(cli CLI) (Info, error) {
	ctx, cancel := context.WithTimeout(p.ctx, probeLimit)
	defer cancel()
	// The program's own folder holds no project settings for it to load.
	run := func(flag string) (string, error) {
		out, err := output(ctx, filepath.Dir(cli.Path), cli.Environ(p.env), slices.Concat(cli.Command, []string{flag})...)
		if err != nil {
			return "", fmt.Errorf("`%s %s` failed: %w", cli.Path, flag, err)
		}
		return out, nil
	}
	var (
		help    string
		helpErr error
		both    sync.WaitGroup
	)
	both.Go(func() { help, helpErr = run("--help") })
	text, err := run("--version")
	both.Wait()
	if err != nil {
		return Info{}, err
	}
	if helpErr != nil {
		return Info{}, helpErr
	}
	version := regexp.MustCompile(`\d+(\.\d+)+`).FindString(text)
	if version == "" {
		return Info{}, fmt.Errorf("`%s --version` printed no version", cli.Path)
	}
	flags := regexp.MustCompile(`--[a-zA-Z][\w-]*`).FindAllString(help, -1)
	slices.Sort(flags)
	return Info{Version: version, Flags: slices.Compact(flags)}, nil
}

// output runs a program with no input, and ends it and its children when ctx ends.
func output(ctx context.Context, dir string, env []string, argv ...string) (string, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	// A nil Env would hand over this process's own.
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, append([]string{}, env...), time.Second
	detach(cmd)
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrWaitDelay) {
		// The program succeeded, and something that it started still holds the pipe.
		err = nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("%w: %.300s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}

type cacheEntry struct {
	Stamp string    `json:"stamp"`
	At    time.Time `json:"at"`
	Info  Info      `json:"info"`
}

// cacheLife bounds how long a version manager's shim, which stays the same, can hide an update.
const cacheLife = 24 * time.Hour

func (p *Prober) cacheFile(cli CLI) string {
	sum := sha256.Sum256([]byte(cli.Path))
	return filepath.Join(p.cacheDir, fmt.Sprintf("probe-%x.json", sum[:8]))
}

func (p *Prober) load(cli CLI, stamp string) (Info, bool) {
	if p.cacheDir == "" {
		return Info{}, false
	}
	var entry cacheEntry
	data, err := os.ReadFile(p.cacheFile(cli))
	ok := err == nil && json.Unmarshal(data, &entry) == nil && entry.Stamp == stamp && time.Since(entry.At) < cacheLife
	return entry.Info, ok
}

// save ignores failure: a missing or torn entry only costs another probe.
func (p *Prober) save(cli CLI, entry cacheEntry) {
	if p.cacheDir == "" || os.MkdirAll(p.cacheDir, 0o700) != nil {
		return
	}
	data, _ := json.Marshal(entry)
	_ = os.WriteFile(p.cacheFile(cli), data, 0o600)
}
