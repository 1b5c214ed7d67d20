package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/tasktracker"
)

func TestARunnerKeepsItsJobBetweenAttempts(t *testing.T) {
	f, j := newFixture(t, Options{}), job("nothing")
	first, second := f.run(j, protocol.Map), f.run(j, protocol.Map)
	assert.Equal(t, first.Message, second.Message)
	assert.EqualValues(t, 2, second.Digest)
	assert.False(t, second.Logged)

	assert.EqualValues(t, 1, f.run(j, protocol.Reduce).Digest, "another kind starts afresh")
	other := f.run(job("nothing"), protocol.Reduce)
	assert.EqualValues(t, 1, other.Digest, "so does another job")
	assert.Equal(t, first.Message, other.Message)
}

func TestEachKindReturnsToItsRunner(t *testing.T) {
	f, j := newFixture(t, Options{}), job("nothing")
	f.Prestart(2)
	f.Prestart(2)
	mapper, reducer := f.run(j, protocol.Map).Message, f.run(j, protocol.Reduce).Message
	assert.NotEqual(t, mapper, reducer)
	assert.Equal(t, mapper, f.run(job("nothing"), protocol.Map).Message)
	assert.Equal(t, reducer, f.run(j, protocol.Reduce).Message)
	assert.Equal(t, 2, f.spawned)
}

func TestAnIdleRunnerExits(t *testing.T) {
	f := newFixture(t, Options{IdleTimeout: time.Millisecond})
	for range 2 {
		pid := runnerOf(t, f.run(job("nothing"), protocol.Map).Progress)
		require.Eventually(t, func() bool { return reaped(pid) }, patience, time.Millisecond)
	}
}

func TestTheUmbilical(t *testing.T) {
	f := newFixture(t, Options{})
	a := f.start(job("converse"), protocol.Reduce)
	assert.Equal(t, "/output", (<-f.fetches).Reason)
	assert.Contains(t, (<-f.progress).Message, "no such page")
	assert.Equal(t, commitRequest{7, protocol.Counters{User: []protocol.Counter{{Name: "\xff", Value: 1}}}}, <-f.ready)
	f.Commit(a.Launch.Attempt)
	f.finish(a, protocol.Succeeded)

	next := f.start(job("converse"), protocol.Reduce)
	<-f.ready
	f.Commit(a.Launch.Attempt) // The earlier attempt's grant is not this one's.
	f.Stop(next.Launch.Attempt)
	f.finish(next, protocol.Killed)
}

func TestFailuresAreExplained(t *testing.T) {
	f := newFixture(t, Options{})
	a := f.start(job("echo oops >&2; exit 3"), protocol.Map)
	end := f.finish(a, protocol.Failed)
	assert.Equal(t, "exit status 3", end.Diagnostics.Cause)
	assert.True(t, end.Logged)
	assert.FileExists(t, a.Log)

	end = f.finish(f.start(job("blameless"), protocol.Map), protocol.Failed)
	assert.Equal(t, tasktracker.MapOutput, end.Culprit)
	assert.Equal(t, "lost input", end.Diagnostics.Cause)

	end = f.finish(f.start(job("panic"), protocol.Map), protocol.Failed)
	assert.Equal(t, "the runner process exited with status 2", end.Diagnostics.Cause)
	assert.Contains(t, end.Diagnostics.Stderr, "panic: a bug")

	a = attemptIn(filepath.Join(f.home, "missing"), job("nothing"), protocol.Map, 0)
	f.Start(a)
	assert.Contains(t, f.finish(a, protocol.Failed).Diagnostics.Cause, "cannot make the attempt's folder")
}

func TestAFrozenRunnerHoldsNobodyUp(t *testing.T) {
	f := newFixture(t, Options{StopTimeout: 50 * time.Millisecond})
	pid := runnerOf(t, f.run(job("nothing"), protocol.Map).Progress)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	large := job("sleep 60")
	large.Conf = []protocol.Property{{Value: strings.Repeat("x", 8<<20)}}
	a := f.start(large, protocol.Map)
	assert.Equal(t, map[protocol.AttemptID]int{a.Launch.Attempt: pid}, f.Pids())
	f.Stop(a.Launch.Attempt)
	f.finish(a, protocol.Killed)
	assert.True(t, reaped(pid))
}

func TestCloseEndsEveryAttemptOnce(t *testing.T) {
	f := newFixture(t, Options{})
	f.Prestart(3)
	a := f.start(job("exec sleep 60"), protocol.Map)
	pid := runnerOf(t, <-f.progress)
	f.Close()
	assert.True(t, reaped(pid))
	f.finish(a, protocol.Killed)
	f.finish(f.start(job("nothing"), protocol.Map), protocol.Killed)
}

