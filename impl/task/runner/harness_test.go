package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/systole/systole/impl/base/owned"
	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/impl/task"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/tasktracker"
)

const patience = 20 * time.Second

// The test binary plays three parts: the tests, a runner, and a tracker that a test may kill.
func TestMain(m *testing.M) {
	switch {
	case Invoked():
		if err := Serve(new(scriptWorker)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case len(os.Args) == 4 && os.Args[1] == "tracker":
		tracker := newRecorder()
		pool, err := NewPool(Options{Tracker: tracker, Key: clusterkey.Generate(), Home: os.Args[2]})
		if err != nil {
			panic(err)
		}
		pool.Start(attemptIn(os.Args[2], job(os.Args[3]), protocol.Map, 0))
		<-tracker.ends
	default:
		m.Run()
	}
}

// A scriptWorker takes a job's name for a shell script, or for a trick of its own.
type scriptWorker struct {
	// job and runs show what survives between attempts.
	job  *protocol.Job
	runs int
}

func (w *scriptWorker) Release() { *w = scriptWorker{} }

func (w *scriptWorker) Run(ctx context.Context, spec task.Spec, u task.Umbilical) (task.Result, error) {
	if w.job != spec.Job {
		*w = scriptWorker{job: spec.Job}
	}
	w.runs++
	result := task.Result{Digest: protocol.Digest(w.runs), Progress: protocol.Progress{Message: strconv.Itoa(os.Getpid())}}
	switch spec.Job.Name {
	case "nothing":
		return result, nil
	case "panic":
		panic("a bug")
	case "blameless":
		return result, &task.Failure{Culprit: tasktracker.MapOutput, Diagnostics: protocol.Diagnostics{Cause: "lost input"}}
	case "converse":
		return result, converse(ctx, spec.Launch.Attempt, u)
	case "key":
		if spec.Key != nil {
			result.Message = string(spec.Key.Marshal())
		}
		return result, nil
	case "slander":
		u.FetchFailed(protocol.FetchFailure{Reduce: spec.Launch.Attempt, Map: protocol.AttemptID{TaskID: protocol.TaskID{Job: spec.Launch.Attempt.Job + 1}}})
		return result, nil
	}
	script, deaf := strings.CutPrefix(spec.Job.Name, "deaf:")
	if deaf {
		ctx = context.WithoutCancel(ctx)
	}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = spec.WorkDir, spec.Stderr, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(os.Environ(), "TMPDIR="+spec.TmpDir, "MARKS="+spec.JobDir)
	u.Progress(result.Progress)
	return result, cmd.Run()
}

func converse(ctx context.Context, id protocol.AttemptID, u task.Umbilical) error {
	events, err := u.MapEvents(ctx, protocol.Cursor{Next: 1})
	if err != nil {
		return err
	}
	u.FetchFailed(protocol.FetchFailure{Reduce: id, Map: protocol.AttemptID{TaskID: protocol.TaskID{Job: id.Job}}, Reason: events.Local[0]})
	_, err = u.MapEvents(ctx, events.Next)
	u.Progress(protocol.Progress{Message: fmt.Sprint(err)})
	return u.AwaitCommit(ctx, 7, protocol.Counters{User: []protocol.Counter{{Name: "\xff", Value: 1}}})
}

// A recorder is a Tracker that passes on what it hears.
type recorder struct {
	progress chan protocol.Progress
	ready    chan commitRequest
	fetches  chan protocol.FetchFailure
	ends     chan End
}

func newRecorder() *recorder {
	return &recorder{make(chan protocol.Progress, 100), make(chan commitRequest, 100), make(chan protocol.FetchFailure, 100), make(chan End, 100)}
}

func (r *recorder) Progressed(_ protocol.AttemptID, p protocol.Progress) { r.progress <- p }
func (r *recorder) FetchFailed(f protocol.FetchFailure)                  { r.fetches <- f }
func (r *recorder) Ended(e End)                                          { r.ends <- e }

func (r *recorder) ReadyToCommit(_ protocol.AttemptID, d protocol.Digest, c protocol.Counters) {
	r.ready <- commitRequest{d, c}
}

func (r *recorder) MapEvents(_ context.Context, _ protocol.AttemptID, from protocol.Cursor) (task.MapEvents, error) {
	if from.Next != 1 {
		return task.MapEvents{}, errors.New("no such page")
	}
	return task.MapEvents{MapEventPage: protocol.MapEventPage{Next: protocol.Cursor{Next: 2}}, Local: []string{"/output"}}, nil
}

type fixture struct {
	*Pool
	*recorder
	t        testing.TB
	home     string
	attempts int
}

func newFixture(t testing.TB, opts Options) *fixture {
	f := &fixture{recorder: newRecorder(), t: t, home: t.TempDir()}
	opts.Tracker, opts.Key, opts.Home = f.recorder, clusterkey.GenerateForUsers(), f.home
	var err error
	f.Pool, err = NewPool(opts)
	require.NoError(t, err)
	t.Cleanup(func() {
		f.Close()
		require.Empty(t, f.ends, "an end that the test did not expect")
	})
	return f
}

func job(script string) *protocol.Job { return &protocol.Job{Name: script} }

func attemptIn(home string, j *protocol.Job, kind protocol.Kind, index int) Attempt {
	id := protocol.AttemptID{TaskID: protocol.TaskID{Kind: kind, Index: index}}
	dir := filepath.Join(home, id.String())
	return Attempt{
		Launch: protocol.LaunchTask{Attempt: id}, Job: j,
		Remove: owned.RemovePath, Dir: dir, Log: dir + ".log", Files: filepath.Join(home, "files"), JobDir: home,
	}
}

func (f *fixture) start(j *protocol.Job, kind protocol.Kind) Attempt {
	f.attempts++
	a := attemptIn(f.home, j, kind, f.attempts)
	f.Start(a)
	return a
}

// finish waits for the end of the one running attempt.
func (f *fixture) finish(a Attempt, want protocol.AttemptState) End {
	f.t.Helper()
	end := <-f.ends
	require.Equal(f.t, a.Launch.Attempt, end.Attempt)
	if end.State != want {
		log, _ := os.ReadFile(a.Log)
		require.Equal(f.t, want, end.State, "%+v\n%s", end.Diagnostics, log)
	}
	// A folder may stay for the next attempt, but only as it was made.
	_ = filepath.WalkDir(a.Dir, func(path string, e fs.DirEntry, err error) error {
		made := err != nil || path == a.Dir || filepath.Dir(path) == a.Dir && (strings.HasPrefix(e.Name(), "tmp") && e.IsDir() ||
			e.Type() == fs.ModeSymlink && slices.ContainsFunc(a.Job.Files, func(file protocol.ShippedFile) bool { return file.Name == e.Name() }))
		require.True(f.t, made, path)
		return nil
	})
	return end
}

func (f *fixture) run(j *protocol.Job, kind protocol.Kind) End {
	f.t.Helper()
	return f.finish(f.start(j, kind), protocol.Succeeded)
}

// runnerOf returns the process id that a scriptWorker put in a report.
func runnerOf(t testing.TB, p protocol.Progress) int {
	pid, err := strconv.Atoi(p.Message)
	require.NoError(t, err)
	return pid
}

func reaped(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
