// Package client submits a job, to a JobTracker or to a cluster embedded in its
// own process, and follows it to its end. It prints nothing.
package client

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/systole/systole/impl/client/lastrun"
	"github.com/systole/systole/impl/client/submit"
	"github.com/systole/systole/impl/jobtrackerd/jobhistory"
	"github.com/systole/systole/impl/rpc"
	"github.com/systole/systole/impl/task/runner/early"
	"github.com/systole/systole/linearizability/history"
	"github.com/systole/systole/protocol"
)

const (
	// tickInterval is how often the Observer may act on the time alone.
	tickInterval = 200 * time.Millisecond
	// farewellTimeout bounds each thing that a client still does once it has
	// been interrupted or its job is over.
	farewellTimeout = 20 * time.Second
)

// An Observer hears what becomes of a job.
type Observer interface {
	Submitting(protocol.JobID)
	// Accepted has the link to the job's page, if there is one.
	Accepted(id protocol.JobID, link string)
	// Observe gets each change, and last the outcome. Tick comes in between, on the same goroutine.
	Observe(report *protocol.JobReport, now time.Time)
	Tick(now time.Time)
	// Away says that the JobTracker does not answer. It and Warn may come from any goroutine.
	Away(error)
	Warn(string)
	// With -reuse, Unchanged comes in place of all the rest, or Reused after the outcome.
	Unchanged(earlier *protocol.JobStatus)
	Reused(lastrun.Report)
}

// A Job takes one request from its plan to its outcome.
type Job struct {
	Request *submit.Request
	Plan    *submit.Plan
	// Background leaves a job to its JobTracker once it is accepted.
	Background bool
	// Side keeps a job out of the history, unless it fails.
	Side     bool
	Observer Observer
	// Recorder may be nil.
	Recorder *history.Recorder
	// Logger takes the log of embedded daemons. Without it, the Observer gets their warnings.
	Logger *slog.Logger
	// HTTP is where an embedded job serves its page, if anywhere.
	HTTP string
	// Stderr, if it is set, gets each line that an embedded job's scripts write there, soon after.
	Stderr func(attempt protocol.AttemptID, line string)

	conn *connection
	// page returns the URL of the cluster's page, or "". It may be nil.
	page func(context.Context) string
	// logs is nil on a cluster.
	logs   *localLogs
	status protocol.JobStatus
	// lastRun is nil without -reuse.
	lastRun *lastrun.Run
	where   lastrun.Where
}

// Run returns nil once the job has ended, well or badly. If ctx ends first, it kills the job.
func (j *Job) Run(ctx context.Context) error {
	if j.Request.JobTracker == "" {
		return j.runEmbedded(ctx)
	}
	early.Dismiss()
	return j.runOnCluster(ctx)
}

func (j *Job) submit(ctx context.Context) (err error) {
	job := j.Plan.Job
	job.User = cmp.Or(j.conn.user, job.User) // as the JobTracker will
	if job.ID, err = firstCall(ctx, j.conn.jt.NewJobID); err != nil {
		return err
	}
	if err := j.conn.warnOfIgnoredLimits(ctx, job); err != nil {
		return err
	}
	j.Observer.Submitting(job.ID)
	calling, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	answered := make(chan struct{})
	defer func() { hangUp(); <-answered }()
	var answer error
	go func() {
		defer close(answered)
		answer = j.conn.submit(ctx, calling, j.Plan)
	}()
	select {
	case <-answered:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		j.withdraw(ctx, answered)
		return context.Cause(ctx)
	}
	if answer == nil {
		j.Observer.Accepted(job.ID, j.link(ctx))
	}
	return answer
}

func (j *Job) link(ctx context.Context) string {
	if j.page != nil {
		if page := j.page(ctx); page != "" {
			return page + "#" + j.Plan.Job.ID.String()
		}
	}
	return ""
}

