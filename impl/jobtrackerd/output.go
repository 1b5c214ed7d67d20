package jobtrackerd

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"syscall"
	"time"

	"github.com/systole/systole/impl/base/clock"
	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/base/owned"
	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/impl/jobtrackerd/journal"
	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/output"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/jobtracker"
)

// abandonTimeout is how long a store that does not answer may delay an exit.
const abandonTimeout = 30 * time.Second

func (d *Daemon) workOnOutput(work jobtracker.OutputWork) {
	done := jobtracker.OutputDone{Job: work.Job.ID}
	var epoch protocol.Epoch
	d.look(func(core *state) { epoch = core.Welcome().Epoch })
	err := d.commit(d.ctx, epoch, work)
	if d.ending() && (err != nil || !d.opts.Throwaway) {
		return // It was cut short, if only in its tidying up, and has not failed. The next epoch repeats it.
	} else if err != nil {
		done.Error, done.Fault = err.Error(), faultOf(work.Op, err)
	}
	d.step(done)
}

// faultOf takes an error for one that may pass, unless the storage says otherwise.
// But a user who may not write the output at all is told at once.
func faultOf(op jobtracker.OutputOp, err error) jobtracker.OutputFault {
	if op == jobtracker.Setup && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
		return storage.FaultOf(err, jobtracker.Permanent)
	}
	return storage.FaultOf(err, jobtracker.Unreachable)
}

func (d *Daemon) commit(ctx context.Context, epoch protocol.Epoch, work jobtracker.OutputWork) error {
	w, log := outputWork{OutputWork: work, Epoch: epoch, Elected: d.term != forLife{}}, d.log.With("id", work.Job.ID.String())
	w.Forgetful = d.opts.Throwaway && !work.Job.Output.Overwrite
	w.Submitted, w.Recovered = d.recovered[work.Job.ID]
	switch account, err := proc.AccountFor(ctx, work.Job, conf.Users.Get(d.opts.Conf)); {
	case work.Op == jobtracker.Setup && !w.Recovered && errors.Is(err, proc.ErrNoAccount):
		// A job that ran under another leader is worth the wait for its account to be made here.
		return storage.WithFault(err, jobtracker.Permanent)
	case err != nil:
		return err
	case account != nil:
		return d.delegate(ctx, w, account, log)
	}
	return w.do(ctx, d.confirm, log)
}

// An outputWork is all that it takes to do the core's, in any process.
type outputWork struct {
	jobtracker.OutputWork
	// Submitted is known only for a job that was Recovered from an earlier epoch.
	Submitted protocol.Time
	Recovered bool
	Epoch     protocol.Epoch
	// Elected says that a successor may start while this JobTracker lives.
	Elected bool
	// Forgetful says that the journal is not synced.
	Forgetful bool
}

func (w outputWork) do(ctx context.Context, confirm func(context.Context) error, log *slog.Logger) error {
	by := storage.Leader{Epoch: w.Epoch, Forgetful: w.Forgetful}
	if w.Elected {
		by.Confirm = confirm
	}
	committer, err := output.NewCommitter(w.Job, by, log)
	switch {
	case err != nil:
		return err
	case w.Op == jobtracker.Setup:
		if err := w.checkNotOvertaken(ctx); err != nil {
			return err
		}
		return committer.Setup(ctx)
	case w.Op == jobtracker.Publish:
		return committer.Publish(ctx, w.Winners)
	}
	return committer.Abort(ctx)
}

// abandonJobs removes the staging folders of a cluster that will have no next epoch.
func (d *Daemon) abandonJobs(core *state) {
	ctx, cancel := context.WithTimeout(context.Background(), abandonTimeout)
	defer cancel()
	for _, status := range core.Jobs() {
		if !status.State.Terminal() {
			job, _ := core.Job(protocol.JobRequest{Job: status.ID})
			d.warn("cannot remove the staging folder "+job.Output.Staging, d.commit(ctx, core.Welcome().Epoch, jobtracker.OutputWork{Op: jobtracker.Abort, Job: job}))
		}
	}
}

// sweepThrowaways cleans up after the throwaway JobTrackers whose processes were killed.
func (d *Daemon) sweepThrowaways() {
	d.warn("cannot remove what a killed job left", owned.Sweep(d.opts.State, throwawayKind, func(dir *owned.Dir) {
		left, records, err := journal.Open(journal.Bolt, dir)
		if err == nil {
			core, _ := jobtracker.New(jobtracker.DefaultConfig(), records, clock.Now())
			d.abandonJobs(core)
			err = left.Close()
		}
		d.warn("cannot read the journal of a killed job", err)
	}))
}
