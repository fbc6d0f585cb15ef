package kernel

// transposeSide is the side of the squares in which a transpose goes through the level 1 cache.
const transposeSide = 32

// Copy copies src to dst, which has the same shape, any layout, and no cell in common with it.
func Copy[T Float](dst, src Matrix[T]) {
	must(dst.Rows == src.Rows && dst.Cols == src.Cols, badShape)
	dst.check()
	src.check()
	set, err := Best[T]()
	if err != nil { // a bad MAPMM_KERNEL is for the caller of Best to report
		set = portable[T]()
	}
	set.copy(dst, src)
}

func (s *Set[T]) copy(dst, src Matrix[T]) {
	if dst.empty() {
		return
	}
	if !dst.isRowMajor() || dst.Cols == 1 && dst.RowStride == 1 {
		dst, src = dst.T(), src.T()
	}
	switch {
	case dst.Cols == 1 || !src.isRowMajor() && dst.Rows == 1:
		copyCells(dst, src)
	case !src.isRowMajor():
		s.copyTransposed(dst, src)
	case dst.RowStride == dst.Cols && src.RowStride == src.Cols:
		copy(dst.Data[:dst.Rows*dst.Cols], src.Data)
	default:
		for i := range dst.Rows {
			copy(dst.row(i), src.row(i))
		}
	}
}

// copyTransposed copies a column-major src to a row-major dst.
func (s *Set[T]) copyTransposed(dst, src Matrix[T]) {
	if dst.Rows < s.lanes || dst.Cols < s.lanes {
		copyCells(dst, src)
		return
	}
	for j := 0; j < dst.Cols; {
		left, down := s.nextSquare(j, dst.Cols)
		for i := 0; i < dst.Rows; {
			top, across := s.nextSquare(i, dst.Rows)
			s.transpose(&dst.Data[top*dst.RowStride+left], &src.Data[left*src.ColStride+top],
				dst.RowStride, src.ColStride, down, across)
			i = top + across*s.lanes
		}
		j = left + down*s.lanes
	}
}

// nextSquare covers the next stretch of an extent in whole vectors. A ragged end is covered by
// stepping back, so a few cells are copied twice.
func (s *Set[T]) nextSquare(done, extent int) (start, vectors int) {
	start = min(done, extent-s.lanes)
	return start, min(transposeSide, extent-start) / s.lanes
}

// copyCells copies a thin matrix one cell at a time, along its long side.
func copyCells[T Float](dst, src Matrix[T]) {
	if dst.Rows > dst.Cols {
		dst, src = dst.T(), src.T()
	}
	for from := 0; from < dst.Cols; from += RunLength {
		for i := range dst.Rows {
			to, source := dst.Data[i*dst.RowStride:], src.Data[i*src.RowStride:]
			for j := from; j < min(from+RunLength, dst.Cols); j++ {
				to[j*dst.ColStride] = source[j*src.ColStride]
			}
		}
	}
}