func TestTheFolderIsFreshAndHasTheShippedFiles(t *testing.T) {
	f := newFixture(t, Options{})
	require.NoError(t, os.Mkdir(filepath.Join(f.home, "files"), 0o700))
	j := job(`set -e; test "$(echo *)" = "a b tmp tmp_"; test "$(cat "a b" tmp)" = "a btmp"; : > "$TMPDIR/x"; : > litter`)
	for _, name := range []string{"a b", "tmp"} {
		require.NoError(t, os.WriteFile(filepath.Join(f.home, "files", name), []byte(name), 0o600))
		j.Files = append(j.Files, protocol.ShippedFile{Name: name})
	}
	f.run(j, protocol.Map)
	f.run(j, protocol.Map)

	for _, name := range []string{"../x", "a/b", "..", ""} {
		j := job("nothing")
		j.Files = []protocol.ShippedFile{{Name: name}}
		assert.Contains(t, f.finish(f.start(j, protocol.Map), protocol.Failed).Diagnostics.Cause, "link shipped file")
	}
}

func TestOnlyAnUntouchedFolderIsReused(t *testing.T) {
	for change, untouched := range map[string]bool{
		`true`:                           true,
		`: > x; rm x`:                    true,
		`: > .x`:                         false,
		`: > tmp/x`:                      false,
		`chmod 777 .`:                    false,
		`chmod 500 tmp`:                  false,
		`rm data; : > data`:              false,
		`rm data; ln -s tmp data`:        false,
		`rmdir tmp; : > tmp`:             false,
		`mv tmp other`:                   false,
		`mv "$PWD" ../x; ln -s x "$PWD"`: false,
	} {
		j := job("")
		j.Files = []protocol.ShippedFile{{Name: "data"}}
		home := t.TempDir()
		a, next := attemptIn(home, j, protocol.Map, 0), attemptIn(home, j, protocol.Map, 1)
		dir, err := makeFolder(&a)
		require.NoError(t, err)
		script := exec.Command("/bin/sh", "-ec", change)
		script.Dir = a.Dir
		require.NoError(t, script.Run(), change)
		require.Equal(t, untouched, dir.untouched(), change)
		if untouched {
			other := attemptIn(home, job(""), protocol.Map, 1)
			assert.False(t, dir.reuse(&other), "by another job")
			assert.True(t, dir.reuse(&next))
			assert.DirExists(t, filepath.Join(next.Dir, "tmp"))
			assert.True(t, dir.untouched(), "again")
		}
		require.NoError(t, dir.remove())
	}
}

func TestARunnerLeavesNoFiles(t *testing.T) {
	f, j := newFixture(t, Options{}), job("nothing")
	f.run(j, protocol.Map)
	f.run(j, protocol.Map)
	f.run(job("nothing"), protocol.Map)
	f.Close()
	entries, err := os.ReadDir(f.home)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

func TestRemovingTheFolderFollowsNoLink(t *testing.T) {
	for name, script := range map[string]string{
		"read-only folders": `mkdir -p a/b; : > a/b/c; chmod 0 a/b; chmod 500 a .`,
		"links":             `ln -s "$MARKS/files" out; rmdir tmp; ln -s "$MARKS/files" tmp`,
		"replaced":          `d=$PWD; cd ..; mv "$d" moved; ln -s "$MARKS/files" "$d"`,
	} {
		t.Run(name, func(t *testing.T) {
			f, j := newFixture(t, Options{}), job("set -e; "+script)
			shipped := filepath.Join(f.home, "files", "data")
			require.NoError(t, os.Mkdir(filepath.Dir(shipped), 0o700))
			require.NoError(t, os.WriteFile(shipped, nil, 0o600))
			j.Files = []protocol.ShippedFile{{Name: "data"}}
			a := f.start(j, protocol.Map)
			f.finish(a, protocol.Succeeded)
			assert.NoFileExists(t, a.Dir)
			assert.FileExists(t, shipped)
		})
	}
}

// BenchmarkAttempt is the cost of an attempt beyond its task.
func BenchmarkAttempt(b *testing.B) {
	f, j := newFixture(b, Options{}), job("nothing")
	f.run(j, protocol.Map)
	for b.Loop() {
		f.start(j, protocol.Map)
		<-f.ends
	}
}

// BenchmarkFirstAttempt adds the start and the exit of a runner.
func BenchmarkFirstAttempt(b *testing.B) {
	for b.Loop() {
		f := newFixture(b, Options{})
		f.run(job("nothing"), protocol.Map)
		f.Close()
	}
}

func TestNoTwoRunnersShareAMark(t *testing.T) {
	p, err := NewPool(Options{Home: t.TempDir()})
	require.NoError(t, err)
	defer p.Close()
	p.Prestart(1)
	p.mu.Lock()
	p.spawned = 1 << 16
	p.mu.Unlock()
	p.Prestart(2)
	p.mu.Lock()
	defer p.mu.Unlock()
	assert.NotEqual(t, uint16(p.idle[0].serial), uint16(p.idle[1].serial))
}
