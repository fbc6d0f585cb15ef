package kernel

// Dot sets y[i*incY] to the dot product of row i of a and x, or adds it if accumulate. The rows
// of a must be contiguous. It sums in the dot-product order, which the package doc describes.
func (s *Set[T]) Dot(y []T, incY int, a Matrix[T], x []T, accumulate bool) {
	out := Matrix[T]{Data: y, Rows: a.Rows, Cols: 1, RowStride: incY}
	out.check()
	a.check()
	must(a.isRowMajor(), badLayout)
	must(len(x) >= a.Cols, badShape)
	if !accumulate {
		for i := range a.Rows {
			y[i*incY] = 0
		}
	}
	if a.empty() {
		return
	}

	// Rows are read side by side and to their ends. Short ones go many groups to a call.
	side := s.dots[0]
	grouped := a.Rows - a.Rows%side.size
	batch := side.size * max(1, RunLength/a.Cols)
	for i := 0; i < grouped; i += batch {
		groups := min(batch, grouped-i) / side.size
		for k := 0; k < a.Cols; k += RunLength {
			side.run(&y[i*incY], &a.Data[i*a.RowStride+k], &x[k], incY, a.RowStride, 0, min(RunLength, a.Cols-k), groups)
		}
	}
	for i := grouped; i < a.Rows; i++ {
		s.dotRow(&y[i*incY], a.row(i), x)
	}
}

// dotRow adds one dot product to y, with runs side by side in place of rows.
func (s *Set[T]) dotRow(y *T, row, x []T) {
	for k := 0; k < len(row); {
		depth := min(RunLength, len(row)-k)
		runs := min(callElements, len(row)-k) / depth
		side := largest(s.dots, runs)
		groups := runs / side.size
		side.run(y, &row[k], &x[k], 0, RunLength, RunLength, depth, groups)
		k += groups * side.size * depth
	}
}
