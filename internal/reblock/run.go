package reblock

import (
	"math/bits"
	"sort"
)

// digitBits gives the most buckets of a run. The next record of each stays in cache.
const digitBits = 10

// digit numbers the buckets of keys: by their row without its low bits or, where
// all keys have the same row, by their column. A bucket of one digit lies wholly
// in a bucket of any coarser one.
type digit struct {
	byCol bool
	shift uint8
}

// digitFor returns the finest digit that has at most 2^width buckets within b, width > 0.
func digitFor(b bounds, width int) digit {
	d := digit{byCol: b.minRow == b.maxRow}
	first, last := d.ends(b)
	d.shift = uint8(max(0, bits.Len64(last-first)-width))
	if first, last = d.ends(b); last-first >= 1<<width {
		d.shift++
	}
	return d
}

// ends returns the first and the last bucket within b.
func (d digit) ends(b bounds) (first, last uint64) {
	return d.of(b.minRow, b.minCol), d.of(b.maxRow, b.maxCol)
}

func (d digit) of(row, col uint64) uint64 {
	if d.byCol {
		row = col
	}
	return row >> (d.shift & 63)
}

// run is a stretch of the input, grouped by bucket and in file order within each.
type run[I index] struct {
	span[I]
	// part is the run's place in the input. The runs of a part are made in order.
	part int
	// The columns of bounds count only if it has one row.
	bounds bounds
	// borrowed says that the run lies in a loan.
	borrowed bool
	digit    digit
	// Bucket first+i is the records starts[i] to starts[i+1]-1.
	first  uint64
	starts []uint32
	// A tidy run is canonical. It notes the columns of its first and last records.
	tidy              bool
	firstCol, lastCol I
}

// newRun returns a run of records within b, whose buckets are yet to be counted.
func newRun[I index](part int, b bounds, d digit) *run[I] {
	first, last := d.ends(b)
	return &run[I]{part: part, bounds: b, digit: d, first: first, starts: make([]uint32, last-first+2)}
}

// count finds the buckets of records in any order.
func (r *run[I]) count(records []record[I]) {
	d, first, starts := r.digit, r.first, r.starts
	for i := range records {
		starts[d.of(uint64(records[i].row), uint64(records[i].col))-first]++
	}
	countsToStarts(starts)
}

// search finds the buckets of sorted records.
func (r *run[I]) search(records []record[I]) {
	for i := 1; i < len(r.starts); i++ {
		rest := records[r.starts[i-1]:]
		r.starts[i] = r.starts[i-1] + uint32(sort.Search(len(rest), func(j int) bool {
			return r.digit.of(uint64(rest[j].row), uint64(rest[j].col))-r.first >= uint64(i)
		}))
	}
}

// group copies the run's records to dst, bucket by bucket.
func (r *run[I]) group(dst, records []record[I]) {
	var next [1 << digitBits]uint32
	copy(next[:], r.starts)
	d, first := r.digit, r.first
	for _, rec := range records {
		at := &next[(d.of(uint64(rec.row), uint64(rec.col))-first)%uint64(len(next))]
		dst[*at] = rec
		*at++
	}
}

func (r *run[I]) len() int { return int(r.starts[len(r.starts)-1]) }

// offset returns the number of records before a bucket.
func (r *run[I]) offset(bucket uint64) int {
	return int(r.starts[min(max(bucket, r.first)-r.first, uint64(len(r.starts)-1))])
}

// buckets returns where the records of buckets from to to-1 lie, and their number.
func (r *run[I]) buckets(from, to uint64) (span[I], int) {
	start := r.offset(from)
	return r.from(int64(start)), r.offset(to) - start
}

// coarsen joins buckets into those of d, the digit of bounds that hold the run's.
func (r *run[I]) coarsen(d digit) {
	if d == r.digit {
		return
	}
	first, last := d.ends(r.bounds)
	starts := make([]uint32, last-first+2)
	for bucket := first + 1; bucket <= last; bucket++ {
		starts[bucket-first] = uint32(r.offset(bucket << (d.shift - r.digit.shift)))
	}
	starts[len(starts)-1] = uint32(r.len())
	r.digit, r.first, r.starts = d, first, starts
}
