package streaming

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/systole/systole/impl/data/record"
)

// A Decoding says how a command's output is cut into records.
type Decoding struct {
	Protocol Protocol
	// A line of Text is cut at the KeyFields-th Separator.
	Separator []byte
	KeyFields int
	// MaxRecord bounds a record's length in bytes.
	MaxRecord int
}

// keyEnd returns where line is cut, or -1 if all of it is the key.
func (f *Decoding) keyEnd(line []byte) int {
	end := bytes.Index(line, f.Separator)
	for n := 1; n < f.KeyFields && end >= 0; n++ {
		from := end + len(f.Separator)
		if end = bytes.Index(line[from:], f.Separator); end >= 0 {
			end += from
		}
	}
	return end
}

// A Decoder reads the records that a command prints. Its buffer is reused.
type Decoder struct{ lines record.Lines }

// Copy passes every record in r to sink.
func (d *Decoder) Copy(sink record.Sink, r io.Reader, f *Decoding) error {
	d.lines.Reset(r, 0, f.MaxRecord)
	if f.Protocol == RawBytes || f.Protocol == TypedBytes {
		return copyFrames(sink, &d.lines.Window, f.Protocol)
	}
	verbatim, _ := sink.(record.LineSink)
	if verbatim != nil && f.Protocol == Text && !bytes.Equal(verbatim.Separator(), f.Separator) {
		verbatim = nil
	}
	for {
		block, err := d.lines.Next()
		if err == io.EOF {
			return nil
		}
		if err == nil && verbatim != nil && block.Plain() {
			err = f.passLines(verbatim, &block)
		}
		if err == nil {
			err = f.splitLines(sink, &block)
		}
		if err != nil {
			return err
		}
	}
}

// passLines moves the block's leading lines to sink uncopied, for as long as
// cutting them and joining them again would change nothing.
func (f *Decoding) passLines(sink record.LineSink, block *record.Block) error {
	size, n := 0, 0
	for rest := *block; len(rest.Data) > 0; n++ {
		if line := rest.Cut(); f.Protocol == Text && f.keyEnd(line) < 0 {
			break
		}
		size = len(block.Data) - len(rest.Data)
	}
	if n == 0 {
		return nil
	}
	return sink.AddLines(block.Take(size), n)
}

func (f *Decoding) splitLines(sink record.Sink, block *record.Block) error {
	// Nearly every job cuts at the first tab, which deserves the shortest path.
	simple := f.Protocol == Text && len(f.Separator) == 1 && f.KeyFields <= 1
	for len(block.Data) > 0 {
		key, value, end := block.Cut(), []byte(nil), -1
		if simple {
			end = bytes.IndexByte(key, f.Separator[0])
		} else if f.Protocol == Text {
			end = f.keyEnd(key)
		}
		if end >= 0 {
			key, value = key[:end], key[end+len(f.Separator):]
		}
		err := sink.Add(key, value)
		if err == nil && simple && end >= 0 && len(key)+len(value)+len("\t\n") <= record.ShortLine {
			err = block.CutShortPairs(f.Separator[0], sink)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFrames(sink record.Sink, w *record.Window, p Protocol) error {
	measure, header := record.TypedSize, 0
	if p == RawBytes {
		measure, header = record.RawSize, 4
	}
	for {
		pending := w.Pending()
		keySize, err := measure(pending)
		valueSize := 0
		if err == nil {
			valueSize, err = measure(pending[keySize:])
		}
		switch {
		case err == nil:
			w.Consume(keySize + valueSize)
			err = sink.Add(pending[header:keySize], pending[keySize+header:keySize+valueSize])
		case errors.Is(err, record.ErrIncomplete) && !w.AtEOF():
			err = w.Fill()
		case len(pending) == 0:
			return nil
		default:
			err = fmt.Errorf("its output is not valid %s: %w, near %.32q", p, err, pending)
		}
		if err != nil {
			return err
		}
	}
}
