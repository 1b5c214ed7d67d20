package tasktrackerd

import (
	"errors"

	"github.com/systole/systole/impl/base/clock"
	"github.com/systole/systole/impl/base/notice"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/tasktracker"
)

// step gives the core an event, and performs the effects.
func (d *Daemon) step(event tasktracker.Event) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stepLocked(event)
}

func (d *Daemon) stepLocked(event tasktracker.Event) {
	now := clock.Now()
	e := d.core.Step(now, event)
	d.trace.Step(now, event, &e)
	notice.Log(d.log, "attempt", e.Log)
	d.supervise(&e)
	if e.SaveIncarnation != 0 {
		if err := d.saveIncarnation(e.SaveIncarnation); err != nil {
			d.stepLocked(tasktracker.Fatal{Message: "cannot save the tracker's incarnation: " + err.Error()})
			return
		}
	}
	d.send(&e)
	d.wake(e.WakeAt)
	if e.Exit != nil {
		d.exit(e.Exit.Error)
	}
}

// saveIncarnation makes room if it must: the disk may be full of the last incarnation's files.
func (d *Daemon) saveIncarnation(n protocol.Incarnation) error {
	if d.home.SaveIncarnation(n) == nil {
		return nil
	}
	d.warn("cannot remove all local files", d.local.Reclaim())
	return d.home.SaveIncarnation(n)
}

// supervise performs the effects on attempts and their files.
func (d *Daemon) supervise(e *tasktracker.Effects) {
	for _, id := range e.Stop {
		d.attempts[id].cancel()
		d.pool.Stop(id)
	}
	for _, id := range e.Commit {
		d.pool.Commit(id)
	}
	for _, discard := range e.Discard {
		d.local.Discard(discard.Attempt)
		if discard.Output {
			d.discardOutput(discard.Attempt)
		}
	}
	for _, id := range e.Purge {
		delete(d.jobs, id)
		d.local.Purge(id)
		d.shuffle.Purge(id)
		if d.opts.OneJob {
			d.pool.DismissIdle()
		}
	}
	for _, launch := range e.Start {
		d.start(launch)
	}
	if len(e.Start) > 0 && !d.watchingMemory && d.core.WatchesMemory() {
		d.watchingMemory = true
		d.workers.Go(d.watchMemory)
	}
}

// wake sets the timer. An extra Tick does no harm, so it is never put off.
func (d *Daemon) wake(at protocol.Time) {
	if at != 0 && (d.wakeAt == 0 || at < d.wakeAt) {
		d.wakeAt = at
		d.timer.Reset(clock.Until(at))
	}
}

func (d *Daemon) tick() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wakeAt = 0
	d.stepLocked(tasktracker.Tick{})
}

func (d *Daemon) exit(cause string) {
	if cause != "" {
		d.err = errors.New(cause)
	}
	d.timer.Stop()
	d.cancel()
}
