package record

import (
	"encoding/binary"
	"math/bits"
)

// ShortLine is the length of two words. Searching those takes less time than a call does.
const ShortLine = 16

const everyByte = 0x0101010101010101

// CutShortPairs removes lines for as long as they end within ShortLine bytes and have
// the separator. It cuts each at the first one. It may leave the last few in a block.
func (b *Block) CutShortPairs(separator byte, sink Sink) (err error) {
	rest := b.Data
	for b.onlyLF && len(rest) >= ShortLine && err == nil {
		low, high := binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:])
		end, keyEnd := indexInWords(low, high, '\n'), indexInWords(low, high, separator)
		if end == ShortLine || keyEnd >= end {
			break
		}
		err, rest = sink.Add(rest[:keyEnd], rest[keyEnd+1:end]), rest[end+1:]
	}
	b.Take(len(b.Data) - len(rest))
	return err
}

// indexInWords returns where c first comes, or 16.
func indexInWords(low, high uint64, c byte) int {
	first := indexInWord(low, c)
	return first + indexInWord(high, c)&-(first/8)
}

// indexInWord returns 8 if c is absent. The borrow can mislead only past the first match.
func indexInWord(word uint64, c byte) int {
	word ^= everyByte * uint64(c)
	return bits.TrailingZeros64((word-everyByte)&^word&(everyByte<<7)) / 8
}
