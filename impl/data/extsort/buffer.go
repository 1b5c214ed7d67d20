package extsort

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"unsafe"

	"github.com/systole/systole/impl/data/record"
)

// keyOverhead is what a key costs outside the arena: its entry, the entry's
// place in the radix sort's spare array, and its share of the table.
const keyOverhead = 16 + 16 + 16

// A buffer collects the records of one spill. While keys repeat it groups them
// by hash, so that only distinct keys are stored and sorted. Once it has
// stopped, each record has an entry of its own, and the stable sort keeps
// those behind the group that came earlier.
type buffer struct {
	order    Order
	mapped   []byte
	arena    arena // mapped, unless one record is too big for that
	used     uint32
	entries  []entry
	table    table
	grouping bool
	// ungrouped keeps it from ever grouping.
	ungrouped bool
	sortKey   []byte
}

// open readies an unused buffer to hold size bytes.
func (b *buffer) open(size int, order Order) (err error) {
	if b.table.mapped == nil {
		err = b.table.open(size/(keyOverhead+keyHeader+valueHeader) + 1)
	}
	if b.mapped == nil && err == nil {
		b.order = order
		b.mapped, err = mapMemory(size)
		b.reset()
	}
	return err
}

func (b *buffer) close() error {
	return errors.Join(unmapMemory(b.mapped), unmapMemory(b.table.mapped))
}

func (b *buffer) reset() {
	b.arena, b.used, b.entries, b.grouping = b.mapped, 0, b.entries[:0], !b.ungrouped
	b.table.reset()
}

func (b *buffer) fits(size int) bool {
	return int(b.used)+size+len(b.entries)*keyOverhead <= len(b.arena)
}

// bypassedBy reports whether a record is long and would fill the buffer alone.
func (b *buffer) bypassedBy(key, value []byte) bool {
	size := len(key) + len(value)
	return size >= longRecord && size > len(b.mapped)/2
}

// writeAlone writes a record that bypasses the buffer, as a run of its own.
func (b *buffer) writeAlone(w *runWriter, partition int, key, value []byte) error {
	if b.order != nil {
		key = b.order.wrap(record.Grow(nil, 2*len(key)+record.BlockSize), key)
	}
	w.begin(partition)
	defer w.end()
	return w.add(key, value, 1, true)
}

// add stores a record unless the buffer is full. An empty one takes any record.
// The hash is the key's, or 0 if that is not yet known.
func (b *buffer) add(key, value []byte, hash uint32, partition func(key []byte) int) bool {
	sortKey := key
	if b.order != nil {
		b.sortKey = b.order.wrap(b.sortKey, key)
		sortKey = b.sortKey
	}
	var free *slot
	if b.grouping {
		if hash == 0 {
			hash = hashKey(key)
		}
		if free = b.table.find(b.arena, sortKey, hash); free.hash != 0 {
			return b.addValue(free.key, value)
		}
	}
	if size := keyHeader + len(sortKey) + valueHeader + len(value) + keyOverhead; !b.fits(size) {
		if len(b.entries) > 0 {
			return false
		}
		b.arena = make(arena, size)
	}
	at := b.used
	b.used = b.arena.putValue(b.arena.putKey(at, sortKey), value)
	if len(b.entries) == cap(b.entries) {
		b.entries = slices.Grow(b.entries, len(b.entries)+1) // append would leave more garbage
	}
	b.entries = append(b.entries, entry{prefixOf(sortKey), at, uint32(partition(key))})
	if free != nil {
		b.grouping = b.table.insert(free, hash, at)
	}
	return true
}

// addValue appends to a key's list, or only counts a repeat of its last value.
func (b *buffer) addValue(key uint32, value []byte) bool {
	a := b.arena
	last := a.word(key + linkField)
	if count := a.word(last + countField); count < math.MaxInt32 && bytes.Equal(a.value(last), value) {
		a.setWord(last+countField, count+1)
		return true
	}
	if !b.fits(valueHeader + len(value)) {
		return false
	}
	a.setWord(last+linkField, b.used)
	a.setWord(key+linkField, b.used)
	b.used = a.putValue(b.used, value)
	return true
}

// drain sorts the records, writes a run for each partition that has any, and
// empties the buffer.
func (b *buffer) drain(r *radix, w *runWriter) error {
	defer b.reset()
	for sorted := range r.partitions(b.arena, b.entries) {
		w.begin(int(sorted[0].partition))
		if err := b.write(sorted, w); err != nil {
			return err
		}
		w.end()
	}
	return nil
}

func (b *buffer) write(sorted []entry, w *runWriter) error {
	a := b.arena
	var previous []byte
	for i, e := range sorted {
		// Sorted records lie all over the arena.
		if i+prefetchDistance < len(sorted) {
			prefetch(unsafe.Pointer(&a[sorted[i+prefetchDistance].key]), cacheLine)
		}
		key := a.key(e.key)
		newKey := previous == nil || !bytes.Equal(key, previous)
		previous = key
		for v := a.firstValue(e.key); v != 0; v = a.word(v + linkField) {
			if err := w.add(key, a.value(v), int(a.word(v+countField)), newKey); err != nil {
				return err
			}
			newKey = false
		}
	}
	return nil
}

const (
	prefetchDistance = 8
	cacheLine        = 64
)
