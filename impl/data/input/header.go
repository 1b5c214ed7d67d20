package input

import (
	"bytes"
	"fmt"
	"io"

	"github.com/systole/systole/impl/data/format"
)

// A header is the first record of a split's files. It is not counted as one of theirs.
type header struct {
	mode string // of -header
	// keyed says that the key is a part of the record, and not its offset.
	keyed bool
	// path is the file that gave the key and the value, once one has.
	path       string
	key, value []byte
	// due says that it is the next record to give, and last that it was the last.
	due, last bool
}

// AtHeader reports whether the last record that Next returned is the header.
func (r *Reader) AtHeader() bool { return r.header.last }

// fetchHeader goes to the start of the file, for a range that lies further on.
func (r *Reader) fetchHeader() error {
	whole := r.file.FileRange
	whole.Start, whole.Length = 0, whole.FileSize
	f := format.NewFile(r.ctx, r.source, whole)
	defer f.Close()
	err := r.format.Open(f)
	if err == nil {
		err = r.takeHeader()
	}
	if err == io.EOF {
		return nil
	}
	return f.Name(err)
}

// takeHeader reads a file's first record.
func (r *Reader) takeHeader() error {
	key, value, err := r.format.Next()
	switch h := &r.header; {
	case err != nil || h.mode == "skip":
	case h.path == "":
		h.path, h.key, h.value, h.due = r.file.Path, bytes.Clone(key), bytes.Clone(value), true
	case !bytes.Equal(bytes.TrimSuffix(value, []byte("\r")), bytes.TrimSuffix(h.value, []byte("\r"))), // CSV keeps the CR of a CRLF
		h.keyed && !bytes.Equal(key, h.key):
		return fmt.Errorf("-header each: one map reads %s and %s, whose headers differ; without -pack or CombineTextInputFormat each has its own maps", h.path, r.file.Path)
	}
	return err
}
