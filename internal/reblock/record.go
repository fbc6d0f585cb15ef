package reblock

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
)

// index is the set of types that records keep rows and columns in.
type index interface{ uint32 | uint64 }

// record is a cell as it is sorted and stored. Its key is (row, col).
type record[I index] struct {
	row, col I
	val      float64
}

func recordSize[I index]() int64 { return int64(unsafe.Sizeof(record[I]{})) }

// takeRecords takes n records, of either width, from a buffer of bytes.
func takeRecords[I index](b *memory.Buffer[byte], n int) []record[I] {
	return unsafe.Slice((*record[I])(unsafe.Pointer(unsafe.SliceData(b.Take(n*int(recordSize[I]()))))), n)
}

// before returns 1 if r's key is less than o's, and else 0. It does not branch.
func (r *record[I]) before(o *record[I]) uint64 {
	_, borrow := bits.Sub64(uint64(r.col), uint64(o.col), 0)
	_, borrow = bits.Sub64(uint64(r.row), uint64(o.row), borrow)
	return borrow
}

// bounds are the least and the greatest indices of some records.
type bounds struct{ minRow, maxRow, minCol, maxCol uint64 }

func (b bounds) union(o bounds) bounds {
	return bounds{min(b.minRow, o.minRow), max(b.maxRow, o.maxRow), min(b.minCol, o.minCol), max(b.maxCol, o.maxCol)}
}

// boundsOf returns the bounds of at least one record. Inlined, it compiles to branches.
//
//go:noinline
func boundsOf[I index](records []record[I]) bounds {
	least, greatest, n := startBounds(records)
	minRow, maxRow, minCol, maxCol := least.row, greatest.row, least.col, greatest.col
	for i := n; i < len(records); i++ {
		row, col := records[i].row, records[i].col
		minRow, maxRow, minCol, maxCol = min(minRow, row), max(maxRow, row), min(minCol, col), max(maxCol, col)
	}
	return bounds{uint64(minRow), uint64(maxRow), uint64(minCol), uint64(maxCol)}
}

// canonical returns how many leading records could be pages as they are: their
// keys ascend strictly, and their values do not round to zero.
func canonical[I index](records []record[I], zero vanishing) int {
	if len(records) == 0 || zero.holds(records[0].val) {
		return 0
	}
	for i := 1 + startCanonical(records, zero); i < len(records); i++ {
		if zero.holds(records[i].val) || records[i-1].before(&records[i]) == 0 {
			return i
		}
	}
	return len(records)
}

// sumDuplicates makes sorted records canonical, in place. It adds from left to right.
func sumDuplicates[I index](records []record[I], zero vanishing) []record[I] {
	n := max(0, canonical(records, zero)-1)
	for i := n; i < len(records); {
		sum := records[i]
		for i++; i < len(records) && sum.before(&records[i]) == 0; i++ {
			sum.val += records[i].val
		}
		if !zero.holds(sum.val) {
			records[n] = sum
			n++
		}
	}
	return records[:n]
}

// vanishing is the greatest magnitude that rounds to zero in a matrix's value type.
type vanishing float64

func vanishingIn[T blocks.Float]() vanishing {
	if blocks.TypeOf[T]() == blocks.Float32 {
		return 0x1p-150 // Half the least float32, a tie that goes to even.
	}
	return 0
}

// holds compares bits, which without the sign are in the order of magnitudes.
func (z vanishing) holds(v float64) bool {
	return math.Float64bits(v)<<1 <= math.Float64bits(float64(z))<<1
}
