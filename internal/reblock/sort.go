package reblock

import "math/bits"

const (
	// passBits is the most bits of one counting pass; its counters fit the level 1 cache.
	passBits = 11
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

// sortRecords sorts by key, stably, with a spare buffer of the same length.
//
// However wide the keys are, two counting passes over their leading bits leave
// most records in place. Insertion settles the rest, and a crowd of records that
// share those bits is sorted again within its own bounds.
func sortRecords[I index](records, spare []record[I]) {
	if insertionSort(records, 0) == len(records) {
		return
	}
	p, width := newPrefix(boundsOf(records), min(bits.Len(uint(len(records)))+7, 2*passBits))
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
}

// insertionSort inserts the records from position from on among the sorted ones
// before them. It returns the position of the first that has too far to go.
func insertionSort[I index](records []record[I], from int) int {
	for i := max(from, 1); i < len(records); i++ {
		if records[i].before(&records[i-1]) == 0 {
			continue
		}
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

// sortByPrefix sorts by the low half of the prefix and then by the high half.
func sortByPrefix[I index](records, spare []record[I], p prefix, width int) {
	const mask = 1<<passBits - 1
	var low, high [1 << passBits]uint32
	half := uint(width+1) / 2
	lowMask := uint64(1)<<half - 1
	for i := range records {
		key := p.of(uint64(records[i].row), uint64(records[i].col))
		low[key&lowMask&mask]++
		high[key>>(half&63)&mask]++
	}
	countsToStarts(low[:1<<half])
	countsToStarts(high[:1<<half])
	spare = spare[:len(records)]
	for _, r := range records {
		next := &low[p.of(uint64(r.row), uint64(r.col))&lowMask&mask]
		spare[*next] = r
		*next++
	}
	for _, r := range spare {
		next := &high[p.of(uint64(r.row), uint64(r.col))>>(half&63)&mask]
		records[*next] = r
		*next++
	}
}

func countsToStarts(counts []uint32) {
	var sum uint32
	for i, count := range counts {
		counts[i] = sum
		sum += count
	}
}
