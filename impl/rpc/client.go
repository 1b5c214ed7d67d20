// Package rpc is the JobTracker's client, as trackers and commands use it. It
// gives each method of protocol/wire its types, and records the calls that
// systole-check verifies.
package rpc

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/impl/rpc/ipc"
	"github.com/systole/systole/impl/rpc/tasklog"
	"github.com/systole/systole/linearizability/history"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/wire"
)

// Options configure a Client. Only Key is required.
type Options struct {
	Key      *clusterkey.Key
	Recorder *history.Recorder
}

// A Client calls a JobTracker, or the leader among several, over one connection, which it
// makes when needed. It never repeats a call that may have arrived. A refusal is a *protocol.Error, and Transient sorts
// out the other errors. A parked call waits until it has news or ctx ends.
// A Client is safe for concurrent use.
type Client struct {
	conn     line
	key      *clusterkey.Key
	recorder *history.Recorder
}

// A line is an *ipc.Client or a *follower.
type line interface {
	Call(ctx context.Context, method ipc.Method, body []byte) ([]byte, error)
	Address() string
	Close() error
}

// NewClient returns a client of the JobTracker at a HOST:PORT, or at one of several between commas.
func NewClient(addresses string, opts Options) *Client {
	c, options := &Client{key: opts.Key, recorder: opts.Recorder}, ipc.ClientOptions{Key: opts.Key}
	if list := splitAddresses(addresses); len(list) > 1 {
		c.conn = newFollower(list, options)
	} else {
		c.conn = ipc.NewClient(strings.Join(list, ""), options)
	}
	return c
}

// Address returns the HOST:PORT of the JobTracker that is called now.
func (c *Client) Address() string { return c.conn.Address() }

// Close fails the calls in flight, and all later ones.
func (c *Client) Close() error { return c.conn.Close() }

// Transient reports whether a call got no answer, for a reason that may pass:
// a broken connection, a restart or a deadline. The call may have taken effect.
func Transient(err error) bool {
	_, unanswered := errors.AsType[*ipc.CallError](err)
	_, wrongKey := errors.AsType[*clusterkey.WrongKeyError](err)
	return unanswered && !wrongKey && !errors.Is(err, context.Canceled) &&
		!errors.Is(err, ipc.ErrTooLarge) && !errors.Is(err, ipc.ErrIncompatible) && !errors.Is(err, ipc.ErrClosed)
}

// Refused reports whether err is the JobTracker's refusal with the given code.
func Refused(err error, code protocol.ErrorCode) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && refusal.Code == code
}

func call[Req, Resp any](ctx context.Context, c *Client, m wire.Method[Req, Resp], request *Req) (Resp, error) {
	return exchange(ctx, c.conn, m, request)
}

func exchange[Req, Resp any](ctx context.Context, conn line, m wire.Method[Req, Resp], request *Req) (response Resp, err error) {
	reply, err := conn.Call(ctx, ipc.Method(m.Number), m.Request.Encode(request))
	if err != nil {
		return response, err
	}
	return m.DecodeReply(reply)
}

func tell[Req any](ctx context.Context, c *Client, m wire.Method[Req, wire.None], request *Req) error {
	_, err := call(ctx, c, m, request)
	return err
}

// CheckVersion learns the JobTracker's version, cluster, epoch and expiry.
func (c *Client) CheckVersion(ctx context.Context) (protocol.Welcome, error) {
	return call(ctx, c, wire.CallCheckVersion, &wire.None{})
}

// Heartbeat sends h once.
func (c *Client) Heartbeat(ctx context.Context, h *protocol.Heartbeat) (protocol.HeartbeatResponse, error) {
	pending := c.recorder.Heartbeat(h)
	response, err := call(ctx, c, wire.CallHeartbeat, h)
	if err == nil {
		pending.Reply(&response)
	}
	return response, err
}

// AwaitNews is parked until the session should beat early. A prompt that came
// since the session's last heartbeat answers it at once, but only once.
func (c *Client) AwaitNews(ctx context.Context, session protocol.Session) error {
	return tell(ctx, c, wire.CallAwaitNews, &session)
}

// ReportError has a tracker's fatal error logged by the JobTracker.
func (c *Client) ReportError(ctx context.Context, e protocol.TrackerError) error {
	return tell(ctx, c, wire.CallReportError, &e)
}

// MapEvents is parked until the job has events past the query's cursor. A query
// from another epoch, the zero cursor included, is answered at once.
func (c *Client) MapEvents(ctx context.Context, query protocol.MapEventQuery) (protocol.MapEventPage, error) {
	page, err := call(ctx, c, wire.CallMapEvents, &query)
	for i := range page.Events {
		c.locate(&page.Events[i].Address)
	}
	return page, err
}

// GetJob returns a job as it was submitted.
func (c *Client) GetJob(ctx context.Context, request protocol.JobRequest) (*protocol.Job, error) {
	job, err := call(ctx, c, wire.CallGetJob, &request)
	if err != nil {
		return nil, err
	}
	return &job, nil
}

// NewJobID returns an id that no other job has.
func (c *Client) NewJobID(ctx context.Context) (protocol.JobID, error) {
	return call(ctx, c, wire.CallNewJobID, &wire.None{})
}

