package blocks

import (
	"math"
	"slices"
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
	// row lists the rows that have entries. It is nil if ptr is indexed by row.
	row []int64
	ptr []int32
	// slot is each entry's place in an accumulator: its column's position in
	// col or, if that is nil, the column itself.
	slot  []int32
	val   []T
	col   []int64
	width int

	rowBuf, colBuf, entryColBuf memory.Buffer[int64]
	ptrBuf, slotBuf             memory.Buffer[int32]
	valBuf                      memory.Buffer[T]
	// entryCol stands in for slot until Seal, if the columns have to be numbered.
	entryCol []int64
	bytes    int64
}

// TableBytes returns the most memory that a table of so many entries takes,
// which is while it is sealed.
func TableBytes(entries, rows, cols int64, t Type) int64 {
	bytes := saturate.Add(saturate.Mul(entries, 4+t.Size()), saturate.Mul(min(entries, rows), 8+4+4*spread))
	if needsNumbers(entries, cols) {
		bytes = saturate.Add(bytes, saturate.Mul(entries, 8+8))
	}
	return bytes
}

// TableWidth returns the most accumulator slots that such a table needs.
func TableWidth(entries, cols int64) int64 { return min(cols, saturate.Mul(entries+1, spread)) }

func needsNumbers(entries, cols int64) bool { return cols/spread > entries }

// Reset empties the table and makes room for so many entries in a matrix of some shape.
func (t *Table[T]) Reset(entries int, rows, cols int64) {
	listed := int(min(int64(entries), rows))
	t.row, t.ptr = t.rowBuf.Take(listed)[:0], t.ptrBuf.Take(listed + 1)[:1]
	t.ptr[0] = 0
	t.slot, t.val = t.slotBuf.Take(entries)[:0:entries], t.valBuf.Take(entries)[:0]
	t.col, t.entryCol, t.width = nil, nil, int(cols)
	if needsNumbers(int64(entries), cols) {
		t.entryCol = t.entryColBuf.Take(entries + 1)[:0]
	}
}

// Append adds entries to a row that is the last one or follows it. It reports
// false if they do not fit.
func (t *Table[T]) Append(row int64, col []int64, val []T) bool {
	at := len(t.val)
	if len(col) > cap(t.slot)-at {
		return false
	}
	t.slot, t.val = t.slot[:at+len(col)], t.val[:at+len(col)]
	if t.entryCol != nil {
		t.entryCol = append(t.entryCol, col...)
	}
	slots, values := t.slot[at:][:len(col)], t.val[at:][:len(col)]
	for e, v := range val[:len(col)] {
		slots[e], values[e] = int32(col[e]), v
	}
	if len(t.row) == 0 || t.row[len(t.row)-1] != row {
		t.row, t.ptr = append(t.row, row), append(t.ptr, 0)
	}
	t.ptr[len(t.row)] = int32(len(t.val))
	return true
}

// Seal makes the table ready for products.
func (t *Table[T]) Seal() {
	if t.entryCol != nil {
		t.numberColumns()
	}
	if n := len(t.row); n > 0 && t.row[n-1]/spread < int64(len(t.val)) && t.row[n-1]/(2*spread) < int64(n) {
		t.indexRows()
	}
	t.bytes = int64(8*(len(t.row)+len(t.col)) + 4*(len(t.ptr)+len(t.slot)) + len(memory.Bytes(t.val)))
}

func (t *Table[T]) numberColumns() {
	t.col = t.colBuf.Take(len(t.val))
	copy(t.col, t.entryCol)
	slices.Sort(t.col)
	t.col = slices.Compact(t.col)
	t.width = len(t.col)
	for e, col := range t.entryCol {
		slot, _ := slices.BinarySearch(t.col, col)
		t.slot[e] = int32(slot)
	}
	t.entryColBuf.Free()
	t.entryCol = nil
}

// indexRows gives every row a pointer, so that finding one is a single load.
func (t *Table[T]) indexRows() {
	var buf memory.Buffer[int32]
	ptr := buf.Take(int(t.row[len(t.row)-1]) + 2)
	next := int64(0)
	for r, row := range t.row {
		for ; next <= row; next++ {
			ptr[next] = t.ptr[r]
		}
	}
	ptr[next] = int32(len(t.val))
	t.rowBuf.Free()
	t.ptrBuf.Free()
	t.row, t.ptr, t.ptrBuf = nil, ptr, buf
}

// span is the positions of one row's entries.
type span struct{ from, to int32 }

// find stores the span of each of the rows.
func (t *Table[T]) find(spans []span, rows []int64) {
	if t.row == nil {
		last := int64(len(t.ptr) - 1)
		for i, row := range rows {
			spans[i] = span{t.ptr[min(row, last)], t.ptr[min(row+1, last)]}
		}
		return
	}
	for i, row := range rows {
		spans[i] = span{}
		if at, found := slices.BinarySearch(t.row, row); found {
			spans[i] = span{t.ptr[at], t.ptr[at+1]}
		}
	}
}

// number turns slots into their columns.
func (t *Table[T]) number(slots []int64) {
	if t.col != nil {
		for e, slot := range slots {
			slots[e] = t.col[slot]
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
		from, last, a := uintptr(s.from), uintptr(s.to-1), (*[spanLines]uintptr)(addresses[i*spanLines:])
		a[0], a[1], a[2], a[3], a[4] = slot+from*4, slot+last*4, val+from*size, val+(from+last)/2*size, val+last*size
	}
}

// Bytes returns the memory that a sealed table holds.
func (t *Table[T]) Bytes() int64 { return t.bytes }

// Free gives the table's storage back.
func (t *Table[T]) Free() {
	t.rowBuf.Free()
	t.colBuf.Free()
	t.entryColBuf.Free()
	t.ptrBuf.Free()
	t.slotBuf.Free()
	t.valBuf.Free()
	*t = Table[T]{}
}
