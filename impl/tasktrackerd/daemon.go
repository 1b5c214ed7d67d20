// Package tasktrackerd is the TaskTracker daemon: the shell around
// protocol/tasktracker. It performs the core's effects, and feeds back what
// comes of them, and of watching the machine, as events.
//
// Whoever has an event steps the core, under one lock. No effect waits under
// that lock for a disk, a process or the network, so neither a task nor a
// removal can delay a heartbeat. The one exception is saving an incarnation,
// when the tracker has no session and no tasks.
package tasktrackerd

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/systole/systole/impl/base/clock"
	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/impl/data/shuffle"
	"github.com/systole/systole/impl/rpc"
	"github.com/systole/systole/impl/rpc/tasklog"
	"github.com/systole/systole/impl/task/runner"
	"github.com/systole/systole/impl/tasktrackerd/localdir"
	"github.com/systole/systole/impl/tasktrackerd/trackerdir"
	"github.com/systole/systole/linearizability/trace"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/tasktracker"
)

// A Daemon is a running TaskTracker.
type Daemon struct {
	opts  Options
	log   *slog.Logger
	home  *trackerdir.Dir
	local *localdir.Set
	logs  *tasklog.Store

	// What needs the key is made by connect and offer, around the first version check.
	connecting sync.Mutex
	listener   net.Listener
	server     *http.Server
	shuffle    *shuffle.Server
	jobTracker *rpc.Client
	// bulk carries large blobs, so that no heartbeat queues behind them.
	bulk         *rpc.Client
	pool         *runner.Pool
	shuffleBytes atomic.Int64

	// ctx ends with the core. Then the workers are awaited, and left and done are closed.
	ctx        context.Context
	cancel     context.CancelFunc
	workers    sync.WaitGroup
	left, done chan struct{}
	err        error

	mu       sync.Mutex
	core     *tasktracker.State
	trace    *trace.TaskTracker
	attempts map[protocol.AttemptID]*attempt
	jobs     map[protocol.JobID]*job
	counters Counters
	calls    calls
	// timer is set for wakeAt, unless that is 0.
	timer          *time.Timer
	wakeAt         protocol.Time
	watchingMemory bool
}

// Start starts a tracker. It does not wait for the JobTracker, which the
// tracker tries to reach for as long as it runs.
func Start(opts Options) (*Daemon, error) {
	m, err := thisMachine()
	if err != nil {
		return nil, err
	}
	if err := opts.complete(m.host); err != nil {
		return nil, err
	}
	config, err := coreConfig(opts.Name, opts.Conf, m.share(opts))
	if err != nil {
		return nil, err
	}
	d := &Daemon{
		opts: opts, log: opts.Logger, left: make(chan struct{}), done: make(chan struct{}),
		attempts: map[protocol.AttemptID]*attempt{}, jobs: map[protocol.JobID]*job{},
	}
	if err := d.openFolders(m.host); err != nil {
		return nil, err
	}
	if err := d.checkNetwork(); err != nil {
		return nil, errors.Join(err, d.closeFolders())
	}
	config.Node, config.Incarnation = d.home.Node(), d.home.Incarnation()
	now := clock.Now()
	d.core, d.trace = tasktracker.New(config, now), trace.StartTaskTracker(config, now, d.warn)
	d.ctx, d.cancel = context.WithCancel(context.Background())
	d.log.Info("starting", "name", opts.Name, "jobtracker", opts.JobTracker, "folder", d.home.Path(),
		"map_slots", config.Info.Slots[protocol.Map], "reduce_slots", config.Info.Slots[protocol.Reduce])
	d.timer = time.AfterFunc(time.Hour, d.tick)
	if opts.Throwaway {
		// A job is waiting, and nothing delays it more than the start of its first runner.
		_ = d.connect()   // The first call tries again, and reports the error.
		runtime.Gosched() // to the goroutine that forks
	}
	d.step(tasktracker.Tick{})
	d.startMonitors()
	go d.shutDown()
	return d, nil
}

// Sweep removes what killed throwaway trackers left in a Dir and in the local
// folders that c names. That may be what fills the disk, so it precedes any Start.
func Sweep(dir string, c *conf.Conf, log *slog.Logger) {
	err := trackerdir.Sweep(dir)
	for _, parent := range conf.LocalDirs.Get(c) {
		err = errors.Join(err, localdir.Sweep(parent))
	}
	if err != nil {
		log.Warn("cannot remove all that a killed job left", "cause", err)
	}
}

func (d *Daemon) openFolders(host string) (err error) {
	if err := d.prepareForUsers(append([]string{d.opts.Dir}, conf.LocalDirs.Get(d.opts.Conf)...)); err != nil {
		return err
	}
	if d.opts.Throwaway {
		d.home, err = trackerdir.Throwaway(d.opts.Dir)
	} else {
		d.home, err = trackerdir.Open(d.opts.Dir, host)
	}
	if err != nil {
		return err
	}
	if !d.opts.Throwaway {
		d.warn("cannot end all the processes that an earlier tracker left", proc.KillSurvivors(d.home.Path()))
	}
	c := d.opts.Conf
	parents := conf.LocalDirs.Get(c)
	if len(parents) == 0 {
		parents = []string{d.home.Path()}
	}
	if d.local, err = localdir.Open(parents, d.log); err != nil {
		return errors.Join(err, d.home.Close())
	}
	d.letUsersPass(parents)
	d.logs = tasklog.New(d.home.Logs(), conf.LogRetention.Get(c), conf.MaxLogBytes.Get(c))
	return nil
}

func (d *Daemon) closeFolders() error { return errors.Join(d.local.Close(), d.home.Close()) }

// shutDown releases everything once the core has exited.
func (d *Daemon) shutDown() {
	<-d.ctx.Done()
	d.workers.Wait()
	d.disconnect()
	close(d.left)
	d.warn("cannot remove all local files", d.closeFolders())
	close(d.done)
}

// Leave asks the tracker to stop its tasks and to tell the JobTracker, so that
// they are rescheduled at once. It does not wait.
func (d *Daemon) Leave() { d.step(tasktracker.Leave{}) }

// Left is closed once the tracker has no process and no connection, before it removes its files.
func (d *Daemon) Left() <-chan struct{} { return d.left }

// Wait returns when the tracker has ended and left no process or local file.
// The error is nil if it was asked to leave, and otherwise names the cause.
func (d *Daemon) Wait() error {
	<-d.done
	return d.err
}

// Close is Leave and then Wait.
func (d *Daemon) Close() error {
	d.Leave()
	return d.Wait()
}

// Logs returns the attempts' logs.
func (d *Daemon) Logs() *tasklog.Store { return d.logs }

// warn logs err, unless it is nil.
func (d *Daemon) warn(message string, err error) {
	if err != nil {
		d.log.Warn(message, "cause", err)
	}
}
