package runner

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/impl/task"
	"github.com/systole/systole/protocol"
)

// maxStrangers is how many runners of other accounts may stay idle when one more is started.
const maxStrangers = 16

// A Tracker hears from a Pool's attempts. Its methods are called on the pool's
// goroutines with no lock held, so they may use the pool. Apart from MapEvents,
// one attempt's calls come in order, and Ended is the last.
type Tracker interface {
	// Progressed says that the attempt has moved.
	Progressed(protocol.AttemptID, protocol.Progress)
	// ReadyToCommit says that the attempt waits for Pool.Commit.
	ReadyToCommit(protocol.AttemptID, protocol.Digest, protocol.Counters)
	// FetchFailed says that a reduce could not read a map's output.
	FetchFailed(protocol.FetchFailure)
	// MapEvents has a goroutine to itself, and waits until the job has events
	// past from. The context ends with the attempt.
	MapEvents(ctx context.Context, reduce protocol.AttemptID, from protocol.Cursor) (task.MapEvents, error)
	// Ended follows each Pool.Start exactly once, when the attempt's last process
	// and all that it wrote in its folder are gone.
	Ended(End)
}

// Options configure a Pool. Tracker, Key and Home are required.
type Options struct {
	Tracker Tracker
	// Key is the cluster's. Reduces fetch from other trackers with it or, if it is for users, with one that it signs for their job.
	Key *clusterkey.Key
	// Home is a folder that this tracker has locked. Nothing is written there;
	// its identity marks the pool's processes for proc.KillSurvivors.
	Home string
	// StopTimeout (5 s) is how long a runner has to obey before it is killed.
	StopTimeout time.Duration
	// IdleTimeout (1 min) is how long an idle runner is kept.
	IdleTimeout time.Duration
	Logger      *slog.Logger
}

// A Pool runs attempts in runners, and starts a runner only when none of that account is idle.
// Its methods are safe for concurrent use, and only Close waits for anything.
type Pool struct {
	opts   Options
	family proc.Family
	// supervisors counts the runners that are not yet cleared away.
	supervisors sync.WaitGroup

	// mu also guards the runners.
	mu   sync.Mutex
	busy map[protocol.AttemptID]*runner
	// idle has the longest idle runner first.
	idle    []*runner
	spawned int
	// serials are those of the runners that are not yet cleared away.
	serials map[uint16]bool
	closed  bool
}

// NewPool returns a pool with no runners yet.
func NewPool(opts Options) (*Pool, error) {
	family, err := proc.FamilyOf(opts.Home)
	if err != nil {
		return nil, err
	}
	opts.StopTimeout = cmp.Or(opts.StopTimeout, 5*time.Second)
	opts.IdleTimeout = cmp.Or(opts.IdleTimeout, time.Minute)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	return &Pool{opts: opts, family: family, busy: make(map[protocol.AttemptID]*runner), serials: map[uint16]bool{}}, nil
}

// Prestart starts runners until there are n, so that attempts without an account need not wait for one.
func (p *Pool) Prestart(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.closed && len(p.busy)+len(p.idle) < n {
		p.rest(p.spawn(nil))
	}
}

// Start runs an attempt that is not already running. Whatever goes wrong is
// reported through Tracker.Ended.
func (p *Pool) Start(a Attempt) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		go p.opts.Tracker.Ended(killed(a.Launch.Attempt))
		return
	}
	r := p.takeIdle(&a)
	if r == nil {
		if len(p.idle) >= maxStrangers {
			p.idle[0].dismiss()
		}
		r = p.spawn(a.Account)
	}
	p.busy[a.Launch.Attempt] = r
	r.assign(a)
}

// Commit lets an attempt make its files durable. It ignores one that has ended.
func (p *Pool) Commit(id protocol.AttemptID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.busy[id]; r != nil {
		r.post(&order{Commit: true})
	}
}

// Stop kills an attempt, which then ends as Killed unless it had already
// finished. It ignores one that has ended.
func (p *Pool) Stop(id protocol.AttemptID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.busy[id]; r != nil {
		r.stop()
	}
}

// Pids returns the process id of each running attempt's runner. The attempt's
// other processes are all its descendants.
func (p *Pool) Pids() map[protocol.AttemptID]int {
	p.mu.Lock()
	defer p.mu.Unlock()
	pids := make(map[protocol.AttemptID]int, len(p.busy))
	for id, r := range p.busy {
		if r.pid != 0 {
			pids[id] = r.pid
		}
	}
	return pids
}

// Close stops every attempt, and returns when their ends have been reported and
// all runners are gone. The Tracker's methods must not wait for its caller.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, r := range p.busy {
		r.stop()
	}
	p.mu.Unlock()
	p.DismissIdle()
	p.supervisors.Wait()
}

// DismissIdle starts to end the runners that have no attempt.
func (p *Pool) DismissIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		p.idle[0].dismiss()
	}
}

func (p *Pool) spawn(account *proc.Account) *runner {
	// A mark holds 16 bits. If two runners shared one, the death of one user's would kill the other's scripts.
	for p.spawned++; p.serials[uint16(p.spawned)]; {
		p.spawned++
	}
	r := &runner{pool: p, serial: p.spawned, account: account, posted: make(chan struct{}, 1)}
	p.serials[uint16(r.serial)] = true
	r.post(&order{Account: account})
	p.supervisors.Go(func() {
		r.supervise()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.serials, uint16(r.serial))
	})
	return r
}

// takeIdle removes and returns the runner best suited to a. Among equals it
// takes the one used last, so that the others reach their timeout.
func (p *Pool) takeIdle(a *Attempt) *runner {
	var best *runner
	for _, r := range p.idle {
		if r.account.Equal(a.Account) && (best == nil || r.affinity(a) >= best.affinity(a)) {
			best = r
		}
	}
	p.removeIdle(best)
	return best
}

func (p *Pool) removeIdle(r *runner) {
	p.idle = slices.DeleteFunc(p.idle, func(idle *runner) bool { return idle == r })
}

// rest keeps a runner for later attempts.
func (p *Pool) rest(r *runner) {
	if p.closed || r.killed {
		r.dismiss()
		return
	}
	p.idle = append(p.idle, r)
	r.after(p.opts.IdleTimeout, r.dismiss)
}

func killed(id protocol.AttemptID) End {
	return End{Attempt: id, State: protocol.Killed, Diagnostics: protocol.Diagnostics{Cause: errStopped.Error()}}
}
