package extsort

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/systole/systole/impl/base/fault"
	"github.com/systole/systole/protocol"
)

const (
	// MaxRecord bounds the size of a key and its value together.
	MaxRecord = 1 << 30
	// maxBuffer keeps offsets in an arena within 32 bits.
	maxBuffer = 1 << 30
)

// Options are the settings of a Sorter. With the records, they alone decide
// where it spills, and so every byte of its output.
type Options struct {
	// Memory bounds the bytes that buffered records take: io.sort.mb. A
	// Combiner's input takes up to half as much again.
	Memory int
	// Partitions is the number of reduces.
	Partitions int
	// Partition returns a key's reduce. It is not called for a repeated key, so
	// it must depend on the key alone. It may be nil if there is one partition.
	Partition func(key []byte) int
	// PerRecord lifts that rule: each Add calls Partition, and the last call counts.
	PerRecord bool
	// Order is nil for keys that sort as unsigned bytes.
	Order Order
	// Compress makes the output smaller, with S2: mapreduce.map.output.compress.
	Compress bool
}

// A Combiner reads one partition of one spill, and emits records to take its
// place. These may have any keys, in any order, and stay in that partition.
//
// It runs while Add goes on, but never beside another call of itself. It may
// read on one goroutine and emit on another, and ends both before it returns.
type Combiner func(in *Merger, emit func(key, value []byte) error) error

// A Summary describes a finished map output.
type Summary struct {
	Digest protocol.Digest
	// Size is that of the file: "Map output materialized bytes".
	Size int64
	// Records is how many the file holds: "Spilled Records".
	Records int64
}

// A Sorter turns the records of one map attempt after another into a map
// output each: Start, Add for each record, and then Finish or Abort. It fills
// one buffer while it sorts and writes the other. It is for one goroutine.
type Sorter struct {
	opts              Options
	filling, spilling *buffer
	swapped           bool
	spilled           chan error // set while a spill is under way
	held              lookahead
	combine           Combiner
	file              outputFile
	err               error

	// These belong to the spill that is under way.
	radix  radix
	out    runWriter
	staged runWriter // the combiner's input
}

// NewSorter returns a Sorter that has not yet reserved any memory.
func NewSorter(opts Options) *Sorter {
	if opts.Partitions <= 1 {
		opts.Partitions, opts.Partition = 1, func([]byte) int { return 0 }
	}
	return &Sorter{opts: opts, filling: new(buffer), spilling: new(buffer), out: runWriter{compress: opts.Compress}}
}

func (s *Sorter) open(b *buffer) error {
	b.ungrouped = s.opts.PerRecord
	return b.open(min(max(s.opts.Memory/2, 1), maxBuffer), s.opts.Order)
}

// Start begins a map output that will be the new file at path. combine may be nil.
func (s *Sorter) Start(path string, combine Combiner) error {
	s.Abort()
	// Starting in the same buffer each time leaves the other one as little touched as the maps allow.
	if s.swapped {
		s.swap()
	}
	s.file, s.combine = outputFile{path: path}, combine
	s.out.reset(&s.file)
	s.out.buf = appendHeader(s.out.buf)
	s.err = s.open(s.filling)
	return s.err
}

// Add copies a record. After an error, only Abort is of use.
func (s *Sorter) Add(key, value []byte) error {
	if s.filling.grouping && len(key)+len(value) <= lookaheadSize {
		if !s.held.hold(key, value, s.filling.table.slots) {
			s.release()
		}
		return s.err
	}
	if s.held.n > 0 {
		s.release()
	}
	if s.err == nil {
		s.err = checkSize(key, value)
	}
	if s.err == nil && s.filling.bypassedBy(key, value) {
		s.err = s.spillAlone(key, value)
	} else {
		s.store(key, value, 0)
	}
	return s.err
}

// spillAlone spills what came before a long record, and then that, without a copy.
func (s *Sorter) spillAlone(key, value []byte) error {
	if err := s.spillNow(); err != nil {
		return err
	}
	if s.combine != nil {
		return s.combineInto(s.filling, mergerOf(key, value), s.opts.Partition(key))
	}
	return s.filling.writeAlone(&s.out, s.opts.Partition(key), key, value)
}

func (s *Sorter) spillNow() error {
	if err := s.awaitSpill(); err != nil {
		return err
	}
	return s.spill(s.filling)
}

func (s *Sorter) release() {
	b := s.filling
	held := s.held.release(b)
	// What was found holds until the buffer spills or stops grouping. With an order, it has other keys.
	found := b.grouping && b.order == nil
	for i := range held {
		if r := &held[i]; !found || !b.countRepeat(r) {
			s.store(r.bytes[:r.keyEnd], r.bytes[r.valueAt:r.end], r.hash)
			found = found && s.filling == b && b.grouping
		}
	}
}

