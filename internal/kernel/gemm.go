package kernel

// WorkBytes is the size of the work buffer that Gemm needs.
const WorkBytes = rightBytes + leftBytes + lineBytes

const (
	rightBytes = 512 << 10 // room for a block of b; no set's blockBytes is larger
	leftBytes  = 256 << 10 // room for a block of a or of c
)

// Gemm sets c = a*b, or c += a*b if accumulate, in the order that the package doc describes.
// The rows of c must be contiguous. The buffer work holds WorkBytes and belongs to this call.
func (s *Set[T]) Gemm(c, a Matrix[T], b Right[T], accumulate bool, work []T) {
	must(c.Rows == a.Rows && a.Cols == b.body.Rows && c.Cols == b.body.Cols, badShape)
	must(len(work)*sizeOf[T]() >= WorkBytes, badBuffer)
	must(c.isRowMajor(), badLayout)
	c.check()
	a.check()
	if b.panelCols == 0 {
		b.body.check()
	} else {
		must(b.panelCols == s.panelCols() && b.edgeRow%s.lanes == 0, badPacker)
	}
	switch {
	case c.empty():
	case a.Cols > 0:
		s.blocked(c, a, b, accumulate, aligned(work))
	case !accumulate:
		for i := range c.Rows {
			clear(c.row(i))
		}
	}
}

func (s *Set[T]) blocked(c, a Matrix[T], b Right[T], accumulate bool, work []T) {
	cols := s.blockBytes / sizeOf[T]() / RunLength
	for j := 0; j < c.Cols; j += cols {
		right := min(j+cols, c.Cols)
		for k := 0; k < a.Cols; k += RunLength {
			end := min(k+RunLength, a.Cols)
			block := b.columns(j, right).Inner(k, end)
			if block.panelCols == 0 {
				block = s.packed(work, block.body)
			}
			mode := tileStore
			if accumulate || k > 0 {
				mode = tileAdd
			}
			out, left := c.Slice(0, c.Rows, j, right), a.Slice(0, a.Rows, k, end)
			s.multiplyRun(&out, &left, &block, mode, lookahead{})
		}
	}
}
