package task

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/systole/systole/impl/data/format"
	"github.com/systole/systole/impl/data/record"
	"github.com/systole/systole/impl/storage/output"
	"github.com/systole/systole/protocol"
)

// BadFolder is the part of the output that holds the records which were skipped.
const BadFolder = "_bad"

// A skipped record is known by its index in the split. That is what -reuse keeps,
// since its line and the map's number may be others next time.
type skipped struct {
	Index         int64
	Error, Stderr string
}

// A badRecord is a line of a file in BadFolder.
type badRecord struct {
	File   string `json:"file"`
	Line   int64  `json:"line,omitempty"`
	Offset int64  `json:"offset"`
	Text   string `json:"text"`
	// Base64 is there if Text cannot be exact.
	Base64 []byte `json:"base64,omitempty"`
	Error  string `json:"error"`
	Stderr string `json:"stderr,omitempty"`
}

// writeBadRecords reads the split once more, for the text and the place of each skipped record.
func (a *attempt) writeBadRecords(ctx context.Context) error {
	dir := filepath.Join(a.output.SideDir(), BadFolder)
	if err := cmp.Or(a.output.Prepare(), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, output.PartName(a.spec.Launch.Attempt.Index)))
	if err != nil {
		return err
	}
	w, lines, left := bufio.NewWriter(file), lineCounter{attempt: a}, a.skipped
	defer lines.close()
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	readErr := a.eachRecord(ctx, func(r Record) bool {
		if r.Index < left[0].Index {
			return true
		}
		bad := badRecord{File: r.File.Path, Offset: r.Offset, Error: left[0].Error, Stderr: left[0].Stderr}
		if text := r.Text(); !a.job.input.Traits().Bare {
			if bad.Text = string(text); !utf8.Valid(text) {
				bad.Base64 = text
			}
		}
		if bad.Line, err = lines.lineOf(ctx, r); err == nil {
			err = encoder.Encode(bad)
		}
		if len(left) == len(a.skipped) {
			said := strings.TrimSpace(bad.Stderr)
			a.warn(fmt.Sprintf("a bad record was skipped: %s: %s: %s", a.where(r, bad.Line), bad.Error, said[strings.LastIndexByte(said, '\n')+1:]))
		}
		left = left[1:]
		return err == nil && len(left) > 0
	})
	return errors.Join(readErr, err, w.Flush(), file.Close())
}

// where names a record's place: FILE:LINE if the line is known, and otherwise the file and the offset.
func (a *attempt) where(r Record, line int64) string {
	switch traits := a.job.input.Traits(); {
	case traits.Bare:
		return r.File.Path
	case line == 0:
		return fmt.Sprintf("%s, from byte %d", r.File.Path, r.Offset)
	}
	return fmt.Sprintf("%s:%d", r.File.Path, line)
}

// A lineCounter reads each file once, for records that come in its order.
type lineCounter struct {
	*attempt
	at    protocol.FileRange
	file  *format.File
	lines record.Lines
	block record.Block
	// passed lines end before the block.
	passed int64
}

// farthestCounted keeps each map of a huge file from reading all that lies before its split.
const farthestCounted = 1 << 30

// lineOf returns the line in which a record starts, or 0 if its file is not text or its split lies too far in.
func (c *lineCounter) lineOf(ctx context.Context, r Record) (_ int64, err error) {
	traits := c.job.input.Traits()
	if !traits.Text || r.File.Start > farthestCounted {
		return 0, nil
	}
	if c.file == nil || c.at != r.File || c.block.Offset > r.Offset {
		c.close()
		*c = lineCounter{attempt: c.attempt, at: r.File, file: format.NewFile(ctx, c.job.store, r.File)}
		c.file.Moved, c.lines = c.tick, record.Lines{Delimiter: traits.Delimiter, Keep: 1}
		var text io.Reader
		if text, err = c.file.Decoded(0); err != nil {
			return 0, err
		}
		c.lines.Reset(text, 0, record.BlockSize)
	}
	for ; ; c.passed++ {
		if len(c.block.Data) == 0 {
			if c.block, err = c.lines.Next(); err != nil {
				return 0, err
			}
		}
		rest := c.block
		if rest.Cut(); rest.Offset > r.Offset {
			return c.passed + 1, nil
		}
		c.block = rest
	}
}

func (c *lineCounter) close() {
	if c.file != nil {
		c.file.Close()
	}
}
