//go:build unix

package capabilities

import (
	"os/exec"
	"syscall"
)

// detach gives a command its own session, so that an interactive shell cannot take over the
// caller's terminal, and so that cancelling it ends its children too.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
