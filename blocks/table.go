package blocks

import (
	"math"
	"unsafe"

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
	// ptr is indexed by row or, if numbersRows, by the number that rows gives it.
	// Likewise slot, each entry's place in an accumulator, is a column or its number.
	ptr, slot                []int32
	val                      []T
	numbersRows, numbersCols bool
	rows, cols               indexSet
	width                    int
	// entryCol stands in for slot until Seal, if numbersCols.
	entryCol []int64

	entryColBuf     memory.Buffer[int64]
	ptrBuf, slotBuf memory.Buffer[int32]
	valBuf          memory.Buffer[T]
}

func needsNumbers(entries, extent int64) bool { return extent/spread > entries }

// TableBytes returns the most memory that a table of so many entries takes,
// which is while it is sealed.
func TableBytes(entries, rows, cols int64, t Type) int64 {
	each, pointers := 4+t.Size(), 4*rows
	if needsNumbers(entries, rows) {
		each, pointers = each+4+indexSetBytes, 0
	}
	if needsNumbers(entries, cols) {
		each += 8 + indexSetBytes
	}
	return saturate.Add(saturate.Mul(entries, each), pointers)
}

// TableWidth returns the most accumulator slots that such a table needs.
func TableWidth(entries, cols int64) int64 { return min(cols, saturate.Mul(entries+1, spread)) }

// Reset empties the table and makes room for so many entries in a matrix of some shape.
func (t *Table[T]) Reset(entries int, rows, cols int64) {
	t.numbersRows, t.numbersCols = needsNumbers(int64(entries), rows), needsNumbers(int64(entries), cols)
	if t.numbersRows {
		rows, t.rows.sorted = int64(entries), t.rows.sortedBuf.Take(entries)[:0]
	}
	if t.width = int(cols); t.numbersCols {
		t.entryCol = t.entryColBuf.Take(entries)[:0]
	}
	t.ptr = t.ptrBuf.Take(int(rows) + 1)[:1]
	t.ptr[0] = 0
	t.slot, t.val = t.slotBuf.Take(entries)[:0:entries], t.valBuf.Take(entries)[:0]
}

// Append adds entries that follow all others in row-major order. It reports false if they do not fit.
func (t *Table[T]) Append(entries *Sparse[T]) bool {
	at, n := len(t.val), entries.Len()
	if n == 0 || n > cap(t.slot)-at {
		return n == 0
	}
	first := entries.Ptr[0]
	cols := entries.Col[first:][:n]
	t.slot, t.val = t.slot[:at+n], append(t.val, entries.Val[first:][:n]...)
	if t.numbersCols {
		t.entryCol = append(t.entryCol, cols...)
	} else {
		slots := t.slot[at:][:n]
		for e, col := range cols {
			slots[e] = int32(col)
		}
	}
	ptr, listed := t.ptr, t.rows.sorted
	for r, row := range entries.Row {
		if t.numbersRows {
			if len(listed) == 0 || listed[len(listed)-1] != row {
				listed = append(listed, row)
			}
			row = int64(len(listed) - 1)
		}
		for int64(len(ptr)) < row+2 {
			ptr = append(ptr, ptr[len(ptr)-1])
		}
		ptr[row+1] = int32(int64(at) + entries.Ptr[r+1] - first)
	}
	t.ptr, t.rows.sorted = ptr, listed
	return true
}

// Seal makes the table ready for products.
func (t *Table[T]) Seal() {
	if t.numbersRows {
		t.rows.seal()
	}
	if t.numbersCols {
		t.cols.collect(t.entryCol)
		for e, col := range t.entryCol {
			slot, _ := t.cols.find(col)
			t.slot[e] = int32(slot)
		}
		t.entryColBuf.Free()
		t.entryCol, t.width = nil, len(t.cols.sorted)
	}
}

// span is the positions of one row's entries.
type span struct{ from, to int32 }

// find stores the span of each of the rows.
func (t *Table[T]) find(spans []span, rows []int64) {
	if !t.numbersRows {
		last := int64(len(t.ptr) - 1)
		for i, row := range rows {
			spans[i] = span{t.ptr[min(row, last)], t.ptr[min(row+1, last)]}
		}
		return
	}
	for i, row := range rows {
		spans[i] = span{}
		if at, found := t.rows.find(row); found {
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

// spanLines is the addresses that linesOf lists for a span.
const spanLines = 5

// linesOf lists the ends and the middle of each span. Of a longer one, the hardware fetches the rest.
func (t *Table[T]) linesOf(addresses []uintptr, spans []span) {
	slot, val := uintptr(unsafe.Pointer(unsafe.SliceData(t.slot))), uintptr(unsafe.Pointer(unsafe.SliceData(t.val)))
	size := unsafe.Sizeof(t.val[0])
	for i, s := range spans {
		from, last, a := uintptr(s.from), uintptr(max(s.from, s.to-1)), (*[spanLines]uintptr)(addresses[i*spanLines:])
		a[0], a[1], a[2], a[3], a[4] = slot+from*4, slot+last*4, val+from*size, val+(from+last)/2*size, val+last*size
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
	t.entryColBuf.Free()
	t.ptrBuf.Free()
	t.slotBuf.Free()
	t.valBuf.Free()
	*t = Table[T]{}
}
