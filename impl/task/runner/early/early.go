// Package early, once imported, starts the first runner of `systole streaming` while this process
// is still starting too. Most of either start goes to the libraries' tables, which are built before
// main, and the small job that waited for one and then the other would spend half its time so.
package early

import (
	"os"
	"runtime"
	"syscall"

	"github.com/systole/systole/impl/base/proc"
)

// Command is the hidden subcommand that makes this program a runner.
const Command = "runner"

var started = make(chan *proc.Child, 1)

func init() {
	if len(os.Args) < 2 || os.Args[1] != "streaming" || runtime.NumCPU() == 1 {
		close(started)
		return
	}
	go func() {
		child, _ := proc.StartChild(Command, nil) // A pool tries again, and reports the error.
		started <- child
		close(started)
	}()
}

// Take returns that runner to its first caller, or else nil.
func Take() *proc.Child { return <-started }

// Dismiss ends it, unless it has been taken.
func Dismiss() {
	if child := Take(); child != nil {
		proc.Kill(child.Pid)
		_, _ = proc.Wait(child.Pid, 0, new(syscall.WaitStatus), nil)
		_ = child.Socket.Close()
	}
}