// withdraw kills a job whose submission may still be on its way (J6).
func (j *Job) withdraw(ctx context.Context, answered <-chan struct{}) {
	j.warn("Killing job %s: %v", j.Plan.Job.ID, context.Cause(ctx))
	err := j.kill(ctx)
	if rpc.Refused(err, protocol.NotFound) { // An older JobTracker forgets a kill that comes first.
		<-answered
		err = j.kill(ctx)
	}
	if rpc.Refused(err, protocol.TooLate) {
		j.warn("It is too late to kill the job: %v", err)
	}
}

// follow reports the job's progress until it is over. When ctx ends it kills
// the job, and waits a while for the JobTracker to clean up.
func (j *Job) follow(ctx context.Context) error {
	watching, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	reports, ended := make(chan protocol.JobReport), make(chan error)
	go func() { ended <- j.conn.watch(watching, j.Plan.Job.ID, reports) }()

	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	var giveUp <-chan time.Time
	for interrupted := ctx.Done(); ; {
		select {
		case report := <-reports:
			j.status = report.Status
			j.Observer.Observe(&report, time.Now())
		case now := <-ticker.C:
			j.logs.relay(j.Stderr, false)
			j.Observer.Tick(now)
		case <-interrupted:
			interrupted, giveUp = nil, time.After(farewellTimeout)
			j.warn("Killing job %s: %v", j.Plan.Job.ID, context.Cause(ctx))
			_ = j.kill(ctx) // Its outcome tells the rest.
		case <-giveUp:
			stop(fmt.Errorf("%s has not ended yet; check on it with: systole job -status %[1]s", j.Plan.Job.ID))
		case err := <-ended:
			j.logs.relay(j.Stderr, true)
			if err == nil {
				j.reportReuse(ctx)
			}
			return err
		}
	}
}

// kill ends the job. It warns of an error, unless the job is unknown or past killing.
func (j *Job) kill(ctx context.Context) error {
	ctx, cancel := farewell(ctx)
	defer cancel()
	id := j.Plan.Job.ID
	err := j.conn.persist(ctx, func() error { return j.conn.jt.KillJob(ctx, id) })
	if err != nil && !rpc.Refused(err, protocol.NotFound) && !rpc.Refused(err, protocol.TooLate) {
		j.warn("The job could not be killed: %v\nTry again with: systole job -kill %s", err, id)
	}
	return err
}

// farewell returns a context for what must be done although ctx may have ended.
func farewell(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
}

// save leaves the job's record in the history, for `job` and `replay`.
func (j *Job) save(ctx context.Context, h *jobhistory.History) error {
	ctx, cancel := farewell(ctx)
	defer cancel()
	if j.Side && j.status.State == protocol.JobSucceeded {
		return nil
	}
	attempts, err := j.conn.jt.AllAttempts(ctx, j.status.ID)
	if err != nil {
		return err
	}
	shipments := map[protocol.BlobID]*submit.Shipment{}
	for _, s := range j.Plan.Shipments {
		shipments[s.Blob] = s
	}
	copyLog := func(a *protocol.AttemptInfo, w io.Writer) error { return j.conn.jt.CopyLog(ctx, a, w) }
	if j.logs != nil {
		copyLog = j.logs.copy
	}
	return h.Save(&jobhistory.Ended{
		Job: j.Plan.Job, Status: j.status, Attempts: attempts,
		CopyBlob: func(file protocol.ShippedFile, w io.Writer) error { return shipments[file.Blob].Copy(ctx, w) },
		CopyLog:  copyLog, AllLogs: j.logs != nil,
	})
}

// unsaved warns that the job cannot be looked up later, if err says so.
func (j *Job) unsaved(err error) {
	if err != nil {
		j.warn("The job is not kept in the history, so `systole job` and `systole replay` may not find it: %v", err)
	}
}

func (j *Job) warn(format string, args ...any) { j.Observer.Warn(fmt.Sprintf(format, args...)) }
