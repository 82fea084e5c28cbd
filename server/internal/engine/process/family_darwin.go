package process

import (
	"bytes"
	"syscall"

	"golang.org/x/sys/unix"
)

// listMarked is a shell command that prints the id of each process whose environment holds $2.
// The watchdog's own command line holds it too, and is told apart by its name.
const listMarked = `ps -axEww -o pid=,command= | awk -v mark="$2" 'index($0, mark) && !/chaperone-watchdog/ { print $1 }'`

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// scan returns the processes whose environment holds mark, and the others by their parent.
func scan(mark string) (marked []int, children map[int][]int) {
	children = map[int][]int{}
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", unix.Getuid())
	for _, process := range processes {
		pid, parent := int(process.Proc.P_pid), int(process.Eproc.Ppid)
		// This holds the arguments and then the environment.
		strings, _ := unix.SysctlRaw("kern.procargs2", pid)
		if bytes.Contains(strings, []byte(mark)) && !bytes.Contains(strings, []byte("chaperone-watchdog")) {
			marked = append(marked, pid)
		} else {
			children[parent] = append(children[parent], pid)
		}
	}
	return marked, children
}
