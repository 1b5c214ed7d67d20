package storage

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/jobtracker"
)

// Commits are a file system's way to publish an output whole or not at all.
// Package output drives them.
type Commits interface {
	// Place refuses an output that cannot be published, and otherwise returns the
	// folder in which to stage it. Taken says that something has the output's name.
	Place(ctx context.Context, job *protocol.Job, taken bool) (home string, err error)
	Staging(job *protocol.Job, by Leader, steps Steps) Staging
	// Attempt touches no file. Scratch is a local folder that it may make.
	Attempt(out protocol.Output, id protocol.AttemptID, scratch string) Attempt
}

// A Staging is the JobTracker's side of a staging folder. After a crash or an
// error at any step, a new one can repeat the same call. An error that says
// more than jobtracker.Unreachable does is marked by WithFault. The calls of one
// Leader never overlap, but that of a deposed one may go on at any time.
type Staging interface {
	Setup(ctx context.Context) error
	// Publish makes the output appear, or finds that an earlier call did.
	Publish(ctx context.Context, winners []protocol.AttemptID) error
	// Undo takes back what a publication that failed has done.
	Undo(ctx context.Context) error
	Remove(ctx context.Context) error
}

// A Leader is the JobTracker for which a Staging works.
type Leader struct {
	Epoch protocol.Epoch
	// Confirm returns nil only if no successor had been elected when it was called. It waits
	// until that is known. It is nil for a JobTracker whose successor starts only after its end.
	Confirm func(context.Context) error
	// Forgetful says that nobody takes the job up again after a loss of power, so only its published output need survive one.
	Forgetful bool
}

// Check calls Confirm, if there is one.
func (l Leader) Check(ctx context.Context) error {
	if l.Confirm == nil {
		return nil
	}
	return l.Confirm(ctx)
}

// Folder names what is the leader's own in a staging folder.
func (l Leader) Folder() string { return fmt.Sprint(EpochPrefix, l.Epoch) }

// Steps are the places where a test or a chaos build interferes with a Staging.
type Steps struct {
	Point func(name string)
	Err   func(name string) error
}

// An Attempt is one attempt's private part of the output. It ends with either
// Commit or Discard; Discard may also follow a Commit that is not reported.
type Attempt interface {
	// SideDir is the local folder, mapreduce.task.output.dir, whose files and
	// folders are published beside the part files.
	SideDir() string
	// Prepare makes SideDir. Maps that write no part file skip it, and a script
	// of theirs that wants the folder makes it, as in Hadoop.
	Prepare() error
	// CreatePart starts the one part file, after Prepare. The writer has no
	// buffer, and Commit or Discard closes it.
	CreatePart(ctx context.Context, name string) (io.Writer, error)
	// HasOutput reports whether SideDir exists, so that the attempt must commit.
	HasOutput() bool
	// Commit makes the attempt's files durable. It publishes nothing.
	Commit(ctx context.Context) error
	// Discard removes the attempt's files. It works on a cancelled context too.
	Discard(ctx context.Context) error
}

const (
	// MarkerPrefix and the layout's version name an empty file in a staging folder.
	MarkerPrefix = "systole-staging-v"
	EpochPrefix  = "epoch-"
	SuccessName  = "_SUCCESS"
)

type faultError struct {
	error
	fault jobtracker.OutputFault
}

func (e faultError) Unwrap() error { return e.error }

// WithFault says what an error of a Staging, which may be nil, means for the output (J7).
func WithFault(err error, fault jobtracker.OutputFault) error {
	if err == nil {
		return nil
	}
	return faultError{err, fault}
}

// FaultOf returns the last that WithFault has said of an error.
func FaultOf(err error, otherwise jobtracker.OutputFault) jobtracker.OutputFault {
	if marked, ok := errors.AsType[faultError](err); ok {
		return marked.fault
	}
	return otherwise
}

// Permanent is fmt.Errorf for an error that no repetition could mend.
func Permanent(format string, args ...any) error {
	return WithFault(fmt.Errorf(format, args...), jobtracker.Permanent)
}

// ErrExists is an output that something else already occupies.
var ErrExists = errors.New("already exists")

// ExistsError is ErrExists in Hadoop's words, which scripts look for.
func ExistsError(output, remedy string) error {
	return Permanent("Output directory %s %w; %s", URI(output), ErrExists, remedy)
}

// ClashError is a name that two tasks wrote.
func ClashError(name string, second protocol.AttemptID) error {
	return Permanent("%s and another task both wrote %q; give each task's side files names of their own, "+
		"for instance with $mapreduce_task_partition", second, name)
}

// LostError is a part of a staging folder that is missing.
func LostError(what string) error {
	return Permanent("%s is gone: something removed it while the job ran", what)
}
