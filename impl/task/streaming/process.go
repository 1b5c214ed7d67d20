package streaming

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/systole/systole/impl/base/proc"
)

// A Run is one execution of a Command.
type Run struct {
	Dir   string
	Env   []string
	Input Source
	// Output reads the command's stdout to its end.
	Output func(io.Reader) error
	// Reporter takes the reporter lines of stderr, and Log the rest. Without a
	// Reporter, Log takes everything.
	Reporter *Reporter
	Log      io.Writer
	// Moved is called whenever bytes pass through one of the pipes.
	Moved func()
	// Taken, if it is set, is told how many bytes of Input the command has read.
	Taken *int64
	// Singly holds each block of Input back until the command has read the last, where the system can tell.
	Singly bool
}

// A process is a running command. The goroutine that called Run reads both of
// its outputs, and a second one writes its input unless that is tiny.
type process struct {
	cmd                   *Command
	run                   Run
	stdin, stdout, stderr pipe
	scanner               stderrScanner
	drain
	started time.Time

	// pid is set once the process has started, and until its group has been killed for good.
	pid atomic.Int64
	// over tells the feeder to stop.
	over     atomic.Bool
	feeding  sync.WaitGroup
	inputErr error
	written  int64

	exited bool
	status syscall.WaitStatus
	usage  syscall.Rusage
}

// Run runs the command to its end, and leaves nothing of its process group. The
// error is the input's own, or a *CommandError, which wraps ctx's cause if that ended it.
func (c *Command) Run(ctx context.Context, run Run) error {
	block, err := run.Input.Next()
	last := err == io.EOF
	if err != nil && !last {
		return err
	}
	closed := pipe{-1, -1}
	p := &process{
		cmd: c, run: run, stdin: closed, stdout: closed, stderr: closed,
		scanner: stderrScanner{prefix: []byte(c.ReporterPrefix), reporter: run.Reporter, log: run.Log},
	}
	defer p.release()
	if err := p.start(block, last); err != nil {
		return c.startError(run, err)
	}
	defer context.AfterFunc(ctx, p.kill)()

	outputErr := run.Output(p)
	// If the output was read to its end, a failure of the command explains more than its output does.
	abandoned := !p.drained()
	if abandoned {
		p.kill()
	}
	outputErr = errors.Join(outputErr, p.reap(0))
	p.stop()
	switch {
	case ctx.Err() != nil:
		return p.outputError(context.Cause(ctx))
	case p.inputErr != nil:
		return p.inputErr
	case !abandoned && p.status != 0 && !c.IgnoreStatus:
		return p.exitError()
	case outputErr != nil:
		return p.outputError(outputErr)
	case p.status.Signaled() || p.status.ExitStatus() >= statusNotFound:
		run.Reporter.setDoubt(c.Role, "was killed, or could not start a program")
	}
	return nil
}

func (p *process) start(block []byte, last bool) error {
	for _, end := range []*pipe{&p.stdin, &p.stdout, &p.stderr} {
		opened, err := newPipe()
		if err != nil {
			return fmt.Errorf("making a pipe: %w", err)
		}
		*end = opened
	}
	// An input that fits its pipe is there before the command asks for it.
	whole := last && len(block) <= smallestPipe
	if whole {
		if err := p.preload(block); err != nil {
			return err
		}
	}
	pid, err := p.cmd.start(p.run.Dir, p.run.Env, p.stdin[readEnd], p.stdout[writeEnd], p.stderr[writeEnd])
	if err != nil {
		return err
	}
	p.pid.Store(int64(pid))
	p.started = time.Now()
	p.checked = p.started
	if !whole {
		err = p.startFeeding(block, last)
	}
	if p.run.Taken == nil {
		p.stdin.close(readEnd)
	}
	p.stdout.close(writeEnd)
	p.stderr.close(writeEnd)
	if err != nil {
		p.kill()
		return errors.Join(err, p.reap(0))
	}
	return nil
}

func (p *process) kill() {
	p.over.Store(true)
	if pid := int(p.pid.Load()); pid != 0 {
		proc.KillGroup(pid)
	}
}

// reap collects the exit status, or with WNOHANG only looks for it.
func (p *process) reap(flags int) (err error) {
	if !p.exited {
		p.exited, err = proc.Wait(int(p.pid.Load()), flags, &p.status, &p.usage)
	}
	return err
}

// stop ends whatever the command left running, and then the feeder.
func (p *process) stop() {
	p.kill()
	p.pid.Store(0)
	unread := p.emptyStdin()
	p.feeding.Wait()
	if p.run.Taken != nil {
		*p.run.Taken = p.written - unread
	}
}

// emptyStdin reads what the command has left of its input, if that end of the pipe was kept.
func (p *process) emptyStdin() (unread int64) {
	for fd := p.stdin[readEnd]; fd >= 0; {
		var buf [stderrChunk]byte
		if n, err := syscall.Read(fd, buf[:]); n > 0 {
			unread += int64(n)
		} else if !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	return unread
}

func (p *process) release() {
	for _, each := range []*pipe{&p.stdin, &p.stdout, &p.stderr} {
		each.close(readEnd)
		each.close(writeEnd)
	}
}
