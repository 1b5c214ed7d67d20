package extsort

import (
	"bytes"
	"hash/maphash"
	"unsafe"
)

const (
	initialSlots = 64
	// Grouping goes on while at least one record in each payoff repeats a key,
	// as judged after every window records.
	window = 1 << 14
	payoff = 8
)

// seed decides only where keys lie in a table, never the output.
var seed = maphash.MakeSeed()

// hashKey never returns 0.
func hashKey(key []byte) uint32 {
	if len(key) > shortKey {
		return uint32(maphash.Bytes(seed, key)) | 1<<31
	}
	if cap(key) < shortKey {
		key = append(make([]byte, 0, shortKey), key...)
	}
	return hashWords(wordsOf(key))
}

// A table finds the keys that an arena already holds, by open addressing.
type table struct {
	// mapped has room for every size of table: one of n slots lies n slots into it.
	// So a large one has huge pages, without which most look-ups would miss the TLB.
	mapped  []byte
	slots   []slot
	keys    int
	lookups int
	judged  int // keys, when the window began
}

// A slot is empty while its hash is 0.
type slot struct{ hash, key uint32 }

const slotSize = int(unsafe.Sizeof(slot{}))

// open reserves room for so many keys.
func (t *table) open(keys int) (err error) {
	// Linux aligns a mapping that is a whole number of huge pages.
	t.mapped, err = mapMemory((2*4*keys*slotSize/hugePage + 1) * hugePage)
	return err
}

func (t *table) reset() {
	if t.mapped != nil {
		t.resize(initialSlots)
	}
	t.keys, t.lookups, t.judged = 0, 0, 0
}

func (t *table) resize(n int) {
	room := t.mapped[n*slotSize : 2*n*slotSize]
	clear(room)
	t.slots = unsafe.Slice((*slot)(unsafe.Pointer(&room[0])), n)
}

// find returns key's slot, or else the empty one where it belongs.
func (t *table) find(a arena, key []byte, hash uint32) *slot {
	t.lookups++
	mask := uint32(len(t.slots) - 1)
	for i := hash; ; i++ {
		s := &t.slots[i&mask]
		if s.hash == 0 || s.hash == hash && bytes.Equal(a.key(s.key), key) {
			return s
		}
	}
}

// insert fills the empty slot that find returned, and reports whether grouping still pays.
func (t *table) insert(s *slot, hash, key uint32) (pays bool) {
	*s = slot{hash, key}
	if t.keys++; 2*t.keys > len(t.slots) {
		t.grow()
	}
	if t.lookups < window {
		return true
	}
	repeats := t.lookups - (t.keys - t.judged)
	pays = repeats*payoff >= t.lookups
	t.lookups, t.judged = 0, t.keys
	return pays
}

func (t *table) grow() {
	old := t.slots
	t.resize(2 * len(old))
	mask := uint32(len(t.slots) - 1)
	for _, s := range old {
		if s.hash == 0 {
			continue
		}
		i := s.hash
		for t.slots[i&mask].hash != 0 {
			i++
		}
		t.slots[i&mask] = s
	}
}
