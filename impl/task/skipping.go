package task

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"

	"github.com/systole/systole/impl/base/owned"
	"github.com/systole/systole/impl/data/record"
	"github.com/systole/systole/impl/task/skip"
	"github.com/systole/systole/impl/task/streaming"
	"github.com/systole/systole/protocol"
)

// A skipper is the state of a map with -skipBadRecords. Until its mapper fails, it costs nothing.
// Then the split goes to disk as the mapper reads it, so that any records can be given again.
// The map's output is always that of one run, on all the records that are kept.
type skipper struct {
	*attempt
	ctx context.Context
	// furnished names what the working folder held before the first run.
	furnished []os.DirEntry
	search    skip.Search
	// bounds has 8 bytes for where each record starts in data, and for its end. A header comes before the first.
	data, bounds *os.File
}

func (a *attempt) mapSkipping(ctx context.Context) (digest protocol.Digest, err error) {
	s := &skipper{attempt: a, ctx: ctx}
	if s.furnished, err = os.ReadDir(a.spec.WorkDir); err != nil {
		return 0, err
	}
	mapper, bare, taken := a.job.mapper, a.job.input.Traits().Bare, int64(0)
	mapAll := func(input streaming.Source) (protocol.Digest, error) {
		return a.mapWith(ctx, func(out record.Sink) error {
			if bare && len(s.search.Bad) > 0 { // to the mapper, no file is not an empty file
				return nil
			}
			return s.run(streaming.Run{
				Input: input, Reporter: &a.reporter, Log: &a.log, Taken: &taken,
				Output: func(stdout io.Reader) error { return mapper.decoder.Copy(out, stdout, &mapper.output) },
			})
		})
	}
	mapper.encoder.Reset(&mapper.input, a.job.reader)
	digest, err = mapAll(&mapper.encoder)
	// A whole file has no other records to show that the mapper works here, so another tracker gets a turn first.
	if !s.mapperFailed(err) || bare && a.spec.Launch.Attempt.Try == 0 && a.spec.Job.Policy[protocol.Map].MaxAttempts > 1 {
		return digest, err
	}
	defer s.close()
	if err := s.spool(); err != nil {
		return 0, err
	}
	s.search.Limit, s.search.Whole, s.search.Try = a.spec.Job.MaxSkipped, bare, s.try
	for all := (skip.Span{To: s.search.Records}); s.mapperFailed(err); {
		if found, why := s.search.Explain(&skip.Failure{Read: s.indexAt(s.search.Good(all), taken)}); !found {
			return 0, s.unexplained(err, why)
		} else if err := s.startAfresh(); err != nil {
			return 0, err
		}
		digest, err = mapAll(s.source(s.search.Good(all), false))
	}
	for _, bad := range s.search.Bad {
		cause, _ := errors.AsType[*streaming.CommandError](bad.Cause)
		a.skipped = append(a.skipped, skipped{bad.Index, fmt.Sprintf("the mapper `%s` %s", cause.Text, cause.Problem), cause.Stderr})
	}
	a.set(protocol.MapSkippedRecords, int64(len(a.skipped)))
	return digest, err
}

func (s *skipper) run(run streaming.Run) error {
	run.Dir, run.Env, run.Moved = s.spec.WorkDir, s.env, s.tick
	return s.job.mapper.command.Run(s.ctx, run)
}

// mapperFailed is for an exit status or a signal, and not for what Systole did to it or with its output.
func (s *skipper) mapperFailed(err error) bool {
	failure, ok := errors.AsType[*streaming.CommandError](err)
	return ok && failure.Role == mapperRole.name && failure.Err == nil
}

// unexplained adds to the mapper's failure why skipping has not cured it.
func (s *skipper) unexplained(failure, why error) error {
	command, _ := errors.AsType[*streaming.CommandError](failure)
	switch {
	case why == nil:
		why = errors.New("no single record makes the mapper fail, so none is skipped")
	case errors.Is(why, skip.ErrTooMany):
		why = fmt.Errorf("this split alone has more bad records than the %d that the job may skip", s.search.Limit)
	case !errors.Is(why, skip.ErrHopeless):
		return why
	}
	command.Hints = append(command.Hints, fmt.Sprintf("-skipBadRecords: %v.", why))
	return command
}

func (s *skipper) try(spans []skip.Span, singly bool) (*skip.Failure, error) {
	err := s.startAfresh()
	if err == nil && s.job.reducer == nil {
		err = s.output.Prepare()
	}
	var taken int64
	if err == nil {
		err = s.run(streaming.Run{
			Input: s.source(spans, singly), Singly: singly, Reporter: new(streaming.Reporter), Log: io.Discard, Taken: &taken,
			Output: func(stdout io.Reader) error { _, err := io.Copy(io.Discard, stdout); return err },
		})
	}
	if s.mapperFailed(err) {
		return &skip.Failure{Read: s.indexAt(spans, taken), Cause: err}, nil
	}
	return nil, err
}

