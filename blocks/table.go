package blocks

import (
	"math"

	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
)

// MaxTableEntries is the most entries that a Table holds.
const MaxTableEntries = math.MaxInt32 / spread

// spread is how many times larger than the entries a range of indices may be
// and still be addressed directly. Past it, the indices in use are numbered.
const spread = 2

// Table is the right operand of sparse × sparse, packed for finding rows. Its
// size follows its entries. After Seal, threads may share it. It must be freed.
type Table[T Float] struct {
	// ptr is indexed by row, counted from first, or if numbersRows by the number that rows gives
	// it. Likewise slot, each entry's place in an accumulator, is a column or its number.
	ptr, slot                []int32
	val                      []T
	first                    int64
	numbersRows, numbersCols bool
	rows, cols               indexSet
	width, room              int
	// entryCol stands in for slot until Seal, if hugeCols.
	hugeCols bool
	entryCol []int64
	// sortsOnly says that the width is too much for an accumulator.
	sortsOnly bool
	// These serve a table that is gathered.
	wanted indexSet
	source *finder[T]

	entryColBuf     memory.Buffer[int64]
	ptrBuf, slotBuf memory.Buffer[int32]
	valBuf          memory.Buffer[T]
}

func needsNumbers(entries, extent int64) bool { return extent/spread > entries }

// TableBytes returns the most memory that a table of so many entries takes,
// which is while it is sealed. One that is gathered counts as having no rows.
func TableBytes(entries, rows, cols int64, t Type) int64 {
	each, pointers := 4+t.Size(), 4*rows
	if needsNumbers(entries, rows) {
		each, pointers = each+4+indexSetBytes, 0
	}
	if needsNumbers(entries, cols) {
		each += indexSetBytes
	}
	if cols > math.MaxInt32 {
		each += 8
	}
	return saturate.Add(saturate.Mul(entries, each), pointers)
}

// WantedBytes is what a table that is gathered needs besides, for each index that it is given.
const WantedBytes = 4 + 2*indexSetBytes

// TableWidth returns the most accumulator slots that such a table needs.
func TableWidth(entries, cols int64) int64 { return min(cols, saturate.Mul(entries+1, spread)) }

// Reset empties the table and makes room for so many entries in a matrix of some shape.
func (t *Table[T]) Reset(entries int, rows, cols int64) {
	if t.numbersRows = needsNumbers(int64(entries), rows); t.numbersRows {
		rows = int64(entries)
	}
	t.reset(entries, int(rows), cols)
}

// Gather is Reset for a table of only some rows, which may be in any order and
// repeat. It returns them in order, valid until the next call.
func (t *Table[T]) Gather(entries int, rows []int64, cols int64) []int64 {
	collect(&t.wanted, rows)
	t.numbersRows = true
	t.reset(entries, len(t.wanted.sorted), cols)
	return t.wanted.sorted
}

func (t *Table[T]) reset(entries, rows int, cols int64) {
	t.room, t.width, t.first, t.sortsOnly = entries, int(cols), 0, false
	t.numbersCols, t.hugeCols = needsNumbers(int64(entries), cols), cols > math.MaxInt32
	if t.numbersRows {
		t.rows.sorted = t.rows.sortedBuf.Take(rows)[:0]
	}
	if t.hugeCols {
		t.entryCol = t.entryColBuf.Take(entries)[:0]
	}
	t.ptr = t.ptrBuf.Take(rows + 1)[:1]
	t.ptr[0] = 0
	t.slot, t.val = t.slotBuf.Take(entries)[:0], t.valBuf.Take(entries)[:0]
}

// Append adds entries that follow all others in row-major order. It reports false if they do not fit.
func (t *Table[T]) Append(entries *Sparse[T]) bool {
	at, n := len(t.val), entries.Len()
	if n == 0 || n > t.room-at {
		return n == 0
	}
	first := entries.Ptr[0]
	cols := entries.Col[first:][:n]
	if t.val = append(t.val, entries.Val[first:][:n]...); t.hugeCols {
		t.entryCol = append(t.entryCol, cols...)
	} else {
		t.slot = t.slot[:at+n]
		slots := t.slot[at:][:n]
		for e, col := range cols {
			slots[e] = int32(col)
		}
	}
	for r, row := range entries.Row {
		t.endRow(row, at+int(entries.Ptr[r+1]-first))
	}
	return true
}

