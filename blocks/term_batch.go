package blocks

import (
	"math"
	"math/bits"

	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// batchTerms are sorted together, in the first-level cache.
	batchTerms = 1 << 12
	// A row has at most sortedTerms, and a batch's last row starts before batchTerms.
	sortedTerms = 1<<placeBits - batchTerms
	placeBits   = 14
	// Each pass sorts by digitBits.
	digitBits = 12
)

// termBatch multiplies whole rows of at most one run by listing their terms and
// sorting them by cell. Where few terms share a cell, that is several times as
// fast as an accumulator, whose every access misses the cache or a branch.
type termBatch[T Float] struct {
	*termStorage[T]
	buffer memory.Buffer[termStorage[T]]

	rows, terms int
	slotBits    int
	rowKey      uint64
}

type termStorage[T Float] struct {
	// A key is a term's row in the batch, its slot, and its place in factors.
	keys, spare [1 << placeBits]uint64
	factors     [1 << placeBits]struct{ left, right T }
	row         [batchTerms]int64
	// ends holds the number of terms up to each row's last.
	ends   [batchTerms]uint16
	counts [1 << digitBits]uint16
}

// begin starts a row, which has from 1 to sortedTerms.
func (b *termBatch[T]) begin(right *Table[T]) {
	if b.rows == 0 {
		b.termStorage, b.slotBits = &b.buffer.Take(1)[0], bits.Len(uint(right.width-1))
	}
	b.rowKey = uint64(b.rows) << (b.slotBits + placeBits)
}

func (b *termBatch[T]) end(row int64) {
	b.row[b.rows], b.ends[b.rows] = row, uint16(b.terms)
	b.rows++
}

func (b *termBatch[T]) list(factor T, slots []int32, val []T) {
	keys, factors, first := b.keys[b.terms:][:len(slots)], b.factors[b.terms:][:len(slots)], b.rowKey|uint64(b.terms)
	val = val[:len(slots)]
	for e, slot := range slots {
		keys[e] = first + uint64(slot)<<placeBits + uint64(e)
		factors[e].left, factors[e].right = factor, val[e]
	}
	b.terms += len(slots)
}

func (b *termBatch[T]) isFull() bool { return b.terms >= batchTerms }

// flush emits the batch's rows, and returns the number of their cells.
func (b *termBatch[T]) flush(right *Table[T], out *emitter[T]) (cells int, err error) {
	if b.rows == 0 {
		return 0, nil
	}
	sorted, from := b.sort(), uint16(0)
	for r, row := range b.row[:b.rows] {
		keys := sorted[from:b.ends[r]]
		from = b.ends[r]
		col, val, err := out.room(len(keys))
		if err != nil {
			return 0, err
		}
		n := b.sum(col, val, keys)
		right.number(col[:n])
		out.keep(row, n)
		cells += n
	}
	b.rows, b.terms = 0, 0
	return cells, nil
}

// sum chains the terms of each cell, and returns the number of cells.
func (b *termBatch[T]) sum(col []int64, val []T, keys []uint64) int {
	factors, slotMask := &b.factors, uint64(1)<<b.slotBits-1
	n, last, chain := 0, ^uint64(0), 0.0
	for _, key := range keys {
		term := &factors[key%(1<<placeBits)]
		if cell := key >> placeBits; cell != last {
			// Fusing it with +0 could change only the sign of a zero, which is dropped.
			chain, last, col[n] = float64(term.left)*float64(term.right), cell, int64(cell&slotMask)
			n++
		} else {
			chain = math.FMA(float64(term.left), float64(term.right), chain)
		}
		val[n-1] = T(chain)
	}
	return n
}

// sort is a stable radix sort, least significant digit first, so it takes the
// same time however the columns are spread.
func (b *termBatch[T]) sort() []uint64 {
	keys, spare := &b.keys, &b.spare
	width := b.slotBits + bits.Len(uint(b.rows-1))
	for shift := 0; shift < width; shift += digitBits {
		sortByDigit(spare, keys[:b.terms], &b.counts, placeBits+shift)
		keys, spare = spare, keys
	}
	return keys[:b.terms]
}

func sortByDigit(dst *[1 << placeBits]uint64, keys []uint64, counts *[1 << digitBits]uint16, shift int) {
	// Multiplying brings the digit to the top, and is quicker than a variable shift.
	up := uint64(1) << (64 - digitBits - shift)
	clear(counts[:])
	for _, key := range keys {
		counts[key*up>>(64-digitBits)]++
	}
	// A multiplication sums four counters at once.
	const each = 0x0001_0001_0001_0001
	var before uint64
	words := memory.View[uint64](memory.Bytes(counts[:]))
	for i, word := range words {
		sums := word * each
		words[i] = sums - word + before*each
		before += sums >> 48
	}
	for _, key := range keys {
		digit := key * up >> (64 - digitBits)
		at := counts[digit]
		counts[digit] = at + 1
		dst[at%(1<<placeBits)] = key
	}
}
