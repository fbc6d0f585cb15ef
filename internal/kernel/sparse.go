package kernel

import "slices"

// sparseBatch is the number of rows that pass through every column strip before the next do.
// At RunLength entries a row, it also keeps an assembly call short.
const sparseBatch = 64

// SparseRows adds a sparse matrix times b to c. For each r, row rows[r]-rowBase of c continues
// its chains from their present values over the entries e in [ptr[r], ptr[r+1]), in order:
//
//	c[row] = FMA(val[e], b[col[e]-colBase], c[row])
//
// Both c and b are row-major. The caller guarantees that the indices in rows and col are in
// range, and cuts long rows into runs.
func (s *Set[T]) SparseRows(c Matrix[T], rows []int64, rowBase int64, ptr, col []int64, colBase int64, val []T, b Matrix[T]) {
	c.check()
	b.check()
	must(c.isRowMajor() && b.isRowMajor(), badLayout)
	must(c.Cols == b.Cols, badShape)
	if len(rows) == 0 || c.Cols == 0 {
		return
	}
	must(len(ptr) > len(rows), badBuffer)
	end := ptr[len(rows)]
	must(ptr[0] >= 0 && end <= int64(min(len(col), len(val))), badRange)
	if end == ptr[0] { // nothing of b, col or val is read, and they may be empty
		b, col, val = c, ptr, c.Data
	}
	must(slices.IsSorted(ptr[:len(rows)+1]), badRange)

	for r := 0; r < len(rows); r += sparseBatch {
		count := min(sparseBatch, len(rows)-r)
		for j := 0; j < c.Cols; {
			run, width, last := s.sparseStrip(c.Cols - j)
			run(&c.Data[j], &b.Data[j], &val[0], &rows[r], &ptr[r], &col[0],
				c.RowStride, b.RowStride, count, last, rowBase, colBase, end)
			j += width
		}
	}
}

// sparseStrip picks the kernel for the next of cols columns, and says how many it covers, in all
// and in its last vector.
func (s *Set[T]) sparseStrip(cols int) (run sparseKernel[T], width, last int) {
	if cols == 1 {
		return s.sparseOne, 1, 1
	}
	strip := largest(s.sparse, ceilDiv(cols, s.lanes))
	width = min(cols, strip.size*s.lanes)
	return strip.run, width, width - (strip.size-1)*s.lanes
}

// Scatter is SparseRows for entries in any order of rows. For each e, in order:
//
//	c[row[e]] = FMA(val[e], b[col[e]], c[row[e]])
func (s *Set[T]) Scatter(c Matrix[T], row, col []int64, val []T, b Matrix[T]) {
	c.check()
	b.check()
	must(c.isRowMajor() && b.isRowMajor(), badLayout)
	must(c.Cols == b.Cols && len(col) == len(row) && len(val) == len(row), badShape)
	if c.Cols == 0 {
		return
	}
	run, vectors, batch := s.scatter, (c.Cols-1)/s.lanes, max(1, callElements/c.Cols)
	if c.Cols == 1 {
		run = s.scatterOne
	}
	for e := 0; e < len(row); e += batch {
		run(&c.Data[0], &b.Data[0], &val[e], &row[e], &col[e], c.RowStride, b.RowStride, min(batch, len(row)-e), vectors, c.Cols-vectors*s.lanes)
	}
}
