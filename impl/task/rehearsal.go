package task

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/systole/systole/impl/base/conf"
	"github.com/systole/systole/impl/data/record"
)

// The tasks of a rehearsal take liberties that Hadoop may, and Systole otherwise never does.
// They work on a sample, so they hold their records in memory.

type heldRecord struct{ sortKey, key, value []byte }

// held is a record.Sink, and then a record.Reader.
type held struct {
	order   func(dst, key []byte) []byte
	records []heldRecord
}

func (h *held) Add(key, value []byte) error {
	r := heldRecord{key: bytes.Clone(key), value: bytes.Clone(value)}
	if r.sortKey = r.key; h.order != nil {
		r.sortKey = h.order(nil, key)
	}
	h.records = append(h.records, r)
	return nil
}

func (h *held) Next() (key, value []byte, err error) {
	if len(h.records) == 0 {
		return nil, nil, io.EOF
	}
	r := h.records[0]
	h.records = h.records[1:]
	return r.key, r.value, nil
}

func (h *held) sort() {
	slices.SortStableFunc(h.records, func(a, b heldRecord) int { return bytes.Compare(a.sortKey, b.sortKey) })
}

// runSorted runs the combiner or the reducer, as the job's rehearsal says if it is one.
func (a *attempt) runSorted(ctx context.Context, s *stage, in record.Reader, out record.Sink) error {
	in, err := a.rehearsed(ctx, s, in)
	if err != nil {
		return err
	}
	return a.runStage(ctx, s, in, out)
}

// rehearsed returns what that stage is to read in place of in.
func (a *attempt) rehearsed(ctx context.Context, s *stage, in record.Reader) (_ record.Reader, err error) {
	all := &held{order: a.job.sort.Order}
	switch how := conf.Rehearsal.Get(a.job.conf); {
	case how == conf.CombinedTwice && s == a.job.combiner:
		err = a.runStage(ctx, s, in, all)
	case how == conf.Reversed || how == conf.Shuffled:
		for err == nil {
			var key, value []byte
			if key, value, err = in.Next(); err == nil {
				err = all.Add(key, value)
			}
		}
		if slices.Reverse(all.records); how == conf.Shuffled {
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(all.records), func(i, j int) { all.records[i], all.records[j] = all.records[j], all.records[i] })
		}
	default:
		return in, nil
	}
	if err != nil && err != io.EOF {
		return nil, err
	}
	all.sort()
	return all, nil
}
