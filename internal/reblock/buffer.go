package reblock

import (
	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// PageEntries is the most entries that Sparse.Scan yields at a time.
	PageEntries = 1 << 15
	// BufferBytes is the most that a Buffer holds: seven arrays of numbers and two
	// of records, each of about PageEntries. A canonical matrix needs half of it.
	BufferBytes = (7*8 + 2*24) * (PageEntries + 1)
)

// Buffer is one goroutine's storage for Sparse.Scan. The zero value is ready,
// and its owner must call Free.
type Buffer[T blocks.Float] struct {
	page          blocks.Sparse[T]
	row, ptr, col memory.Buffer[int64]
	val           memory.Buffer[T]
	records       memory.Buffer[byte]
	// These serve only matrices that are read in place.
	pointers, filteredPtr memory.Buffer[int64]
	exact                 memory.Buffer[float64]
}

// Free gives the storage back. The buffer may be used again.
func (b *Buffer[T]) Free() {
	for _, numbers := range []*memory.Buffer[int64]{&b.row, &b.ptr, &b.col, &b.pointers, &b.filteredPtr} {
		numbers.Free()
	}
	b.val.Free()
	b.records.Free()
	b.exact.Free()
	b.page = blocks.Sparse[T]{}
}

// emptyPage returns the buffer's page, with room for size entries.
func (b *Buffer[T]) emptyPage(size int) *blocks.Sparse[T] {
	b.page = blocks.Sparse[T]{
		Row: b.row.Take(size + 1)[:0], Ptr: append(b.ptr.Take(size + 1)[:0], 0),
		Col: b.col.Take(size)[:0], Val: b.val.Take(size)[:0],
	}
	return &b.page
}

// appendRecords adds canonical records to a page that has room for them. It takes
// two loops, as one would not fit in the registers.
func appendRecords[T blocks.Float, I index](page *blocks.Sparse[T], records []record[I]) {
	rows, start := len(page.Row), len(page.Col)
	end := start + len(records)
	previous := int64(-1)
	if rows > 0 {
		previous = page.Row[rows-1]
	}
	rows += findRows(page.Row[rows:end+1], page.Ptr[rows:end+1], records, int64(start), previous)
	splitRecords(page.Col[start:end], page.Val[start:end], records)
	page.Row, page.Ptr, page.Col, page.Val = page.Row[:rows], append(page.Ptr[:rows], int64(end)), page.Col[:end], page.Val[:end]
}

// findRows lists the rows that start among records, the first of which is entry
// at, and returns their count. Rows are short and uneven, so it takes no branch.
//
//go:noinline
func findRows[I index](rows, ptr []int64, records []record[I], at, previous int64) (n int) {
	ptr = ptr[:len(rows)]
	for i := range records {
		row := int64(records[i].row)
		rows[n], ptr[n] = row, at+int64(i)
		n += oneIf(row != previous)
		previous = row
	}
	return n
}

//go:noinline
func splitRecords[T blocks.Float, I index](cols []int64, vals []T, records []record[I]) {
	cols, vals = cols[:len(records)], vals[:len(records)]
	for i, r := range records {
		cols[i], vals[i] = int64(r.col), T(r.val)
	}
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
