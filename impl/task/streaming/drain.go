package streaming

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/systole/systole/impl/base/proc"
)

const (
	stderrChunk = 16 << 10
	// exitCheck is how often a command whose outputs are open is checked for
	// having exited. Usually they close first, and nothing waits for this.
	exitCheck = 50 * time.Millisecond
	// activityCheck is how often the processes that it has left are measured.
	activityCheck = time.Second
	maxNamed      = 3
)

// drain is the state of reading a process's outputs.
type drain struct {
	total   int  // bytes of stdout so far
	paced   bool // stdout's pipe is large
	trickle bool // and the last read found little in it
	checked time.Time
	// After the exit, the time spent waiting since the leftovers last worked,
	// and since they were last measured.
	idle, unmeasured time.Duration
	leftovers        proc.Leftovers
}

func (p *process) drained() bool { return p.stdout[readEnd] < 0 && p.stderr[readEnd] < 0 }

// Read reads stdout, and serves stderr meanwhile, so that neither can fill up
// and stall the command. It returns io.EOF once both have ended.
func (p *process) Read(buf []byte) (int, error) {
	for !p.drained() {
		began := time.Now()
		n, err := p.readOutputs(buf)
		if err == nil {
			err = p.watchExit(began, n > 0)
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
	if err := p.scanner.finish(); err != nil {
		return 0, err
	}
	return 0, io.EOF
}

func (p *process) readOutputs(buf []byte) (n int, err error) {
	fds := [2]unix.PollFd{
		{Fd: int32(p.stdout[readEnd]), Events: unix.POLLIN},
		{Fd: int32(p.stderr[readEnd]), Events: unix.POLLIN},
	}
	if p.trickle {
		// The end of stderr cuts the pause short when the command exits.
		if err := poll(fds[1:], pause); err != nil {
			return 0, err
		}
	}
	if err := poll(fds[:], exitCheck); err != nil {
		return 0, err
	}
	if fds[1].Revents != 0 {
		if p.cmd.stderr == nil {
			p.cmd.stderr = make([]byte, stderrChunk)
		}
		if n, err = p.read(&p.stderr, p.cmd.stderr); err == nil {
			err = p.scanner.scan(p.cmd.stderr[:n])
		}
	}
	if p.trickle = false; fds[0].Revents == 0 || err != nil {
		return 0, err
	}
	n, err = p.read(&p.stdout, buf)
	if p.total < defaultPipeSize && p.total+n >= defaultPipeSize {
		p.paced = enlarge(p.stdout[readEnd]) >= pacedPipeSize
	}
	p.total += n
	p.trickle = p.paced && n > 0 && n < min(len(buf), defaultPipeSize/2) && leisurely(int64(p.total), p.started)
	return n, err
}

// read takes what is ready in a pipe, and closes it at its end.
func (p *process) read(from *pipe, buf []byte) (int, error) {
	n, err := unix.Read(from[readEnd], buf)
	switch {
	case errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		from.close(readEnd)
	case from == &p.stdout || !p.exited || p.cmd.Grace < 0:
		// Otherwise a forgotten loop that spins and prints would escape the task's timeout too.
		p.run.Moved()
	}
	return n, nil
}

// watchExit waits for outputs that outlive the command, for as long as the
// processes that it left are working. Only time spent waiting for them counts.
func (p *process) watchExit(began time.Time, gotRecords bool) error {
	now := time.Now()
	if !p.exited {
		if now.Sub(p.checked) < exitCheck {
			return nil
		}
		p.checked = now
		return p.reap(syscall.WNOHANG)
	}
	// A longer step means that this process was itself held up.
	waited := min(now.Sub(began), exitCheck)
	p.idle, p.unmeasured = p.idle+waited, p.unmeasured+waited
	switch failed := p.over.Load() || p.status != 0 && !p.cmd.IgnoreStatus; {
	case p.drained():
	case failed:
		if p.idle >= exitCheck {
			p.hangUp()
		}
	case gotRecords:
		p.idle, p.unmeasured = 0, 0
	case p.cmd.Grace >= 0 && p.unmeasured >= min(activityCheck, p.cmd.Grace/2):
		return p.measureLeftovers()
	}
	return nil
}

func (p *process) measureLeftovers() error {
	p.unmeasured, p.leftovers.Group = 0, int(p.pid.Load())
	switch working, err := p.leftovers.Working(); {
	case err != nil:
		return fmt.Errorf("cannot tell whether the processes that it left are working: %w", err)
	case working:
		p.idle = 0
	case p.idle >= p.cmd.Grace:
		left := "a process"
		if lines := p.leftovers.Commands(); len(lines) > 0 {
			left = strings.Trim(fmt.Sprintf("%.100q", lines[:min(len(lines), maxNamed)]), "[]")
		}
		p.run.Reporter.Warn(p.run.Log, fmt.Sprintf("the %s left a process behind: %s held its output open but was idle for %s, so it was killed, "+
			"and whatever it had yet to print is missing. Make the script wait for it or end it, or raise stream.joindelay.milli (-1 waits for ever)",
			p.cmd.Role, left, p.cmd.Grace))
		p.run.Reporter.setDoubt(p.cmd.Role, "left a process behind")
		p.hangUp()
	}
	return nil
}

func (p *process) hangUp() {
	p.stdout.close(readEnd)
	p.stderr.close(readEnd)
}
