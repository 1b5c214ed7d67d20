package proc

import (
	"os"
	"slices"
	"syscall"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

// macOS has no subreapers, so a runner's processes are known only by their
// session. A script that starts a session of its own escapes.

// A Mark is the id of a runner's session.
type Mark int

// A Family would be what the marks of one tracker share.
type Family struct{}

// FamilyOf only checks that the folder exists.
func FamilyOf(home string) (Family, error) {
	_, err := os.Stat(home)
	return Family{}, err
}

// Brand returns the mark of a runner.
func (Family) Brand(pid, _ int) Mark { return Mark(pid) }

// KillSurvivors does nothing on macOS, where the processes that an earlier
// tracker left cannot safely be told from others.
func KillSurvivors(string) error { return nil }

// forkExec ignores the slack, which only Linux has.
func forkExec(_ time.Duration, program string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	return syscall.ForkExec(program, argv, attr)
}

// OwnProgram returns a path of the program that this process runs.
func OwnProgram() (string, error) { return os.Executable() }

// runnerAttributes give a runner a session of its own, away from the terminal's signals.
func runnerAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// BecomeReaper does nothing: orphans go to launchd.
func BecomeReaper() error { return nil }

// BecomeBatch does nothing: only Linux has that policy.
func BecomeBatch() {}

// ReapOrphans leaves that to launchd.
func ReapOrphans() {}

// KillDescendants kills the rest of this process's session.
func KillDescendants() error { return Mark(os.Getpid()).Kill() }

// Childless is never sure, since orphans go to launchd.
func Childless() bool { return false }

// Kill kills every process that has the mark.
func (m Mark) Kill() error {
	const zombie = 5 // SZOMB in <sys/proc.h>
	return killUntilGone(func() (found []int, err error) {
		all, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
		for i := range all {
			pid := int(all[i].Proc.P_pid)
			session, err := unix.Getsid(pid)
			if err == nil && session == int(m) && pid != int(m) && all[i].Proc.P_stat != zombie {
				Kill(pid)
				found = append(found, pid)
			}
		}
		return found, err
	})
}

// ReadProcesses takes a snapshot.
func ReadProcesses() (Processes, error) {
	list, err := ps.Processes()
	if err != nil {
		return nil, err
	}
	all := Processes{}
	for _, p := range list {
		// These fail for a process that has ended, or is another user's.
		parent, err := p.Ppid()
		if err != nil {
			continue
		}
		if memory, err := p.MemoryInfo(); err == nil {
			group, _ := unix.Getpgid(int(p.Pid))
			all[int(parent)] = append(all[int(parent)], process{pid: int(p.Pid), group: group, resident: int64(memory.RSS)})
		}
	}
	return all, nil
}

func readActivity(pid int) (a activity) {
	p := ps.Process{Pid: int32(pid)}
	if times, err := p.Times(); err == nil {
		a.cpu = time.Duration((times.User + times.System) * float64(time.Second))
	}
	states, _ := p.Status()
	a.onDisk, a.runnable = slices.Contains(states, ps.Blocked), slices.Contains(states, ps.Running)
	return a
}

func commandLine(pid int) string {
	line, _ := (&ps.Process{Pid: int32(pid)}).Cmdline()
	return line
}
