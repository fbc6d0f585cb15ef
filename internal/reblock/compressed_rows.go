package reblock

import (
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// compressedRows reads the lines of a surveyed source in place, as rows.
type compressedRows[T blocks.Float] struct{ *compressed }

func (c compressedRows[T]) Close() error { return nil }

func (c compressedRows[T]) Scan(box blocks.Box, buf *Buffer[T], yield func(*blocks.Sparse[T]) error) error {
	emit := func(row int64, pointers []int64) error {
		page, err := c.readPage(row, pointers, buf)
		if err != nil {
			return err
		}
		if box.Cols.From > 0 || box.Cols.To < c.length {
			// Entries only move towards the front, so all but Ptr can be shared.
			whole := *page
			page.Reset()
			page.Ptr = buf.filteredPtr.Take(c.pageSize() + 1)[:0]
			page.AppendColumns(&whole, box.Cols)
		}
		if page.Len() == 0 {
			return nil
		}
		return yield(page)
	}
	storage := buf.pointers.Take(int(min(c.lines, PageEntries)) + 1)
	for rows := range box.Rows.Intersect(blocks.Range{To: c.lines}).Steps(PageEntries) {
		pointers := storage[:rows.Len()+1]
		err := c.readPointers(rows.From, pointers)
		for row := rows.From; err == nil && row < rows.To; {
			beyond, _ := slices.BinarySearch(pointers, pointers[0]+PageEntries+1)
			n := beyond - 1
			if n > 0 {
				err = emit(row, pointers[:n+1])
			} else {
				n, err = 1, c.scanLongRow(row, blocks.Range{From: pointers[0], To: pointers[1]}, box.Cols, emit)
			}
			row, pointers = row+int64(n), pointers[n:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scanLongRow emits the part of a row that lies in cols. The survey found it in order.
func (c compressedRows[T]) scanLongRow(row int64, entries, cols blocks.Range, emit func(row int64, pointers []int64) error) (err error) {
	if cols.From > 0 {
		entries.From, err = search(c.Indices, entries, cols.From)
	}
	if err == nil && cols.To < c.length {
		entries.To, err = search(c.Indices, entries, cols.To)
	}
	if err != nil {
		return err
	}
	for part := range entries.Steps(PageEntries) {
		if err := emit(row, []int64{part.From, part.To}); err != nil {
			return err
		}
	}
	return nil
}

func (c compressedRows[T]) pageSize() int { return int(min(c.entries, PageEntries)) }

// readPage returns the canonical form of the rows, from first on, that the pointers delimit.
func (c compressedRows[T]) readPage(first int64, pointers []int64, buf *Buffer[T]) (*blocks.Sparse[T], error) {
	page, start := buf.emptyPage(c.pageSize()), pointers[0]
	n := pointers[len(pointers)-1] - start
	if n == 0 {
		return page, nil
	}
	page.Col, page.Val = page.Col[:n], page.Val[:n]
	if err := c.Indices.ReadInt64(start, page.Col); err != nil {
		return nil, err
	}
	if err := formats.ReadValues(c.Values, start, page.Val); err != nil {
		return nil, err
	}
	row, ptr, rows := page.Row[:n+1], page.Ptr[:n+1], 0
	for i, end := range pointers[1:] {
		row[rows], ptr[rows] = first+int64(i), pointers[i]-start
		rows += oneIf(end > pointers[i])
	}
	ptr[rows] = n
	page.Row, page.Ptr = row[:rows], ptr[:rows+1]
	if isCanonical(page, c.length) {
		return page, nil
	}
	return c.repair(page, start, buf)
}

// isCanonical reports whether a page that has entries is canonical and within
// cols. It takes no branch that depends on the length of a row: every place
// where the columns fail to ascend must be the start of a row.
func isCanonical[T blocks.Float](page *blocks.Sparse[T], cols int64) bool {
	col := page.Col
	val := page.Val[:len(col)]
	descents, previous := 0, int64(-1)
	for i, c := range col {
		if uint64(c) >= uint64(cols) || val[i] == 0 {
			return false
		}
		descents += oneIf(c <= previous)
		previous = c
	}
	for _, start := range page.Ptr[1:len(page.Row)] {
		descents -= oneIf(col[start] <= col[start-1])
	}
	return descents == 0
}

// repair sorts and sums a page that was read from entry start on.
func (c compressedRows[T]) repair(page *blocks.Sparse[T], start int64, buf *Buffer[T]) (*blocks.Sparse[T], error) {
	size, n := c.pageSize(), len(page.Col)
	exact, ok := any(page.Val).([]float64)
	if !ok {
		exact = buf.exact.Take(size)[:n]
		if err := c.Values.ReadFloat64(start, exact); err != nil {
			return nil, err
		}
	}
	storage := takeRecords[uint64](&buf.records, 2*size)
	records, spare := storage[:n], storage[n:]
	for r, row := range page.Row {
		from, to := page.Ptr[r], page.Ptr[r+1]
		for e := from; e < to; e++ {
			col := page.Col[e]
			if col < 0 || col >= c.length {
				return nil, c.badIndex(row, col)
			}
			records[e] = record[uint64]{uint64(row), uint64(col), exact[e]}
		}
	}
	sortRecords(records, spare)
	page = buf.emptyPage(size)
	appendRecords(page, sumDuplicates(records, vanishingIn[T]()))
	return page, nil
}
