package csv

import (
	"bytes"
	"encoding/csv"
	"slices"
)

// SampleSize is how much of a file's start shows its dialect.
const SampleSize = 64 << 10

const separators = ",;\t|"

// A dialect is all that it takes to find the end of a record. As for Python's and
// Excel's readers, a quote is special only at the start of a cell.
type dialect struct {
	// end is LF, which CRLF ends in too, or CR in a file that has no other line ends.
	end byte
	// beforeCell holds the bytes after which a cell starts.
	beforeCell [256]bool
}

func newDialect(end byte, separators string) *dialect {
	d := &dialect{end: end}
	for _, c := range []byte(separators + "\r\n") {
		d.beforeCell[c] = true
	}
	return d
}

// detect takes for a separator the one that makes the most regular table. Since
// one too many seldom matters, it adds any other that comes close, or that the
// first record makes likely.
func detect(sample []byte) *dialect {
	end := byte('\n')
	if newDialect('\n', separators).size(sample, false) == 0 && newDialect('\r', separators).size(sample, false) > 0 {
		end, sample = '\r', bytes.ReplaceAll(sample, []byte{'\r'}, []byte{'\n'})
	}
	var scores, ragged [len(separators)]int64
	for i, separator := range separators {
		if bytes.ContainsRune(sample, separator) {
			scores[i], ragged[i] = regularity(sample, separator)
		}
	}
	best, chosen := slices.Max(scores[:]), ""
	for i, separator := range separators {
		score := scores[i]
		if ragged[slices.Index(scores[:], best)] == 0 { // The first record does not bear the best one out.
			score = ragged[i]
		}
		if 10*scores[i] >= 9*best || ragged[i] > 0 && 2*score >= best {
			chosen += string(separator)
		}
	}
	return newDialect(end, chosen)
}

// regularity returns how many bytes lie in records of the commonest number of
// cells above one and, if the first record has several cells, in all that have.
func regularity(sample []byte, separator rune) (score, ragged int64) {
	r := csv.NewReader(bytes.NewReader(sample))
	r.Comma, r.LazyQuotes, r.FieldsPerRecord, r.ReuseRecord = separator, true, -1, true
	bytesByCells := map[int]int64{}
	for start := int64(0); ; start = r.InputOffset() {
		cells, err := r.Read()
		if err != nil {
			return score, ragged
		}
		if n := len(cells); n > 1 {
			bytesByCells[n] += r.InputOffset() - start
			if score = max(score, bytesByCells[n]); start == 0 || ragged > 0 {
				ragged += r.InputOffset() - start
			}
		}
	}
}

// size returns the length of the record that starts p, with its line end, or 0
// if it is not whole. With last, no bytes follow p.
func (d *dialect) size(p []byte, last bool) int {
	// A quote also opens straight after a closing one, which is how "" stays inside.
	for at, end, closed := 0, -1, 0; ; {
		if end < at {
			if end = at + bytes.IndexByte(p[at:], d.end); end < at && !last {
				return 0
			} else if end < at {
				end = len(p)
			}
		}
		quote := at + indexQuote(p[at:end])
		if quote < at {
			return min(end+1, len(p))
		}
		if at = quote + 1; quote == closed || d.beforeCell[p[quote-1]] {
			if closed = at + bytes.IndexByte(p[at:], '"') + 1; closed == at {
				return 0
			}
			at = closed
		}
	}
}

// indexQuote spares a call in a row whose every cell is quoted.
func indexQuote(p []byte) int {
	if len(p) > 1 && p[1] == '"' && p[0] != '"' {
		return 1
	}
	return bytes.IndexByte(p, '"')
}

// whole returns the length and the number of the whole records that start p.
func (d *dialect) whole(p []byte) (n, records int) {
	if bytes.IndexByte(p, '"') < 0 {
		return bytes.LastIndexByte(p, d.end) + 1, bytes.Count(p, []byte{d.end})
	}
	for size := d.size(p, false); size > 0; size = d.size(p[n:], false) {
		n, records = n+size, records+1
	}
	return n, records
}

// lateStart returns the start of a record near the end of p, which starts with
// one, or 0. A lone quote in the middle of a cell either closes it or is stray,
// so that whatever came before, no quotes are open after it.
func (d *dialect) lateStart(p []byte) int {
	const reach = 4 << 10
	for i := len(p) - 2; i > max(len(p)-reach, 0); i-- {
		if p[i] == '"' && p[i-1] != '"' && p[i+1] != '"' && !d.beforeCell[p[i-1]] {
			if size := d.size(p[i+1:], false); size > 0 {
				return i + 1 + size
			}
		}
	}
	return 0
}

// HasQuotedLineEnd reports whether a sample, which starts with a line, has a
// table's row with a line end in a quoted cell. The file starts with head.
func HasQuotedLineEnd(head, sample []byte) bool {
	if bytes.IndexByte(sample, '"') < 0 {
		return false
	}
	d := detect(head)
	for size := d.size(sample, false); size > 0; size = d.size(sample, false) {
		row := sample[:size-1]
		if sample = sample[size:]; bytes.IndexByte(row, d.end) >= 0 && d.isRowLike(row, head) {
			return true
		}
	}
	return false
}

// isRowLike tells a row from prose that happens to have quotes: it is strict
// CSV, with as many cells as the first record, and more than one.
func (d *dialect) isRowLike(row, head []byte) bool {
	return slices.ContainsFunc([]rune(separators), func(separator rune) bool {
		cells := func(text []byte) int {
			r := csv.NewReader(bytes.NewReader(text))
			r.Comma = separator
			if record, err := r.Read(); err == nil {
				return len(record)
			}
			return 0
		}
		return d.beforeCell[separator] && cells(row) > 1 && cells(row) == cells(head)
	})
}
