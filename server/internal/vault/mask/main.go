package mask

import (
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"chaperone/server/internal/posix"
)

// The scripts in a mask's folder.
const (
	roleShell = "shell"
	roleGit   = "git"
)

// exitRefused is the shell's code for a command that could not be started.
const exitRefused = 126

// Main is the program behind a mask's scripts, and returns its exit code.
// Args is a role, the mask's folder, and the script's own arguments.
func Main(args []string) int {
	code, err := run(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaperone:", err)
		return exitRefused
	}
	return code
}

func run(args []string) (int, error) {
	if len(args) < 2 {
		return 0, errors.New("mask is run by a session's wrapper, not by hand")
	}
	role, dir, args := args[0], args[1], args[2:]
	p, err := readPlan(dir)
	switch {
	case err != nil:
		return 0, fmt.Errorf("the command was not run, because private notes could not be masked: %w", err)
	case role == roleGit:
		return p.git(dir, args)
	case role == roleShell && len(args) > 1 && args[0] == "--":
		return 0, p.enter(dir, args[1:])
	case role != roleShell || len(args) != 1:
		return 0, errors.New("the wrapper takes one argument, a shell command")
	}
	return 0, fmt.Errorf("the command was not run: %w", p.shell(dir, args[0]))
}

func readPlan(dir string) (*plan, error) {
	file, err := os.Open(filepath.Join(dir, planName))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var p plan
	return &p, gob.NewDecoder(file).Decode(&p)
}

// shell becomes the masked command. It returns only on failure.
func (p *plan) shell(dir, command string) error {
	shell, err := findShell()
	if err != nil {
		return err
	}
	if _, err := findGit(dir); err == nil {
		command = withPath(command, filepath.Join(dir, binName))
	}
	return p.enter(dir, []string{shell, "-c", command})
}

// enter becomes a program under the mask. It returns only on failure.
func (p *plan) enter(dir string, program []string) error {
	if inForce, err := os.Readlink(filepath.Join(dir, backstageName, keyName)); err == nil {
		if inForce != p.Key {
			return errors.New("which notes are private has changed, and commands can run again from the user's next prompt")
		}
		return become(program)
	}
	if runtime.GOOS == "darwin" {
		return become(append([]string{p.Tool, "-f", filepath.Join(dir, profileName)}, program...))
	}
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	options, err := optionsFile(p.bubblewrapOptions(dir, cwd))
	if err != nil {
		return err
	}
	defer options.Close()
	return become(append([]string{p.Tool, "--args", strconv.Itoa(int(options.Fd())), "--"}, program...))
}

// become replaces this process with a program.
func become(args []string) error { return syscall.Exec(args[0], args, os.Environ()) }

// findShell chooses as Claude Code does, since the command sources a snapshot in that shell's syntax.
func findShell() (string, error) {
	for _, shell := range []string{os.Getenv("CLAUDE_CODE_SHELL"), os.Getenv("SHELL"), "zsh", "bash"} {
		if name := filepath.Base(shell); strings.Contains(name, "bash") || strings.Contains(name, "zsh") {
			if path, err := exec.LookPath(shell); err == nil {
				return path, nil
			}
		}
	}
	return exec.LookPath("sh")
}

// withPath puts bin first on the command's PATH. Claude Code's commands start by sourcing a snapshot
// that sets PATH anew, so it is put there again after that.
func withPath(command, bin string) string {
	const sourced = " 2>/dev/null || true && "
	export := "export PATH=" + posix.Quote(bin) + `:"$PATH"`
	if snapshot, rest, ok := strings.Cut(command, sourced); ok && strings.HasPrefix(snapshot, "source ") {
		command = snapshot + sourced + export + " && " + rest
	}
	return export + "; " + command
}
