//go:build linux || darwin

package process

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// A family is a child and all that it starts.
type family struct {
	leader int
	// mark is the environment entry by which members are known.
	mark     string
	watchdog *exec.Cmd
}

// watchdogScript ends the family when the server cannot: its stdin closes only when the server dies.
// $1 is the child's process group and $2 the mark.
const watchdogScript = `read -r _
kill -s TERM -- "-$1"
sleep 2
kill -s KILL -- "-$1"
for _ in 1 2 3; do kill -s KILL $(` + listMarked + `); done`

func startFamily(cmd *exec.Cmd) (*family, error) {
	// The name is what is unique, so that a server beneath an agent adds its mark to the one it inherited.
	f := &family{mark: fmt.Sprintf("CHAPERONE_PROCESS_%016X=1", rand.Uint64())}
	cmd.Env = append(cmd.Env, f.mark)
	cmd.SysProcAttr = childAttributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	f.leader = cmd.Process.Pid

	f.watchdog = exec.Command("/bin/sh", "-c", watchdogScript, "chaperone-watchdog", strconv.Itoa(f.leader), f.mark)
	f.watchdog.Dir = "/"
	f.watchdog.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	f.watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	_, err := f.watchdog.StdinPipe()
	if err == nil {
		err = f.watchdog.Start()
	}
	if err != nil {
		f.kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("starting the agent's watchdog: %w", err)
	}
	return f, nil
}

func (f *family) terminate() { _ = syscall.Kill(-f.leader, syscall.SIGTERM) }

// kill looks again after each round, because a member may fork while it is being killed.
func (f *family) kill() {
	members := f.members()
	_ = syscall.Kill(-f.leader, syscall.SIGKILL)
	for deadline := time.Now().Add(time.Second); len(members) > 0 && time.Now().Before(deadline); members = f.members() {
		for _, pid := range members {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (f *family) release() {
	_ = f.watchdog.Process.Kill()
	_ = f.watchdog.Wait()
}

// members returns the live processes that carry the mark, with their descendants.
func (f *family) members() []int {
	members, children := scan(f.mark)
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	return members
}
