package runner

import (
	"bytes"
	"encoding/gob"
	"io"

	"github.com/systole/systole/impl/base/proc"
	"github.com/systole/systole/impl/rpc/clusterkey"
	"github.com/systole/systole/impl/task"
	"github.com/systole/systole/protocol"
	"github.com/systole/systole/protocol/tasktracker"
)

// An Attempt is what a runner needs to run one. Its paths are absolute.
type Attempt struct {
	Launch protocol.LaunchTask
	// Job comes without its splits. Pass the same pointer for all of a job's
	// attempts, and a runner is sent it only once.
	Job *protocol.Job
	// Maps is the number of the job's map tasks.
	Maps int
	// Account, if set, is whom the attempt runs as.
	Account *proc.Account
	// Remove is how the tracker removes the folders of a runner that has died.
	Remove func(path string) error
	// Dir becomes the command's working folder. Its parent exists, inside a
	// folder that the tracker owns. The runner makes Dir and, for spills,
	// Dir+".spill"; both are gone when the attempt ends. A Dir that nothing
	// changed may linger for the next attempt, and the tracker may delete it.
	Dir string
	// Files is the folder that has an entry for each of the job's shipped files.
	Files string
	// JobDir and MapOutput are passed on in task.Spec.
	JobDir, MapOutput string
	// Log is the file for the attempt's stderr, made when the first byte comes.
	// Its folder exists.
	Log string
	// LogLimit bounds the log, in bytes. Past it, the start and the end are kept.
	LogLimit int64

	// key is set in the runner, from the last order that had one.
	key *clusterkey.Key
}

// An End says how an attempt ended.
type End struct {
	Attempt protocol.AttemptID
	// State is Killed only if the attempt was stopped.
	State   protocol.AttemptState
	Culprit tasktracker.Culprit
	task.Result
	Diagnostics protocol.Diagnostics
	// Logged is set if the attempt's log may exist.
	Logged bool
}

// An order goes from the tracker to a runner. It has one field set, apart from Key,
// and concerns the attempt last started.
type order struct {
	// Account is in the first order, which is empty for a runner that keeps the tracker's ids.
	Account *proc.Account
	// Key comes with the Start of a job's first reduce. It is the text of the key with which that job fetches.
	Key []byte
	// Start has no Job if that is the same as last time.
	Start        *Attempt
	Commit, Stop bool
	Answer       *eventsAnswer
}

// A report goes from a runner to the tracker. The first is empty, and each of the rest has one field set.
type report struct {
	Progress     *protocol.Progress
	Ready        *commitRequest
	FetchFailure *protocol.FetchFailure
	Query        *eventsQuery
	End          *End
	// Log is stderr that the tracker is to write.
	Log []byte
}

type commitRequest struct {
	Digest   protocol.Digest
	Counters protocol.Counters
}

type eventsQuery struct {
	ID   int
	From protocol.Cursor
}

type eventsAnswer struct {
	ID     int
	Events task.MapEvents
	Error  string
}

// A sender writes messages in gob, which needs no version here because both
// ends are the same program.
type sender[M order | report] struct {
	w       io.Writer
	buffer  bytes.Buffer
	encoder *gob.Encoder
}

func newSender[M order | report](w io.Writer) *sender[M] {
	s := &sender[M]{w: w}
	s.encoder = gob.NewEncoder(&s.buffer)
	return s
}

// send makes one write, however many pieces the encoder produces.
func (s *sender[M]) send(messages ...*M) error {
	for _, m := range messages {
		if err := s.encoder.Encode(m); err != nil {
			return err
		}
	}
	_, err := s.buffer.WriteTo(s.w)
	return err
}
