package task

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"

	"github.com/systole/systole/impl/data/input"
	"github.com/systole/systole/impl/data/record"
	"github.com/systole/systole/protocol"
)

// A Replay runs an attempt's mapper or reducer again in the foreground, with the
// same input and environment. The command's stderr goes to Spec.Stderr with its
// reporter lines, and its stdout to the caller, uncut. Nothing is committed, but
// side files are written, so give the job an Output in a temporary folder.
type Replay struct {
	Worker *Worker
	Spec   Spec
	// Moved, if it is set, is called while Map makes progress, as a tracker would be told.
	Moved func()
}

// A Record is one of a map's input records.
type Record struct {
	// Index counts the split's records from 0.
	Index int64
	// Offset is the record's position in File, once that is decompressed.
	File   protocol.FileRange
	Offset int64
	// Key is nil if it is only the offset or is hidden. Both are valid only during the visit.
	Key, Value []byte
}

// Text returns the record as a line.
func (r Record) Text() []byte {
	if len(r.Value) == 0 {
		return r.Key
	} else if r.Key == nil {
		return r.Value
	}
	return bytes.Join([][]byte{r.Key, r.Value}, []byte{'\t'})
}

// Records visits the records of a map's split until visit returns false.
func (r Replay) Records(ctx context.Context, visit func(Record) bool) error {
	a, err := r.Worker.newAttempt(ctx, r.Spec)
	if err != nil {
		return err
	}
	return a.eachRecord(ctx, visit)
}

func (a *attempt) eachRecord(ctx context.Context, visit func(Record) bool) (err error) {
	a.job.reader.Open(ctx, a.spec.Launch.Split, func(int64, int64) { a.tick() })
	defer a.job.reader.Close()
	traits := a.job.input.Traits()
	for index := int64(0); ; index++ {
		next := Record{Index: index}
		if next.Key, next.Value, err = a.job.reader.Next(); err == io.EOF {
			return nil
		}
		if err == nil && a.job.reader.AtHeader() {
			index--
			continue
		}
		next.File, next.Offset = a.job.reader.Position()
		if traits.HideKey || traits.Text && traits.Types.Key == record.Long {
			next.Key = nil
		}
		if err != nil || !visit(next) {
			return err
		}
	}
}

// Where names a record's place: FILE:LINE in text, and otherwise the file and the offset.
func (r Replay) Where(ctx context.Context, at Record) (string, error) {
	a, err := r.Worker.newAttempt(ctx, r.Spec)
	if err != nil {
		return "", err
	}
	lines := lineCounter{attempt: a}
	defer lines.close()
	line, err := lines.lineOf(ctx, at)
	return a.where(at, line), err
}

// Map runs the mapper on the records whose index is at least from and less than
// to, and then the sort and the combiner, since either may be what failed.
// Like Reduce, it returns a *streaming.CommandError if the command is at fault.
func (r Replay) Map(ctx context.Context, from, to int64, stdout io.Writer) error {
	a, err := r.Worker.newAttempt(ctx, r.Spec)
	if err != nil {
		return err
	}
	a.openSplit(ctx)
	defer a.job.reader.Close()
	if r.Moved != nil {
		a.start(func(protocol.Progress) { r.Moved() })
		defer a.stop()
	}
	var in record.Reader = a.job.reader
	if from > 0 || to < math.MaxInt64 {
		in = &subrange{a.job.reader, from, to}
	}
	mapper := func(out record.Sink) error { return a.foreground(ctx, a.job.mapper, in, out, stdout) }
	if a.job.reducer == nil {
		return mapper(discard{})
	}
	_, err = a.mapAndSort(ctx, mapper)
	return err
}

// Reduce runs the reducer on its partition of the map outputs, which Worker.Run
// has made, and which are in the order of the maps.
func (r Replay) Reduce(ctx context.Context, mapOutputs []string, stdout io.Writer) error {
	a, err := r.Worker.newAttempt(ctx, r.Spec)
	if err != nil {
		return err
	}
	if a.job.reducer == nil {
		return errors.New("the job has no reduces")
	}
	defer a.removeSpills()
	merger, err := a.mergeFiles(ctx, mapOutputs, r.Spec.Launch.Attempt.Index, a.mergeOptions())
	if err != nil {
		return err
	}
	defer merger.Close()
	in, err := a.rehearsed(ctx, a.job.reducer, &sortedReader{merger: merger, publish: a.tick})
	if err != nil {
		return err
	}
	return a.foreground(ctx, a.job.reducer, in, discard{}, stdout)
}

// foreground runs a stage as runStage does, and shows its output on the way.
func (a *attempt) foreground(ctx context.Context, s *stage, in record.Reader, out record.Sink, stdout io.Writer) error {
	if err := a.output.Prepare(); err != nil {
		return err
	}
	defer a.output.Discard(ctx) //nolint:errcheck // the folder is the caller's, and temporary
	if err := a.job.view.Furnish(a.spec.WorkDir); err != nil {
		return err
	}
	if s.command != nil {
		return a.runCommand(ctx, s, in, nil, func(r io.Reader) error { return s.decoder.Copy(out, io.TeeReader(r, stdout), &s.output) })
	}
	var line []byte
	return s.builtin(in, &countingSink{add: func(key, value []byte) error {
		line = append(s.types.Value.AppendText(append(s.types.Key.AppendText(line[:0], key), '\t'), value), '\n')
		if _, err := stdout.Write(line); err != nil {
			return err
		}
		return out.Add(key, value)
	}})
}

type discard struct{}

func (discard) Add(_, _ []byte) error { return nil }

// A subrange gives the header, if there is one, and the records from one index
// up to another. Both count down as it reads.
type subrange struct {
	records  *input.Reader
	from, to int64
}

func (s *subrange) Next() (key, value []byte, err error) {
	for {
		if key, value, err = s.records.Next(); err != nil || s.records.AtHeader() {
			return key, value, err
		}
		if s.from, s.to = s.from-1, s.to-1; s.to < 0 {
			return nil, nil, io.EOF
		} else if s.from < 0 {
			return key, value, nil
		}
	}
}
