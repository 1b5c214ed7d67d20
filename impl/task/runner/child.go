package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/impl/task"
	"github.com/systole/systole/protocol"
)

const (
	// releaseAfter is how long an idle runner keeps its buffers.
	releaseAfter = 2 * time.Second
	// reapEvery is how often a running attempt's orphans are reaped.
	reapEvery = time.Second
	// brief is the time within which an attempt is mostly the start of its command.
	brief = 20 * time.Millisecond
	// briefStreak is how many of those in a row show that more will follow.
	briefStreak = 3
	// lastGrace is how long a task has to tidy up after its tracker has gone.
	lastGrace = 500 * time.Millisecond
)

// A Worker runs one attempt at a time, and may keep things for the next.
type Worker interface {
	Run(context.Context, task.Spec, task.Umbilical) (task.Result, error)
	// Release drops what was kept.
	Release()
}

// A child is the state of a runner process.
type child struct {
	worker Worker
	// warm is set while the worker may hold buffers, for attempts of kind.
	warm bool
	kind protocol.Kind
	// spare is the last attempt's folder, if it was untouched.
	spare *folder
}

// Invoked reports whether a Pool started this process. A Pool starts its own
// program, so a test binary that has one must check this first in TestMain.
func Invoked() bool { return len(os.Args) == 2 && os.Args[1] == Command }

// Serve is a runner's life, which lasts until its tracker hangs up or dies. The
// process must exit when it returns.
func Serve(worker Worker) error {
	socket, err := proc.ParentSocket()
	if err != nil {
		return err
	}
	if err := proc.BecomeReaper(); err != nil {
		return err
	}
	proc.BecomeBatch()
	if signal.Ignored(syscall.SIGINT) { // as it is in a shell's background, but must not be for scripts
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT)
	}
	orders := gob.NewDecoder(socket)
	var first order
	if err := orders.Decode(&first); err != nil {
		return fmt.Errorf("reading from the tracker: %w", err)
	}
	if first.Account != nil {
		if err := first.Account.Become(syscall.SIGCONT); err != nil {
			return err
		}
	}

	reports := newSender[report](socket)
	_ = reports.send(&report{}) // so that gob has learnt the types before an attempt waits for that

	ctx, hungUp := context.WithCancelCause(context.Background())
	// The tracker starts an attempt only after the last has ended, so there is always room.
	attempts := make(chan *umbilical, 1)
	go func() { hungUp(readOrders(ctx, orders, reports, attempts)) }()
	done := make(chan error, 1)
	go func() { done <- (&child{worker: worker}).work(ctx, attempts) }()

	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(lastGrace):
			// The task is stuck. Taking the lock for good stops it from forking again.
			syscall.ForkLock.RLock()
			err = proc.KillDescendants()
		}
	}
	if cause := context.Cause(ctx); err == nil && !errors.Is(cause, io.EOF) {
		err = fmt.Errorf("reading from the tracker: %w", cause)
	}
	return err
}

func readOrders(ctx context.Context, orders *gob.Decoder, reports *sender[report], attempts chan<- *umbilical) error {
	var job *protocol.Job
	var key *clusterkey.Key
	var current *umbilical
	for {
		var o order
		if err := orders.Decode(&o); err != nil {
			return err
		}
		if o.Start == nil {
			current.obey(&o)
			continue
		}
		if o.Start.Job == nil {
			o.Start.Job = job
		}
		if o.Key != nil {
			var err error
			if key, err = clusterkey.Parse(o.Key); err != nil {
				return fmt.Errorf("the job's key: %w", err)
			}
		}
		o.Start.key = key
		job, current = o.Start.Job, newUmbilical(ctx, o.Start, reports)
		attempts <- current
	}
}