func (s *Sorter) store(key, value []byte, hash uint32) {
	for s.err == nil && !s.filling.add(key, value, hash, s.opts.Partition) {
		s.err = s.startSpill()
	}
}

func checkSize(key, value []byte) error {
	if len(key)+len(value) > MaxRecord {
		return errRecordSize
	}
	return nil
}

var errRecordSize = errors.New("a map output record is larger than the limit of 1 GiB")

func (s *Sorter) startSpill() error {
	if err := s.awaitSpill(); err != nil {
		return err
	}
	if err := s.open(s.spilling); err != nil {
		return err
	}
	s.swap()
	full, spilled := s.spilling, make(chan error, 1)
	s.spilled = spilled
	go func() { spilled <- s.spill(full) }()
	return nil
}

func (s *Sorter) swap() { s.filling, s.spilling, s.swapped = s.spilling, s.filling, !s.swapped }

func (s *Sorter) awaitSpill() error {
	if s.spilled == nil {
		return nil
	}
	err := <-s.spilled
	s.spilled = nil
	return err
}

// spill empties b into the map output.
func (s *Sorter) spill(b *buffer) error {
	if s.combine == nil {
		return b.drain(&s.radix, &s.out)
	}
	// Encoding the sorted records first frees b to sort what the combiner emits.
	s.staged.reset(nil)
	s.staged.buf = slices.Grow(s.staged.buf, int(b.used))
	if err := b.drain(&s.radix, &s.staged); err != nil {
		return err
	}
	for _, run := range s.staged.runs {
		if err := s.combineRun(run, b); err != nil {
			b.reset()
			return err
		}
	}
	return nil
}

func (s *Sorter) combineRun(run Run, b *buffer) error {
	staged := Segment{run: run, data: s.staged.buf[run.Offset:][:run.Length]}
	in, err := openMerger(context.Background(), []Segment{staged}, s.opts.Order != nil)
	if err != nil {
		return err
	}
	return s.combineInto(b, in, run.Partition)
}

// combineInto sorts in b, which is empty, what the combiner makes of one partition.
func (s *Sorter) combineInto(b *buffer, in *Merger, index int) error {
	partition := func([]byte) int { return index }
	var failed error
	err := s.combine(in, func(key, value []byte) error {
		if failed == nil {
			failed = checkSize(key, value)
		}
		if failed == nil && b.bypassedBy(key, value) {
			if failed = b.drain(&s.radix, &s.out); failed == nil {
				failed = b.writeAlone(&s.out, index, key, value)
			}
			return failed
		}
		for failed == nil && !b.add(key, value, 0, partition) {
			failed = b.drain(&s.radix, &s.out)
		}
		return failed
	})
	if failed != nil {
		return failed
	}
	if err != nil {
		return err
	}
	return b.drain(&s.radix, &s.out)
}

// Finish completes the map output. It does not sync it: a map whose output a
// crash damages runs again. After an error, no file is left.
func (s *Sorter) Finish() (Summary, error) {
	summary, err := s.finish()
	if err != nil {
		s.Abort()
		return Summary{}, err
	}
	s.file = outputFile{}
	return summary, nil
}

func (s *Sorter) finish() (Summary, error) {
	if s.release(); s.err != nil {
		return Summary{}, s.err
	}
	if err := s.spillNow(); err != nil {
		return Summary{}, err
	}
	summary := Summary{Records: s.out.records}
	s.out.buf, summary.Digest = appendIndex(s.out.buf, s.opts.Partitions, s.out.runs)
	summary.Size = s.out.offset()
	if err := s.out.flush(); err != nil {
		return Summary{}, err
	}
	return summary, s.file.f.Close()
}

// Abort discards an unfinished map output, if there is one. It waits for a
// running Combiner, so the caller stops that first.
func (s *Sorter) Abort() {
	_ = s.awaitSpill() // its output is unwanted
	s.filling.reset()
	s.held.n = 0
	s.file.discard()
}

// Close aborts, and gives back the memory.
func (s *Sorter) Close() error {
	s.Abort()
	err := errors.Join(s.filling.close(), s.spilling.close())
	*s = *NewSorter(s.opts)
	return err
}

// An outputFile is created by its first write.
type outputFile struct {
	path string
	f    *os.File
}

func (o *outputFile) Write(b []byte) (n int, err error) {
	if o.f == nil {
		o.f, err = openFile(o.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	}
	if err == nil {
		err = fault.Err("mapoutput.write")
	}
	if err == nil {
		n, err = o.f.Write(b)
	}
	if err != nil {
		return n, fmt.Errorf("write the map output: %w", err)
	}
	return n, nil
}

// discard does its best; what stays goes with the job's folder.
func (o *outputFile) discard() {
	if o.f != nil {
		_ = o.f.Close()
		_ = os.Remove(o.path)
	}
	*o = outputFile{}
}
