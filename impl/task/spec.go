// Package task runs one attempt inside a runner process: it joins the input,
// the user's command, the sort, the shuffle and the attempt's private output
// folder into one pipeline, and explains what went wrong when that fails.
package task

import (
	"context"
	"io"

	"github.com/systole/systole/impl/data/shuffle"
	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/tasktracker"
)

// A Spec is everything that one attempt needs. Its paths are absolute.
type Spec struct {
	// Job comes without its splits. What is derived from it is kept for as long
	// as successive attempts have the same job id.
	Job    *protocol.Job
	Launch protocol.LaunchTask
	// Maps is the number of the job's map tasks.
	Maps int
	// WorkDir is the command's working folder, which holds links to the shipped files.
	WorkDir string
	// Untouched, if set, may be asked once the last command has ended whether WorkDir is still as it was made.
	Untouched func() bool
	// TmpDir exists, and becomes the command's TMPDIR.
	TmpDir string
	// JobDir, if set, is a folder that the job's attempts on this tracker share.
	JobDir string
	// SpillDir takes the attempt's temporary files. It is made only when needed,
	// on the same file system as MapOutput, and is gone when the attempt returns.
	SpillDir string
	// MapOutput is the file in which a map leaves its sorted output. Its folder exists.
	MapOutput string
	// Stderr receives what the commands print there, less the reporter lines.
	// A failure to write to it never fails the attempt.
	Stderr io.Writer
	// Key lets a reduce fetch from other trackers.
	Key *clusterkey.Key
}

// An Umbilical is an attempt's line to its tracker. Its methods may be called
// from several goroutines at once.
type Umbilical interface {
	// Progress is a sign of life: it is called only if the attempt has moved,
	// a few times a second at most, and when a reduce changes phase.
	Progress(protocol.Progress)
	// MapEvents is parked until the job has events past from.
	MapEvents(ctx context.Context, from protocol.Cursor) (MapEvents, error)
	// FetchFailed reports that a map's output could not be read.
	FetchFailed(protocol.FetchFailure)
	// AwaitCommit reports COMMIT_PENDING, and returns nil once the attempt may commit.
	AwaitCommit(ctx context.Context, digest protocol.Digest, counters protocol.Counters) error
}

// MapEvents is a page of events, with what the attempt's own tracker knows of them.
type MapEvents = shuffle.Events

// A Result is what an attempt leaves. Progress is set after a failure too.
type Result struct {
	protocol.Progress
	// Digest is that of a map's output, or the sum of those a reduce consumed.
	Digest protocol.Digest
	// Warnings are those of an attempt that succeeded.
	Warnings protocol.Warnings
}

// A Failure is the error that ends an attempt which was not cancelled.
type Failure struct {
	protocol.Diagnostics
	Culprit tasktracker.Culprit
}

func (f *Failure) Error() string { return f.Cause }

// Stopped is the error of an attempt that was cancelled. Its tracker knows why,
// say for a timeout, but not what the command had last printed.
type Stopped struct {
	Cause  error
	Stderr string
}

func (s *Stopped) Error() string { return s.Cause.Error() }

func (s *Stopped) Unwrap() error { return s.Cause }
