package reblock

import (
	"math/bits"

	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// passBits is the most bits of one counting pass; its counters fit the level 1 cache.
	passBits = 11
	// mostSorted is the most records whose position fits in 32 bits beside those.
	mostSorted = 1 << (32 - passBits)
	// insertionReach is how far insertion moves a record before a radix sort takes over.
	insertionReach = 24
)

// prefix gives the leading bits of a key, counted from the corner of some bounds.
type prefix struct {
	minRow, minCol          uint64
	rowDown, rowUp, colDown uint8
}

// newPrefix returns the prefix of at most the given width, and its width.
func newPrefix(b bounds, width int) (prefix, int) {
	rowBits, colBits := bits.Len64(b.maxRow-b.minRow), bits.Len64(b.maxCol-b.minCol)
	ofRow := min(rowBits, width)
	ofCol := min(colBits, width-ofRow)
	return prefix{b.minRow, b.minCol, uint8(rowBits - ofRow), uint8(ofCol), uint8(colBits - ofCol)}, ofRow + ofCol
}

func (p *prefix) of(row, col uint64) uint64 {
	return (row-p.minRow)>>(p.rowDown&63)<<(p.rowUp&63) | (col-p.minCol)>>(p.colDown&63)
}

// sortRecords sorts by key, stably, with a spare buffer that is as long.
func sortRecords[I index](records, spare []record[I]) {
	if sorted := sortInEither(records, spare); len(sorted) > 0 && &sorted[0] != &records[0] {
		copy(records, sorted)
	}
}

// sortInEither is sortRecords that returns whichever buffer holds the result.
//
// However wide the keys are, two counting passes over their leading bits leave
// most records in place. Insertion settles the rest, and a crowd of records that
// share those bits is sorted again within its own bounds.
func sortInEither[I index](records, spare []record[I]) []record[I] {
	if insertionSort(records, 0) == len(records) {
		return records
	}
	p, width := newPrefix(boundsOf(records), min(bits.Len(uint(len(records)))+7, 2*passBits))
	records, spare = spare[:len(records)], records
	sortByPrefix(records, spare, p, width)
	of := func(i int) uint64 { return p.of(uint64(records[i].row), uint64(records[i].col)) }
	for at := insertionSort(records, 0); at < len(records); {
		from, to, crowd := at, at, of(at)
		for from > 0 && of(from-1) == crowd {
			from--
		}
		for to < len(records) && of(to) == crowd {
			to++
		}
		sortRecords(records[from:to], spare)
		at = insertionSort(records, to)
	}
	return records
}

// insertionSort inserts the records from position from on among the sorted ones
// before them. It returns the position of the first that has too far to go.
func insertionSort[I index](records []record[I], from int) int {
	for i := nextDescent(records, from); i < len(records); i = nextDescent(records, i+1) {
		if i > insertionReach && records[i].before(&records[i-insertionReach-1]) != 0 {
			return i
		}
		r, j := records[i], i
		for ; j > 0 && r.before(&records[j-1]) != 0; j-- {
			records[j] = records[j-1]
		}
		records[j] = r
	}
	return len(records)
}

// nextDescent returns the first position, from some on, whose key is below the one before.
func nextDescent[I index](records []record[I], from int) int {
	if from = max(from, 1); from < len(records) {
		from += startSorted(records[from-1:])
	}
	for i := from; i < len(records); i++ {
		if records[i].before(&records[i-1]) != 0 {
			return i
		}
	}
	return len(records)
}

// counters are those of one pass.
type counters [1 << passBits]uint32

const passMask = 1<<passBits - 1

// sortByPrefix copies src to dst in the order of the low half of the prefix, and
// then of the high half. The passes move only positions, which they keep in dst:
// the last of them at its very end, where each is read before it is overwritten.
func sortByPrefix[I index](dst, src []record[I], p prefix, width int) {
	var low, high counters
	words, n, half := memory.View[uint32](memory.Bytes(dst)), len(src), uint(width+1)/2
	halves, byLow, order := words[:n], words[n:2*n], words[len(words)-n:]
	findHalves(halves, src, p, half)
	for _, both := range halves {
		low[both&passMask]++
		high[both>>passBits&passMask]++
	}
	countsToStarts(low[:1<<half])
	countsToStarts(high[:1<<half])
	for i, both := range halves {
		next := &low[both&passMask]
		byLow[*next] = uint32(i)<<passBits | both>>passBits
		*next++
	}
	for _, entry := range byLow {
		next := &high[entry&passMask]
		order[*next] = entry >> passBits
		*next++
	}
	dst = dst[:len(order)]
	for i, from := range order {
		dst[i] = src[from]
	}
}

// findHalves gives the prefix of each record, with its high half moved to bit passBits.
//
//go:noinline
func findHalves[I index](halves []uint32, records []record[I], p prefix, half uint) {
	highMask, lift := ^uint32(0)<<half, uint32(1)<<(passBits-half)-1
	halves = halves[:len(records)]
	for i := startHalves(halves, records, p, half); i < len(records); i++ {
		key := uint32(p.of(uint64(records[i].row), uint64(records[i].col)))
		halves[i] = key + key&highMask*lift
	}
}

func countsToStarts(counts []uint32) {
	var sum uint32
	for i, count := range counts {
		counts[i] = sum
		sum += count
	}
}