// endRow assigns the entries before end to a row, which is the last so far or follows it.
func (t *Table[T]) endRow(row int64, end int) {
	if row -= t.first; t.numbersRows {
		if n := len(t.rows.sorted); n == 0 || t.rows.sorted[n-1] != row {
			t.rows.sorted = append(t.rows.sorted, row)
		}
		row = int64(len(t.rows.sorted) - 1)
	}
	for int64(len(t.ptr)) < row+2 {
		t.ptr = append(t.ptr, t.ptr[len(t.ptr)-1])
	}
	t.ptr[row+1] = int32(end)
}

// Seal makes the table ready for products.
func (t *Table[T]) Seal() { t.SealFor(nil) }

// SealFor is Seal for just one product, whose left operand is all in a. Numbering the
// columns would cost more than that, and is left out if no row needs an accumulator.
func (t *Table[T]) SealFor(a *Sparse[T]) {
	if t.numbersRows {
		t.rows.seal()
	}
	switch {
	case t.hugeCols:
		t.slot = t.slot[:len(t.val)]
		numberColumns(t, t.entryCol)
		if t.entryCol = nil; a == nil {
			t.entryColBuf.Free()
		}
	case !t.numbersCols:
	case a != nil && t.sortsAll(a):
		t.numbersCols, t.sortsOnly = false, true
	default:
		numberColumns(t, t.slot)
	}
}

func numberColumns[T Float, I index](t *Table[T], cols []I) {
	collect(&t.cols, cols)
	for e, col := range cols {
		slot, _ := t.cols.find(int64(col))
		t.slot[e] = int32(slot)
	}
	t.width = len(t.cols.sorted)
}

// sortsAll reports whether a termBatch can take each row of a.
func (t *Table[T]) sortsAll(a *Sparse[T]) bool {
	var longest int32
	for r := 1; r < len(t.ptr); r++ {
		longest = max(longest, t.ptr[r]-t.ptr[r-1])
	}
	var spans [RunLength]span
	for r := range a.Row {
		inner, _ := a.Entries(r)
		if len(inner) > RunLength {
			return false
		}
		if len(inner)*int(longest) > sortedTerms {
			if t.find(spans[:], inner); termsOf(spans[:len(inner)]) > sortedTerms {
				return false
			}
		}
	}
	return true
}

// span is the positions of one row's entries.
type span struct{ from, to int32 }

// find stores the span of each of the rows, none of which is before the first.
func (t *Table[T]) find(spans []span, rows []int64) {
	if !t.numbersRows {
		last := int64(len(t.ptr) - 1)
		for i, row := range rows {
			row -= t.first
			spans[i] = span{t.ptr[min(row, last)], t.ptr[min(row+1, last)]}
		}
		return
	}
	for i, row := range rows {
		spans[i] = span{}
		if at, found := t.rows.find(row - t.first); found {
			spans[i] = span{t.ptr[at], t.ptr[at+1]}
		}
	}
}

// number turns slots into their columns.
func (t *Table[T]) number(slots []int64) {
	if t.numbersCols {
		for e, slot := range slots {
			slots[e] = t.cols.sorted[slot]
		}
	}
}

// Bytes returns the memory that a sealed table holds.
func (t *Table[T]) Bytes() int64 {
	return t.rows.bytes() + t.cols.bytes() + int64(4*(len(t.ptr)+len(t.slot))+len(memory.Bytes(t.val)))
}

// Free gives the table's storage back.
func (t *Table[T]) Free() {
	t.rows.free()
	t.cols.free()
	t.wanted.free()
	t.entryColBuf.Free()
	t.ptrBuf.Free()
	t.slotBuf.Free()
	t.valBuf.Free()
	*t = Table[T]{}
}
