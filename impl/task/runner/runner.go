package runner

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/protocol"
)

// A runner is the pool's view of one runner process. Its fields are guarded by
// pool.mu, which every method needs unless it says that it takes it.
type runner struct {
	pool   *Pool
	serial int
	// account is the only one that the process serves.
	account *proc.Account

	// process is nil until it has started, and pid is 0 unless it is safe to signal.
	process *process
	pid     int
	// killed is set once the pool has given up on the process.
	killed bool

	// outbox holds the orders that the writer has yet to send, and posted wakes it. A nil one hangs up.
	outbox []*order
	posted chan struct{}

	// keyed is the job whose key the process has.
	keyed *protocol.Job
	// job, files and kind are those of the last attempt.
	job     *protocol.Job
	files   string
	kind    protocol.Kind
	current *assignment
	timer   *time.Timer
}

// An assignment is an attempt that a runner has been given.
type assignment struct {
	id     protocol.AttemptID
	dir    string
	remove func(path string) error
	// log takes what the runner relays.
	log      *cappedLog
	stopping bool
	// progress is the last reported. Only the supervisor uses it.
	progress protocol.Progress
	// ctx ends the attempt's map event queries.
	ctx    context.Context
	cancel context.CancelFunc
}

// affinity ranks r for an attempt. The kind counts most, because a runner keeps
// the buffers of its last kind: so no more hold a map's than there are map slots.
func (r *runner) affinity(a *Attempt) int {
	switch sameKind := r.kind == a.Launch.Attempt.Kind; {
	case r.job == nil:
		return 1
	case sameKind && r.job == a.Job && r.files == a.Files:
		return 4 // Its spare folder links to them.
	case sameKind && r.job == a.Job:
		return 3
	case sameKind:
		return 2
	default:
		return 0
	}
}

func (r *runner) assign(a Attempt) {
	r.stopTimer()
	ctx, cancel := context.WithCancel(context.Background())
	r.current = &assignment{id: a.Launch.Attempt, dir: a.Dir, remove: a.Remove, log: newLog(a.Log, a.LogLimit), ctx: ctx, cancel: cancel}
	start := &order{Start: &a, Key: r.newKey(&a)}
	if r.job == a.Job {
		a.Job = nil
	} else {
		r.job = a.Job
	}
	r.kind, r.files = a.Launch.Attempt.Kind, a.Files
	r.post(start)
}

// unassign returns the attempt that r had, if any.
func (r *runner) unassign() *assignment {
	r.stopTimer()
	a := r.current
	if a != nil {
		r.current = nil
		delete(r.pool.busy, a.id)
		a.cancel()
	}
	return a
}

func (r *runner) stop() {
	if !r.current.stopping {
		r.current.stopping = true
		r.post(&order{Stop: true})
		r.after(r.pool.opts.StopTimeout, r.kill)
	}
}

// dismiss ends a runner that has no attempt.
func (r *runner) dismiss() {
	r.pool.removeIdle(r)
	if r.job == nil {
		r.kill() // It may still be starting up, and has nothing to put away.
		return
	}
	r.post(nil)
	r.after(r.pool.opts.StopTimeout, r.kill)
}

func (r *runner) kill() {
	r.killed = true
	if r.pid != 0 {
		proc.Kill(r.pid)
		// A process that is stuck in the kernel does not even close its socket.
		_ = r.process.Socket.SetReadDeadline(time.Now())
	}
}

// after replaces r's timer with one that calls f under the lock.
func (r *runner) after(d time.Duration, f func()) {
	r.stopTimer()
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		r.pool.mu.Lock()
		defer r.pool.mu.Unlock()
		if r.timer == timer {
			f()
		}
	})
	r.timer = timer
}

func (r *runner) stopTimer() {
	if r.timer != nil {
		r.timer.Stop()
		r.timer = nil
	}
}

// post queues an order. A runner that does not read holds up only its writer.
func (r *runner) post(o *order) {
	r.outbox = append(r.outbox, o)
	select {
	case r.posted <- struct{}{}:
	default:
	}
}