// work runs attempts until ctx ends, or until one leaves a process that will not die.
func (c *child) work(ctx context.Context, attempts <-chan *umbilical) error {
	idle := time.NewTimer(releaseAfter)
	defer idle.Stop()
	defer c.dropSpare()
	processors := runtime.GOMAXPROCS(0)
	for streak := 0; ; {
		select {
		case u := <-attempts:
			widen := time.AfterFunc(brief, func() { runtime.GOMAXPROCS(processors) })
			end, err := c.run(u)
			if err != nil {
				return err
			}
			u.send(&report{End: &end})
			if streak++; !widen.Stop() {
				streak = 0
			} else if streak == briefStreak {
				// Brief attempts have nothing to do side by side, and waking other threads only slows them.
				runtime.GOMAXPROCS(1)
			}
			idle.Reset(releaseAfter)
		case <-idle.C:
			c.release()
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *child) release() {
	if c.warm {
		c.warm = false
		c.dropSpare()
		c.worker.Release()
		debug.FreeOSMemory()
	}
}

func (c *child) run(u *umbilical) (End, error) {
	a := u.attempt
	defer u.stop(nil)
	end := End{Attempt: a.Launch.Attempt}
	if c.kind != end.Attempt.Kind {
		c.worker.Release()
	}
	c.warm, c.kind = true, end.Attempt.Kind

	dir, err := c.folderFor(a)
	if err != nil {
		end.explain(u.ctx, fmt.Errorf("cannot make the attempt's folder: %w", err))
		return end, nil
	}
	log := u.openLog()
	stopReaping := every(reapEvery, proc.ReapOrphans)
	// With no process left, an untouched folder stays so.
	untouched := sync.OnceValue(func() bool { return proc.Childless() && dir.untouched() })
	end.Result, err = c.worker.Run(u.ctx, task.Spec{
		Job: a.Job, Launch: a.Launch, Maps: a.Maps, JobDir: a.JobDir, MapOutput: a.MapOutput,
		WorkDir: a.Dir, Untouched: untouched, TmpDir: dir.tmpDir(), SpillDir: spillDir(a.Dir), Stderr: log, Key: a.key,
	}, u)
	stopReaping()
	end.explain(u.ctx, err)

	if err = proc.KillDescendants(); untouched() || dir.untouched() {
		c.spare = dir
	} else if err := dir.remove(); err != nil {
		// That is no reason to do the work again. The folder goes with its job's.
		fmt.Fprintf(log, "systole: cannot remove the attempt's folder: %v\n", err)
	}
	end.Logged = log.close()
	return end, err
}

func (c *child) folderFor(a *Attempt) (*folder, error) {
	if dir := c.spare; dir != nil && dir.reuse(a) {
		c.spare = nil
		return dir, nil
	}
	c.dropSpare()
	return makeFolder(a)
}

func (c *child) dropSpare() {
	if c.spare != nil {
		_ = c.spare.remove() // What is left goes with its job's folder.
		c.spare = nil
	}
}

// explain fills in what the tracker is told of a task's error.
func (e *End) explain(ctx context.Context, err error) {
	failure, explained := errors.AsType[*task.Failure](err)
	stopped, spoke := errors.AsType[*task.Stopped](err)
	switch {
	case err == nil:
		e.State = protocol.Succeeded
	case spoke:
		e.State, e.Diagnostics = protocol.Killed, protocol.Diagnostics{Cause: errStopped.Error(), Stderr: stopped.Stderr}
	case ctx.Err() != nil:
		e.State, e.Diagnostics.Cause = protocol.Killed, errStopped.Error()
	case explained:
		e.State, e.Culprit, e.Diagnostics = protocol.Failed, failure.Culprit, failure.Diagnostics
	default:
		e.State, e.Diagnostics.Cause = protocol.Failed, err.Error()
	}
}

// every calls f once a period until stop is called. It starts no goroutine
// before the first period has passed, which most attempts never see.
func every(period time.Duration, f func()) (stop func()) {
	stopped := make(chan struct{})
	first := time.AfterFunc(period, func() {
		for {
			f()
			select {
			case <-time.After(period):
			case <-stopped:
				return
			}
		}
	})
	return func() {
		first.Stop()
		close(stopped)
	}
}
