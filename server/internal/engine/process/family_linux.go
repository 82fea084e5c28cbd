package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// listMarked is a shell command that prints the id of each process whose environment holds $2.
const listMarked = `grep -lsF -- "$2" /proc/[0-9]*/environ | cut -d/ -f3`

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

// scan returns the processes whose environment holds mark, and the others by their parent.
func scan(mark string) (marked []int, children map[int][]int) {
	children = map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// Reading fails for another user's process, and for one that has ended.
		environ, err := os.ReadFile("/proc/" + entry.Name() + "/environ")
		if err != nil {
			continue
		}
		if bytes.Contains(environ, []byte(mark)) {
			marked = append(marked, pid)
			continue
		}
		// The state and the parent follow the program's name, which may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	return marked, children
}
