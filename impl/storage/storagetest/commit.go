package storagetest

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/systole/systole/impl/storage"
	"github.com/systole/systole/impl/storage/output"
	"github.com/systole/systole/impl/storage/resolve"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/jobtracker"
)

// A job plays the client, the JobTracker and the attempts of one job.
type job struct {
	*site
	spec    protocol.Job
	winners []protocol.AttemptID
}

func (s *site) plan(name string, overwrite bool) (*job, error) {
	out, err := output.Plan(s.ctx, s.home.Join(name), overwrite, nil)
	return &job{site: s, spec: protocol.Job{Output: out}}, err
}

func (s *site) start(name string) *job {
	j, err := s.plan(name, false)
	s.NoError(err)
	for range 2 {
		s.NoError(j.committer().Setup(s.ctx))
	}
	return j
}

func (j *job) committer() *output.Committer {
	c, err := output.NewCommitter(&j.spec, storage.Leader{Epoch: 1}, slog.New(slog.DiscardHandler))
	j.NoError(err)
	return c
}

func (j *job) publish() error { return j.committer().Publish(j.ctx, j.winners) }

// attempt writes a part file and side files, and does not commit.
func (j *job) attempt(index, try int, part string, side files) (protocol.AttemptID, storage.Attempt) {
	id := protocol.AttemptID{TaskID: protocol.TaskID{Kind: protocol.Reduce, Index: index}, Try: try}
	a, err := output.NewAttempt(resolve.NewStore(nil), j.spec.Output, id, filepath.Join(j.t.TempDir(), "side"))
	j.NoError(err)
	j.False(a.HasOutput())
	j.NoError(a.Prepare())
	w, err := a.CreatePart(j.ctx, output.PartName(index))
	j.NoError(err)
	_, err = io.WriteString(w, part)
	j.NoError(err)
	for name, content := range side {
		j.NoError(os.MkdirAll(filepath.Dir(filepath.Join(a.SideDir(), name)), 0o777))
		j.NoError(os.WriteFile(filepath.Join(a.SideDir(), name), []byte(content), 0o666))
	}
	j.True(a.HasOutput())
	return id, a
}

func (j *job) win(index int, part string, side files) {
	id, a := j.attempt(index, 1, part, side)
	j.NoError(a.Commit(j.ctx))
	j.winners = append(j.winners, id)
}

// result is what runTasks leaves to be published.
var result = files{"_SUCCESS": "", "part-00000": "zero", "part-00001": "", "day/0": "a", "day/1": "b"}

// runTasks commits two winners and a loser.
func (j *job) runTasks() *job {
	j.win(0, "zero", files{"day/0": "a"})
	j.win(1, "", files{"day/1": "b"})
	_, loser := j.attempt(0, 0, "lost", files{"loser": "x"})
	j.NoError(loser.Commit(j.ctx))
	return j
}

func testPublish(s *site) {
	j := s.start("new/out").runTasks()
	s.Empty(s.read("new/out"))
	for range 2 {
		s.NoError(j.publish())
		s.Equal(result, s.read("new/out"))
		s.Len(s.read("."), len(result))
	}
	_, err := s.plan("new/out", false)
	s.ErrorIs(err, storage.ErrExists)
}

// elected is a JobTracker that has standbys, and is never deposed.
var elected = storage.Leader{Epoch: 1, Confirm: func(context.Context) error { return nil }}

// testInterruptions stops a publication at each step in turn, by a crash or by
// an error, and then repeats it.
func testInterruptions(s *site) {
	for nth, stopped := 0, true; stopped; nth++ {
		name, left := fmt.Sprint(nth), nth
		j := s.start(name).runTasks()
		fail := func(string) error {
			if left--; left == -1 {
				return syscall.EIO
			}
			return nil
		}
		crash := func(step string) {
			if fail(step) != nil {
				runtime.Goexit()
			}
		}
		var running sync.WaitGroup
		var failure error
		running.Go(func() {
			staging := s.Staging(&j.spec, elected, storage.Steps{Point: crash, Err: fail})
			if failure = staging.Publish(s.ctx, j.winners); failure == nil {
				_ = staging.Remove(s.ctx)
			}
		})
		running.Wait()
		stopped = left < 0
		fault := jobtracker.Unpublished
		if _, err := s.Stat(s.ctx, s.at(name+"/_SUCCESS")); err == nil {
			s.Subset(s.read(name), result, "_SUCCESS came too early, at step %d", nth)
			fault = jobtracker.InDoubt
		}
		if failure != nil {
			s.Equal(fault, storage.FaultOf(failure, jobtracker.Unreachable), "step %d", nth)
		}
		s.NoError(j.publish(), "step %d", nth)
		s.Equal(result, s.read(name), "step %d", nth)
		s.NoError(s.RemoveAll(s.ctx, s.at(name)))
		s.Empty(s.read("."), "step %d", nth)
		s.True(stopped || nth > 2, "there are hardly any steps")
	}
}

func testAbort(s *site) {
	j := s.start("out").runTasks()
	_, zombie := j.attempt(1, 2, "late", nil)
	for range 2 {
		s.NoError(j.committer().Abort(s.ctx))
	}
	s.Error(zombie.Commit(s.ctx))
	s.NoError(zombie.Discard(s.ctx))
	s.ErrorContains(j.publish(), "is gone")
	s.Empty(s.read("."))
}

// A map that skips bad records discards each run but the last.
func testFreshStart(s *site) {
	j := s.start("out")
	id, a := j.attempt(0, 0, "discarded", nil)
	s.NoError(a.Discard(s.ctx))
	s.NoError(a.Prepare())
	s.NoError(os.MkdirAll(a.SideDir(), 0o777))
	s.NoError(os.WriteFile(filepath.Join(a.SideDir(), "side"), []byte("kept"), 0o666))
	s.NoError(a.Commit(s.ctx))
	j.winners = append(j.winners, id)
	s.NoError(j.publish())
	s.Equal(files{"_SUCCESS": "", "side": "kept"}, s.read("out"))
}

func testRival(s *site) {
	first, second := s.start("out").runTasks(), s.start("out")
	second.win(0, "second", nil)
	s.NoError(first.publish())
	s.ErrorIs(second.publish(), storage.ErrExists)
	s.Equal(jobtracker.Permanent, storage.FaultOf(second.publish(), jobtracker.Unreachable))
	s.NoError(second.committer().Abort(s.ctx))
	s.Equal(result, s.read("out"))
	s.Len(s.read("."), len(result))
}

func testClash(s *site) {
	j := s.start("out")
	j.win(0, "", files{"dir/same": "0"})
	j.win(1, "", files{"dir/same": "1"})
	s.ErrorContains(j.publish(), `both wrote "dir/same"`)
	s.Equal(jobtracker.Permanent, storage.FaultOf(j.publish(), jobtracker.Unreachable))
	s.NoError(j.committer().Abort(s.ctx))
	s.Empty(s.read("."))
}

func testOverwrite(s *site) {
	s.write(files{"out/_SUCCESS": "", "out/part-00007": "old", "thesis/draft": "mine"})
	_, err := s.plan("thesis", true)
	s.Error(err)
	j, err := s.plan("out", true)
	if err != nil {
		s.ErrorContains(err, "-overwrite cannot be used")
		return
	}
	s.NoError(j.committer().Setup(s.ctx))
	s.NoError(j.runTasks().publish())
	s.Equal(result, s.read("out"))
	s.Len(s.read("."), len(result)+1)
}
