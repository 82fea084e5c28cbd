package capabilities

import (
	"os/exec"
	"syscall"
)

// detach keeps a console window from opening for the command.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true}
}
