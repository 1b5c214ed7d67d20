package proc

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// OwnProgram stays the tracker's own build even after the file is replaced.
func OwnProgram() (string, error) { return "/proc/self/exe", nil }

// runnerAttributes give a runner a session of its own, away from the terminal's
// signals, and wake one that is stopped when its tracker dies, so that it notices.
func runnerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT}
}

// nameSelf keeps ps and top from calling a Child "exe".
func nameSelf() { _ = os.WriteFile("/proc/self/comm", []byte("systole"), 0) }

// BecomeReaper makes every orphan among this process's descendants its child.
func BecomeReaper() error {
	nameSelf()
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// KillDescendants kills and reaps them, a generation at a time: a child's id
// cannot be reused before it is reaped, and its own children then become ours.
// When there are none it costs one system call.
func KillDescendants() error {
	return killUntilGone(func() ([]int, error) {
		if !reapAll() {
			return nil, nil
		}
		return killChildren()
	})
}

// Childless reports that this process has no child, and so, as a reaper, no descendant.
func Childless() bool {
	_, isChild := peek(unix.P_ALL, 0)
	return !isChild
}

// reapAll reaps the children that have exited, and reports whether any are left.
func reapAll() bool {
	for {
		if pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
	}
}

func killChildren() (children []int, err error) {
	pids, err := otherProcesses()
	for _, pid := range pids {
		if _, isChild := peek(unix.P_PID, pid); isChild {
			Kill(pid)
			children = append(children, pid)
		}
	}
	if len(children) == 0 && err == nil && reapAll() {
		err = errors.New("the task left processes that /proc does not show")
	}
	return children, err
}

// ReapOrphans clears away zombies while a task runs, so that a script which
// keeps leaving background processes cannot fill the process table. The task
// waits for its own children, which are in our process group or lead one in our
// session; whatever looks like one of those is left until the attempt ends.
func ReapOrphans() {
	if zombie, _ := peek(unix.P_ALL, 0); !zombie {
		return
	}
	self := os.Getpid()
	pids, _ := otherProcesses()
	for _, pid := range pids {
		if zombie, _ := peek(unix.P_PID, pid); !zombie {
			continue
		}
		group, _ := unix.Getpgid(pid)
		session, err := unix.Getsid(pid)
		if err == nil && (session != self || (group != self && group != pid)) {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
}

// peek asks after children without reaping them.
func peek(which, pid int) (zombie, isChild bool) {
	var info unix.Siginfo
	err := unix.Waitid(which, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return info.Signo != 0, err == nil
}

// forkExec is syscall.ForkExec for a process with the given slack.
func forkExec(slack time.Duration, program string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	// The slack is a thread's, and a child starts with that of the thread that forked it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); err == nil {
		defer setSlack(time.Duration(own))
		setSlack(slack)
	}
	return syscall.ForkExec(program, argv, attr)
}

// setSlack costs only speed if it fails.
func setSlack(slack time.Duration) { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) }

// BecomeBatch keeps this process's threads, and all that they start, from taking a processor
// the moment they wake. Their share stays the same, but those who pass work to each other do so
// in larger pieces. It costs only speed if it fails, and a policy that the user chose stays.
func BecomeBatch() {
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attr, err := unix.SchedGetAttr(id, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: attr.Nice}, 0)
		}
	}
}
