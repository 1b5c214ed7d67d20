// Package embedded runs a cluster of one machine inside a client's process. Its
// JobTracker and TaskTracker are the daemons of any other cluster, and talk the
// same IPC, over loopback and with a key that is stored nowhere. So a job
// behaves here as it will there.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/base/owned"
	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/impl/jobtrackerd"
	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/impl/rpc/tasklog"
	"github.com/systole/systole/impl/tasktrackerd"
	"github.com/systole/systole/impl/web"
	"github.com/systole/systole/linearizability/history"
)

// lookahead is deeper than a cluster's (S8), since no other tracker could run the maps that wait here.
const lookahead = 16

// Options configure a Cluster. All may be left out.
type Options struct {
	// Conf holds the TaskTracker's settings. By default it is sized to the machine.
	Conf *conf.Conf
	// Stamp is the leading digits of the job ids.
	Stamp    uint64
	Recorder *history.Recorder
	Logger   *slog.Logger
	// HTTP is the HOST:PORT of its web page, if it is to have one.
	HTTP string
}

// A Cluster is a running JobTracker and its one TaskTracker.
type Cluster struct {
	key         *clusterkey.Key
	jobTracker  *jobtrackerd.Daemon
	taskTracker *tasktrackerd.Daemon
	page        *web.Server
}

// Start starts a cluster, and removes what those of killed processes have left.
func Start(opts Options) (c *Cluster, err error) {
	log := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	proc.BecomeBatch()
	scratch := owned.ScratchHome()
	if dirs := conf.LocalDirs.Get(opts.Conf); len(dirs) > 0 {
		scratch = dirs[0]
	}
	tasktrackerd.Sweep(scratch, opts.Conf, log)
	c = &Cluster{key: clusterkey.Generate()}
	// The JobTracker gets none of the job's settings: a site's host lists and queues are about other machines.
	settings := conf.New()
	conf.Lookahead.Set(settings, lookahead)
	c.jobTracker, err = jobtrackerd.Start(jobtrackerd.Options{
		Throwaway: true, Embedded: true, State: scratch, Key: c.key, Stamp: opts.Stamp,
		Conf: settings, Logger: log.With("daemon", "jobtracker"),
	})
	if err != nil {
		return nil, fmt.Errorf("starting the embedded JobTracker in %s (%s): %w", scratch, conf.LocalDirs.Name(), err)
	}
	c.taskTracker, err = tasktrackerd.Start(tasktrackerd.Options{
		Throwaway: true, Dir: scratch, JobTracker: c.Address(), Key: c.key, SpareSlots: 1, OneJob: true,
		Conf: opts.Conf, Recorder: opts.Recorder, Logger: log.With("daemon", "tasktracker"),
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the embedded TaskTracker: %w", err), c.jobTracker.Close())
	}
	if opts.HTTP != "" {
		if c.page, err = web.Listen(opts.HTTP); err != nil {
			return nil, errors.Join(fmt.Errorf("-http: %w", err), c.Close())
		}
		c.page.Serve(web.JobTracker(c.jobTracker), log)
	}
	return c, nil
}

// Link opens the web page, if there is one. Its token dies with the cluster.
func (c *Cluster) Link() string {
	if c.page == nil {
		return ""
	}
	return c.page.Link(c.key.WebToken())
}

// Logs returns the attempts' logs.
func (c *Cluster) Logs() *tasklog.Store { return c.taskTracker.Logs() }

// Address returns the JobTracker's HOST:PORT.
func (c *Cluster) Address() string { return c.jobTracker.Address() }

// Key returns the key that a client needs.
func (c *Cluster) Key() *clusterkey.Key { return c.key }

// Watch returns a context that also ends when either daemon does, since nobody
// will restart it. Its cause then says why.
func (c *Cluster) Watch(parent context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(parent)
	watch := func(daemon string, wait func() error) {
		cancel(fmt.Errorf("the embedded %s stopped: %w", daemon, cmp.Or(wait(), context.Canceled)))
	}
	go watch("JobTracker", c.jobTracker.Wait)
	go watch("TaskTracker", c.taskTracker.Wait)
	return ctx
}

// Close leaves no process and no scratch file, and no staging folder of a job
// that has not ended.
func (c *Cluster) Close() error {
	if c.page != nil {
		c.page.Close()
	}
	// The tracker goes first, so that its goodbye is answered and no task writes after the clean-up.
	c.taskTracker.Leave()
	<-c.taskTracker.Left()
	c.jobTracker.Stop()
	return errors.Join(c.taskTracker.Wait(), c.jobTracker.Wait())
}
