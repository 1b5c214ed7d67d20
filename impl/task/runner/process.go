package runner

import (
	"fmt"
	"syscall"
	"time"

	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/impl/task/runner/early"
	"github.com/systole/systole/protocol"
)

// Command is the hidden subcommand that makes this program a runner.
const Command = early.Command

// A process is a runner's process, as its parent sees it.
type process struct {
	*proc.Child
	mark proc.Mark
}

func startProcess(f proc.Family, serial int, account *proc.Account) (_ *process, err error) {
	var child *proc.Child
	if account == nil {
		child = early.Take()
	}
	if child == nil {
		if child, err = proc.StartChild(Command, account); err != nil {
			return nil, err
		}
	}
	return &process{child, f.Brand(child.Pid, serial)}, nil
}

// reap waits for a process that has exited or been killed, and says how it died.
func (p *process) reap() protocol.Diagnostics {
	defer p.Socket.Close()
	death := make(chan protocol.Diagnostics, 1)
	go func() {
		var status syscall.WaitStatus
		_, _ = proc.Wait(p.Pid, 0, &status, nil)
		death <- protocol.Diagnostics{Cause: "the runner process " + proc.Describe(status), Stderr: <-p.LastWords}
	}()
	select {
	case d := <-death:
		return d
	case <-time.After(proc.KillTimeout):
		return protocol.Diagnostics{Cause: fmt.Sprintf("the runner process %d is stuck in the kernel", p.Pid)}
	}
}
