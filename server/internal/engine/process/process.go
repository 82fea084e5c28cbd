// Package process runs an agent's CLI so that neither it nor anything it starts outlives its use.
//
// On Unix the agent's commands sit in process groups of their own, so they are found by a variable that
// they inherit. A program that clears its environment and also leaves its parent is out of reach.
// On Windows a job object holds them all.
package process

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// grace is how long a process has to end by itself before it is killed.
const grace = 2 * time.Second

// A Command says what to start.
type Command struct {
	Path string
	Args []string
	Dir  string
	// Env is the whole environment. Nothing is inherited, even when it is empty.
	Env []string
}

// A Process is a running child with its pipes. One goroutine may read while any number write.
type Process struct {
	cmd    *exec.Cmd
	family *family
	stdout *os.File
	lines  *bufio.Reader
	stderr tail
	done   chan struct{}
	stop   sync.Once
	// overflowed is set once a line was too long, which is then the likely reason for a stop.
	overflowed atomic.Bool

	writeTimeout time.Duration
	writeMu      sync.Mutex
	stdin        *os.File
}

// Start starts the command. The caller must call [Process.Stop] or see [Process.Done] closed.
func Start(command Command) (*Process, error) {
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer childOut.Close()

	p := &Process{
		cmd:          exec.Command(command.Path, command.Args...),
		stdout:       stdout,
		lines:        bufio.NewReaderSize(stdout, 64<<10),
		done:         make(chan struct{}),
		writeTimeout: 30 * time.Second,
		stdin:        stdin,
	}
	p.cmd.Dir = command.Dir
	p.cmd.Env = append([]string{}, command.Env...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = childIn, childOut, &p.stderr
	// An orphan may hold stderr open, and Wait must return before it can be killed.
	p.cmd.WaitDelay = 200 * time.Millisecond

	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	return p, nil
}

func (p *Process) run(started chan<- error) {
	// Linux sends the parent-death signal when the thread that forked ends, so that thread is kept.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var err error
	p.family, err = startFamily(p.cmd)
	started <- err
	if err != nil {
		return
	}
	_ = p.cmd.Wait() // Exit reports the outcome.
	p.family.kill()
	p.family.release()
	p.stdin.Close()
	// The reader gets time for what is left in the pipe, but never waits on a holder that escaped.
	time.AfterFunc(grace, func() { p.stdout.Close() })
	close(p.done)
}

// PID returns the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the child has ended, for any reason, and all that it started has been killed.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop asks the child to end, kills it if it does not, and waits for Done. It may be called many times.
func (p *Process) Stop() {
	p.stop.Do(func() {
		select {
		case <-p.done:
			return
		default:
		}
		p.family.terminate()
		p.stdin.Close()
		select {
		case <-p.done:
		case <-time.After(grace):
			_ = p.cmd.Process.Kill() // It fails only when the child has just ended.
		}
	})
	<-p.done
}

// Exit waits for Done, and describes how the child ended, with the last of its stderr.
func (p *Process) Exit() string {
	<-p.done
	if p.overflowed.Load() {
		return ErrLineTooLong.Error()
	}
	if text := p.stderr.String(); text != "" {
		return fmt.Sprintf("%v: %s", p.cmd.ProcessState, text)
	}
	return p.cmd.ProcessState.String()
}

// A tail keeps the end of what is written to it. It is read only after the writer has finished.
type tail struct{ kept []byte }

const tailSize = 2 << 10

func (t *tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data[max(0, len(data)-tailSize):]...)
	t.kept = t.kept[max(0, len(t.kept)-tailSize):]
	return len(data), nil
}

func (t *tail) String() string { return strings.TrimSpace(strings.ToValidUTF8(string(t.kept), "")) }