// Submit hands over a job whose files have been uploaded. It may be repeated.
func (c *Client) Submit(ctx context.Context, job *protocol.Job) error {
	pending := c.recorder.Submit(job)
	err := tell(ctx, c, wire.CallSubmit, job)
	pending.Done(err)
	return err
}

// JobStatus reports on a job, and is parked if the query says Wait.
func (c *Client) JobStatus(ctx context.Context, query protocol.JobQuery) (protocol.JobReport, error) {
	recorder := c.recorder
	if query.Past { // The history is outside the protocol.
		recorder = nil
	}
	pending := recorder.Status(query.Job)
	report, err := call(ctx, c, wire.CallJobStatus, &query)
	pending.State(report.Status.State, err)
	c.locateAttempts(report.Failures)
	if culprit := report.Status.Failure.Attempt; culprit != nil {
		c.locate(&culprit.Address)
	}
	return report, err
}

// ListJobs returns every job that has not retired.
func (c *Client) ListJobs(ctx context.Context) (jobs []protocol.JobStatus, _ error) {
	for from := protocol.JobID(1); ; from = jobs[len(jobs)-1].ID + 1 {
		page, err := call(ctx, c, wire.CallListJobsFrom, &from)
		if err != nil {
			return nil, err
		}
		// A released JobTracker starts from the first job again.
		if len(page) == 0 || page[0].ID < from {
			return jobs, nil
		}
		jobs = append(jobs, page...)
	}
}

// Attempts returns one page of a job's attempts.
func (c *Client) Attempts(ctx context.Context, query protocol.AttemptQuery) (protocol.AttemptPage, error) {
	page, err := call(ctx, c, wire.CallAttempts, &query)
	c.locateAttempts(page.Attempts)
	return page, err
}

// EachAttempt visits a job's attempts in the order of their launch, until visit
// returns false. Their source is Client.Attempts, or the like.
func EachAttempt(ctx context.Context, source func(context.Context, protocol.AttemptQuery) (protocol.AttemptPage, error), job protocol.JobID, visit func(*protocol.AttemptInfo) bool) error {
	for query := (protocol.AttemptQuery{Job: job}); ; {
		page, err := source(ctx, query)
		if err != nil || len(page.Attempts) == 0 {
			return err
		}
		for i := range page.Attempts {
			if !visit(&page.Attempts[i]) {
				return nil
			}
		}
		query.From = page.Next
	}
}

// AllAttempts returns every one of a job's attempts.
func (c *Client) AllAttempts(ctx context.Context, job protocol.JobID) (all []protocol.AttemptInfo, err error) {
	var found []*protocol.AttemptInfo // An attempt is too large to copy each time that a slice grows.
	err = EachAttempt(ctx, c.Attempts, job, func(a *protocol.AttemptInfo) bool { found = append(found, a); return true })
	all = make([]protocol.AttemptInfo, len(found))
	for i, a := range found {
		all[i] = *a
	}
	return all, err
}

// CopyLog writes an attempt's stderr to w, from its tracker.
func (c *Client) CopyLog(ctx context.Context, a *protocol.AttemptInfo, w io.Writer) error {
	return tasklog.Fetch(ctx, c.key.ClientConfig(), a, w)
}

// KillJob returns once the kill is durable.
func (c *Client) KillJob(ctx context.Context, job protocol.JobID) error {
	pending := c.recorder.Kill(job)
	err := tell(ctx, c, wire.CallKillJob, &job)
	pending.Done(err)
	return err
}

// KillAttempt kills or fails one attempt.
func (c *Client) KillAttempt(ctx context.Context, kill protocol.KillAttempt) error {
	return tell(ctx, c, wire.CallKillAttempt, &kill)
}

// SetPriority changes a job's priority.
func (c *Client) SetPriority(ctx context.Context, change protocol.SetPriority) error {
	return tell(ctx, c, wire.CallSetPriority, &change)
}

// ListTrackers returns the live trackers.
func (c *Client) ListTrackers(ctx context.Context) ([]protocol.TrackerReport, error) {
	return call(ctx, c, wire.CallListTrackers, &wire.None{})
}

// ListAbsentTrackers returns those that are awaited or were lost lately. A released JobTracker knows of none.
func (c *Client) ListAbsentTrackers(ctx context.Context) ([]protocol.TrackerReport, error) {
	return askHistory(ctx, c, wire.CallListAbsentTrackers, &wire.None{})
}

// MaxSearchBytes is the size of statuses at which a search of the history stops, well within a frame.
const MaxSearchBytes = 64 << 20

// SearchHistory returns finished jobs, the last to end first. A released JobTracker has none.
func (c *Client) SearchHistory(ctx context.Context, filter protocol.JobFilter) ([]protocol.JobStatus, error) {
	return askHistory(ctx, c, wire.CallSearchHistory, &filter)
}

func askHistory[Req, Item any](ctx context.Context, c *Client, m wire.Method[Req, []Item], request *Req) ([]Item, error) {
	if welcome, err := c.CheckVersion(ctx); err != nil || !welcome.Features.Has(protocol.History) {
		return nil, err
	}
	return call(ctx, c, m, request)
}

// RefreshNodes has the JobTracker read its include and exclude lists again.
func (c *Client) RefreshNodes(ctx context.Context) error {
	return tell(ctx, c, wire.CallRefreshNodes, &wire.None{})
}