// write sends what is posted, until the process is gone. It takes the lock.
func (r *runner) write(to *process, gone <-chan struct{}) {
	for orders := newSender[order](to.Socket); ; {
		select {
		case <-r.posted:
		case <-gone:
			return
		}
		r.pool.mu.Lock()
		due := r.outbox
		r.outbox = nil
		r.pool.mu.Unlock()
		for _, o := range due {
			// After a failure too, hanging up makes the runner exit, which ends its attempt.
			if o == nil || orders.send(o) != nil {
				to.HangUp()
			}
		}
	}
}

// supervise is the runner's goroutine, from before its start until after its
// death. It takes the lock.
func (r *runner) supervise() {
	p := r.pool
	started, err := startProcess(p.family, r.serial, r.account)
	if err != nil {
		r.bury(nil, protocol.Diagnostics{Cause: "cannot start a runner process: " + err.Error()})
		return
	}
	gone := make(chan struct{})
	defer close(gone)
	go r.write(started, gone)
	p.mu.Lock()
	r.process, r.pid = started, started.Pid
	if r.killed {
		r.kill()
	}
	p.mu.Unlock()

	reports := gob.NewDecoder(started.Socket)
	for err = reports.Decode(new(report)); err == nil; {
		var next report
		if err = reports.Decode(&next); err == nil {
			err = r.deliver(&next)
		}
	}

	p.mu.Lock()
	p.removeIdle(r)
	expected := r.killed || r.current == nil
	r.kill()
	r.pid = 0 // Once it is reaped, the id may be another process's.
	p.mu.Unlock()
	death := started.reap()
	if !expected {
		p.opts.Logger.Warn("lost a runner", "cause", death.Cause, "socket", err, "stderr", death.Stderr)
	}
	r.bury(started, death)
}

// deliver passes a report to the tracker. It takes the lock.
func (r *runner) deliver(m *report) error {
	p, tracker := r.pool, r.pool.opts.Tracker
	p.mu.Lock()
	a := r.current
	if a != nil && !m.concerns(a.id) {
		p.mu.Unlock()
		return errors.New("a runner reported on an attempt that is not its own")
	}
	if a != nil && m.End != nil {
		// The runner is idle before the tracker hears, so that the next attempt gets it.
		r.unassign()
		p.rest(r)
	}
	p.mu.Unlock()

	switch {
	case a == nil:
		return errors.New("an idle runner sent a report")
	case m.End != nil:
		m.End.Logged = a.log.close() || m.End.Logged
		tracker.Ended(*m.End)
	case m.Log != nil:
		_, _ = a.log.Write(m.Log) // It never fails.
	case m.Progress != nil:
		a.progress = *m.Progress
		tracker.Progressed(a.id, a.progress)
	case m.Ready != nil:
		tracker.ReadyToCommit(a.id, m.Ready.Digest, m.Ready.Counters)
	case m.FetchFailure != nil:
		tracker.FetchFailed(*m.FetchFailure)
	case m.Query != nil:
		go r.answer(a, m.Query)
	}
	return nil
}

// answer serves a reduce's query. It takes the lock.
func (r *runner) answer(a *assignment, q *eventsQuery) {
	events, err := r.pool.opts.Tracker.MapEvents(a.ctx, a.id, q.From)
	answer := &eventsAnswer{ID: q.ID, Events: events}
	if err != nil {
		answer.Error = "the tracker has no map events: " + err.Error()
	}
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	if r.current == a {
		r.post(&order{Answer: answer})
	}
}

// bury does for a dead runner's attempt what the runner would have done. started
// is nil if it never started. It takes the lock.
func (r *runner) bury(started *process, death protocol.Diagnostics) {
	p := r.pool
	p.mu.Lock()
	p.removeIdle(r)
	a := r.unassign()
	p.mu.Unlock()
	if a == nil {
		return
	}
	end := End{Attempt: a.id, State: protocol.Failed, Diagnostics: death}
	if a.stopping {
		end = killed(a.id)
	}
	end.Progress = a.progress
	if started != nil {
		end.Logged = true
		a.log.close()
		if err := errors.Join(started.mark.Kill(), a.remove(a.dir), a.remove(spillDir(a.dir))); err != nil {
			p.opts.Logger.Error("cannot clean up after a dead runner", "attempt", a.id, "error", err)
			end.Diagnostics.Cause += fmt.Sprintf(" (and cleaning up failed: %v)", err)
		}
	}
	p.opts.Tracker.Ended(end)
}
