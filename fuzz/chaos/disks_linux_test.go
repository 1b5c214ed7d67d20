//go:build integration

package chaos

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/systole/systole/fuzz/clustertest"
	"github.com/systole/systole/protocol"
)

// A rack is a cluster whose folder "disk" is a small file system of its own.
type rack struct {
	*clustertest.Cluster
	t     *testing.T
	input string
}

// newRack gives the test's thread a mount namespace, which the processes that
// it starts inherit, and which ends with them.
func newRack(t *testing.T) *rack {
	clustertest.NeedRoot(t)
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNS); err != nil {
		clustertest.Missing(t, "a mount namespace: "+err.Error())
	}
	require.NoError(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	r := &rack{Cluster: clustertest.New(t), t: t}
	require.NoError(t, os.Mkdir(r.Path("disk"), 0o700))
	require.NoError(t, syscall.Mount("tmpfs", r.Path("disk"), "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(r.Path("disk"), syscall.MNT_DETACH)) })
	for m := range 4 {
		var text strings.Builder
		for line := range 20_000 {
			fmt.Fprintf(&text, "%d-%05d\tv\n", m, line)
		}
		r.Write(fmt.Sprint("in/", m), text.String())
		r.input += text.String()
	}
	return r
}

// fill leaves so many bytes free.
func (r *rack) fill(room int64) {
	require.ErrorIs(r.t, os.WriteFile(r.Path("disk/ballast"), make([]byte, 9<<20), 0o600), syscall.ENOSPC)
	info, err := os.Stat(r.Path("disk/ballast"))
	require.NoError(r.t, err)
	require.NoError(r.t, os.Truncate(r.Path("disk/ballast"), info.Size()-room))
}

func (r *rack) makeReadOnly() {
	require.NoError(r.t, syscall.Mount("", r.Path("disk"), "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
}

func (r *rack) job(out string, options ...string) *clustertest.Process {
	return r.Streaming(append(options, "-input", "in", "-output", out, "-mapper", "cat", "-reducer", "cat")...)
}

// fillingJob returns once its first attempt has filled the tracker's disk, and hangs. The others copy the input.
func (r *rack) fillingJob(start func(...string) *clustertest.Process) *clustertest.Process {
	r.Write("fill.sh", `#!/bin/sh
[ -e "$FULL" ] && exec cat
cat /dev/zero > "$mapreduce_job_local_dir/ballast" 2>/dev/null
touch "$FULL"
exec sleep 600`)
	client := start("-files", "fill.sh", "-input", "in", "-output", "out", "-mapper", "fill.sh", "-reducer", "cat", "-cmdenv", "FULL="+r.Path("full"))
	r.Await("the disk is full", func() bool { return len(r.Glob("full")) > 0 })
	return client
}

func (r *rack) succeeds(client *clustertest.Process, out string) {
	r.t.Helper()
	client.Succeeds()
	r.requireOutput(out)
}

func (r *rack) requireOutput(out string) {
	r.t.Helper()
	require.Zero(r.t, strings.Compare(r.input, r.Read(out+"/part-*")), "%s does not hold the input", out)
}

func (r *rack) fails(p *clustertest.Process, cause string) {
	r.t.Helper()
	require.Positive(r.t, p.Wait())
	require.Contains(r.t, p.Log(), cause)
}

func TestAFullOutputDiskFailsTheJobAndKeepsTheEarlierOutput(t *testing.T) {
	r := newRack(t)
	r.JobTracker()
	r.Tracker("a", "--http", "off")
	r.succeeds(r.job("disk/out"), "disk/out")
	r.fill(64 << 10)
	r.fails(r.job("disk/out", "-overwrite"), "no space left on device")
	r.requireOutput("disk/out")
	require.Empty(t, r.Glob("disk/.*"))

	r.Remove("disk/ballast")
	r.succeeds(r.job("disk/out", "-overwrite"), "disk/out")
}

func TestAFullLocalDiskIsNamedAndOtherTrackersTakeOver(t *testing.T) {
	r := newRack(t)
	r.JobTracker()
	full := r.Tracker("disk", "--http", "off")
	r.AwaitTrackers("disk")
	r.fill(64 << 10)
	r.fails(r.job("out"), "no space left on device")
	require.NoDirExists(t, r.Path("out"))

	other := r.Tracker("b", "--http", "off")
	r.AwaitTrackers("disk", "b")
	r.succeeds(r.job("out"), "out")

	require.Zero(t, other.Terminate())
	r.Remove("disk/ballast")
	r.succeeds(r.job("again"), "again")
	require.False(t, full.Exited())
}

func TestATrackerWhoseOwnFilesFillItsDiskStartsAnew(t *testing.T) {
	for name, strike := range map[string]func(*rack, *clustertest.Process){
		"killed":  func(_ *rack, tracker *clustertest.Process) { tracker.Restart() },
		"expired": func(r *rack, tracker *clustertest.Process) { tracker.Freeze(); r.AwaitTrackers(); tracker.Thaw() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRack(t)
			r.JobTracker("-D", "mapred.tasktracker.expiry.interval=2000")
			tracker := r.Tracker("disk", "--http", "off", "--map-slots", "1")
			client := r.fillingJob(r.Streaming)
			strike(r, tracker)
			r.Await("the job or the tracker ends", func() bool { return client.Exited() || tracker.Exited() })
			require.False(t, tracker.Exited())
			r.succeeds(client, "out")
			require.Len(t, r.Glob("disk/*/systole-local-*"), 1)
		})
	}
}

func TestAJobRunsAfterAKilledOneHasFilledTheScratchDisk(t *testing.T) {
	r := newRack(t)
	embedded := func(options ...string) *clustertest.Process {
		return r.Start("embedded", append([]string{"streaming", "-jt", "local", "-D", "mapred.local.dir=" + r.Path("disk"),
			"-D", "mapred.tasktracker.map.tasks.maximum=1"}, options...)...)
	}
	r.fillingJob(embedded).Kill()
	r.succeeds(embedded("-input", "in", "-output", "out", "-mapper", "cat", "-reducer", "cat"), "out")
}

func TestAFullJournalDiskRefusesNewJobsAndLosesNothing(t *testing.T) {
	r := newRack(t)
	jobTracker := r.JobTracker("--state", r.Path("disk"))
	first := r.job("first")
	r.AwaitJob("the job is accepted", func(protocol.JobStatus) bool { return true })
	r.fill(0)
	r.fails(r.job("second"), "no space left on device")
	require.False(t, jobTracker.Exited())
	jobTracker.Restart()
	r.fails(jobTracker, "no space left on device")

	r.Remove("disk/ballast")
	jobTracker.Restart()
	r.Tracker("a", "--http", "off")
	r.succeeds(first, "first")
}

func TestShippedFilesNeverCrowdOutTheJournal(t *testing.T) {
	r := newRack(t)
	jobTracker := r.JobTracker("--state", r.Path("disk"))
	r.Tracker("a", "--http", "off")
	r.Write("huge", strings.Repeat("x", 9<<20))
	r.fails(r.job("out", "-files", "huge"), "no space left on device")
	require.Empty(t, r.Glob("disk/*/job_*"))

	// The files of finished jobs give way to a new job.
	r.Write("large", strings.Repeat("x", 3<<20))
	r.succeeds(r.job("first", "-files", "large"), "first")
	r.fill(0)
	r.succeeds(r.job("second"), "second")

	// They and unfinished uploads give way to a restart.
	r.Remove("disk/ballast")
	r.succeeds(r.job("third", "-files", "large"), "third")
	jobTracker.Kill()
	r.Write("disk/systole-jobtracker/job_20260102150405_0001/upload.part", "x")
	r.fill(0)
	jobTracker.Restart()
	r.AwaitTrackers("a")
	r.succeeds(r.job("fourth"), "fourth")
	require.Empty(t, r.Glob("disk/*/job_*"))
}

func TestAReadOnlyFolderIsNamedAtTheStart(t *testing.T) {
	r := newRack(t)
	r.makeReadOnly()
	const cause = "read-only file system"
	r.fails(r.JobTracker("--state", r.Path("disk")), cause)
	r.fails(r.Tracker("disk", "--http", "off"), cause)
	r.fails(r.Start("embedded", "streaming", "-input", "in", "-output", "disk/out"), "the output "+r.Path("disk/out")+" cannot be made in "+r.Path("disk")+": "+cause)
}

func TestALocalFolderThatTurnsReadOnlyCostsNoJob(t *testing.T) {
	r := newRack(t)
	r.JobTracker()
	r.Tracker("a", "--http", "off", "-D", "mapred.local.dir="+r.Path("disk/1")+","+r.Path("disk/2"))
	r.AwaitTrackers("a")
	// A mount cannot turn read-only under an open file, so this covers the folder instead.
	for _, folder := range r.Glob("disk/1/systole-local-*") {
		require.NoError(t, syscall.Mount(folder, folder, "", syscall.MS_BIND, ""))
		require.NoError(t, syscall.Mount("", folder, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
	}
	r.succeeds(r.job("out", "-D", "mapreduce.map.maxattempts=1"), "out")
	r.Await("the tracker reports the folder", func() bool { return r.AwaitTrackers("a")[0].Status.Resources.FailedDirs == 1 })
}

func TestAMoveEmptiesNoMount(t *testing.T) {
	r := newRack(t)
	r.Write("disk/spool/mounted/.keep", "")
	require.NoError(t, syscall.Mount(r.Path("in"), r.Path("disk/spool/mounted"), "", syscall.MS_BIND, ""))
	r.fails(r.Start("move", "fs", "-moveFromLocal", "disk/spool", "moved"), "Is a mount")
	require.Len(t, r.Glob("in/*"), 4)
	require.Len(t, r.Glob("moved/mounted/*"), 4)
}
