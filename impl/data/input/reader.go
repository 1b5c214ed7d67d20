// Package input reads a map's split: one range after another, in the job's format.
package input

import (
	"context"
	"io"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/data/format"
	"github.com/systole/systole/impl/data/record"
	"github.com/systole/systole/protocol"
)

const (
	rehearsalBytes = 1 << 20
	// rehearsalGroup keeps whole the likes of FASTQ's four lines, which a compressed file never parts.
	rehearsalGroup = 12
)

// A Tally is told, after each read, how many records and stored bytes have been read in all.
type Tally func(records, bytes int64)

// A Reader reads one split after another, with the same buffers. It is a record.LineReader.
type Reader struct {
	source format.Source
	format format.Reader
	pairs  format.PairReader // the same, or nil
	header header
	// rehearsal ends a split that the client could not cut short once it has given rehearsalBytes.
	rehearsal, text bool

	ctx     context.Context
	tally   Tally
	ranges  []protocol.FileRange // those not yet opened
	file    *format.File
	reading bool // the file has records left
	records int64
	bytes   int64 // of the ranges before this one
	given   int64 // bytes of records, in a rehearsal
}

// NewReader returns a Reader with no split.
func NewReader(source format.Source, in format.Input, c *conf.Conf) *Reader {
	r := &Reader{source: source, format: in.NewReader(), header: header{mode: conf.Header.Get(c)}, file: new(format.File)}
	r.pairs, _ = r.format.(format.PairReader)
	r.header.keyed = in.Traits().Types.Key != record.Long
	r.rehearsal, r.text = conf.Rehearsal.IsSet(c), in.Traits().Text
	return r
}

// Open starts on a split. Close must follow.
func (r *Reader) Open(ctx context.Context, split protocol.Split, tally Tally) {
	*r = Reader{
		source: r.source, format: r.format, pairs: r.pairs, header: header{mode: r.header.mode, keyed: r.header.keyed}, rehearsal: r.rehearsal, text: r.text,
		ctx: ctx, tally: tally, ranges: split.Ranges, file: new(format.File),
	}
}

// Close releases the current file, and makes the last call of the tally.
func (r *Reader) Close() {
	r.report()
	r.file.Close()
}

func (r *Reader) report() { r.tally(r.records, r.bytes+r.file.Consumed()) }

// Position returns the range and the offset of the last record that Next returned.
func (r *Reader) Position() (file protocol.FileRange, offset int64) {
	return r.file.FileRange, r.format.Offset()
}

// Next implements record.Reader.
func (r *Reader) Next() (key, value []byte, err error) {
	for err == nil {
		if r.header.last = r.header.due; r.header.due {
			r.header.due = false
			return r.header.key, r.header.value, nil
		} else if !r.reading {
			err = r.openRange()
		} else if r.given >= rehearsalBytes && r.records%rehearsalGroup == 0 {
			err = io.EOF
		} else if key, value, err = r.format.Next(); err == nil {
			if r.records++; r.rehearsal && (!r.text || r.file.Compressed()) {
				r.given += int64(len(value)) + 1
			}
			return key, value, nil
		} else {
			err = r.endRange(err)
		}
	}
	return nil, nil, err
}

// Lines implements record.LineReader.
func (r *Reader) Lines() (lines []byte, err error) {
	reader, ok := r.format.(format.LineReader)
	ok = ok && !r.rehearsal
	if ok && !r.reading && !r.header.due {
		err = r.openRange()
	}
	if !ok || err != nil || !r.reading || r.header.due {
		return nil, err
	}
	lines, records, err := reader.Lines()
	if r.records += int64(records); err != nil {
		err = r.endRange(err)
	}
	return lines, err
}

// AppendPairs implements record.PairReader.
func (r *Reader) AppendPairs(dst, separator []byte) []byte {
	if r.pairs == nil || !r.reading || r.rehearsal {
		return dst
	}
	dst, records := r.pairs.AppendPairs(dst, separator)
	r.records += int64(records)
	return dst
}

func (r *Reader) openRange() error {
	if len(r.ranges) == 0 {
		return io.EOF
	}
	r.bytes += r.file.Consumed()
	r.file, r.ranges = format.NewFile(r.ctx, r.source, r.ranges[0]), r.ranges[1:]
	r.file.Moved, r.reading = r.report, true
	if r.header.mode == "each" && r.file.Start > 0 {
		if err := r.fetchHeader(); err != nil {
			return err
		}
	}
	if err := r.format.Open(r.file); err != nil || r.header.mode == "none" || r.file.Start > 0 {
		return err
	}
	return r.endRange(r.takeHeader())
}

// endRange takes the format's error, and returns nil if there is another range to read.
func (r *Reader) endRange(err error) error {
	if err != io.EOF {
		return r.file.Name(err)
	}
	r.reading = false
	if err := r.file.Finish(); err != nil || len(r.ranges) > 0 {
		return err
	}
	return io.EOF
}