// startAfresh takes back what the last run has written and counted.
func (s *skipper) startAfresh() error {
	var err error
	if s.output.HasOutput() {
		err = s.output.Discard(s.ctx)
	}
	if filepath.Dir(s.output.SideDir()) == s.spec.SpillDir {
		err = errors.Join(err, owned.RemovePath(s.output.SideDir()))
	}
	for i, dir := range []string{s.spec.WorkDir, s.spec.TmpDir} {
		kept := [][]os.DirEntry{s.furnished, nil}[i]
		if _, notLink := os.Readlink(dir); notLink == nil { // What it leads to is not ours to empty.
			err = errors.Join(err, os.Remove(dir), os.Mkdir(dir, 0o700))
		}
		entries, _ := os.ReadDir(dir) // a script may have removed it
		for _, e := range entries {
			if !slices.ContainsFunc(kept, func(k os.DirEntry) bool { return k.Name() == e.Name() }) {
				err = errors.Join(err, owned.RemovePath(filepath.Join(dir, e.Name())))
			}
		}
	}
	for counter := range s.counters {
		if protocol.Builtin(counter) != protocol.BytesRead {
			s.counters[counter].Store(0)
		}
	}
	s.reporter.Restore(nil, "", s.reporter.Warnings())
	s.partCopy.reset()
	return err
}

func (s *skipper) spool() (err error) {
	if s.data, err = s.tempFile(); err != nil {
		return err
	} else if s.bounds, err = s.tempFile(); err != nil {
		return err
	}
	reader, size := s.job.reader, uint64(0)
	reader.Close()
	s.openSplit(s.ctx)
	data, bounds := bufio.NewWriterSize(s.data, record.BlockSize), bufio.NewWriterSize(s.bounds, record.BlockSize)
	// Flush repeats the errors of writing.
	for ; ; s.search.Records++ {
		key, value, err := reader.Next()
		if err != nil || !reader.AtHeader() {
			_, _ = bounds.Write(binary.BigEndian.AppendUint64(bounds.AvailableBuffer(), size))
		} else {
			s.search.Records--
		}
		if err == io.EOF {
			reader.Close()
			return cmp.Or(data.Flush(), bounds.Flush())
		} else if err != nil {
			return err
		}
		n, _ := data.Write(s.job.mapper.input.Append(data.AvailableBuffer(), key, value))
		size += uint64(n)
	}
}

func (s *skipper) close() {
	_, _ = s.data.Close(), s.bounds.Close() // either may be nil
}

func (s *skipper) offset(index int64) (int64, error) {
	var b [8]byte
	_, err := s.bounds.ReadAt(b[:], 8*index)
	return int64(binary.BigEndian.Uint64(b[:])), err
}

// indexAt returns the index after the record in which so many bytes of these spans end.
// It is only a hint, so it leaves errors to source.
func (s *skipper) indexAt(spans []skip.Span, taken int64) int64 {
	offset := func(index int64) int64 { n, _ := s.offset(index); return n }
	taken -= offset(0)
	for _, span := range spans {
		end := offset(span.From) + taken
		if taken = end - offset(span.To); taken <= 0 {
			return span.From + int64(sort.Search(int(span.To-span.From), func(i int) bool { return offset(span.From+int64(i)) >= end }))
		}
	}
	return s.search.Records
}

// source gives no block with records of two spans, or singly of two records.
func (s *skipper) source(spans []skip.Span, singly bool) streaming.Source {
	header, err := s.offset(0)
	sections := []io.Reader{io.NewSectionReader(s.data, 0, header)}
	for _, span := range spans {
		for next := span.To; span.From < span.To; span.From = next {
			if singly {
				next = span.From + 1
			}
			from, fromErr := s.offset(span.From)
			to, toErr := s.offset(next)
			sections, err = append(sections, io.NewSectionReader(s.data, from, to-from)), cmp.Or(err, fromErr, toErr)
		}
	}
	return &blocks{io.MultiReader(sections...), make([]byte, record.BlockSize), err}
}

// blocks is the streaming.Source over a reader.
type blocks struct {
	r   io.Reader
	buf []byte
	err error
}

func (b *blocks) Next() ([]byte, error) {
	if b.err != nil {
		return nil, b.err
	}
	n, err := b.r.Read(b.buf)
	return b.buf[:n], err
}
