package kernel

const (
	streamHeight = 4       // the tallest tile that has the load slots to prefetch all of b
	streamBytes  = 8 << 10 // how far each row of b is followed at a time
	// chainsStride keeps the rows of the resting chains in different cache sets.
	chainsStride = streamBytes + 5*lineBytes
)

// streamDepth is the number of rows of b to read side by side. Memory is fastest with few, but
// the chains rest between steps, which costs more the more rows there are.
func streamDepth(rows int) int {
	if rows <= streamHeight {
		return 8
	}
	return 16
}

// streamed multiplies a few rows by the first c.Cols columns of a row-major b, which make whole
// panels. It reads b once, along its rows.
func (s *Set[T]) streamed(c Matrix[T], a, b *Matrix[T], accumulate bool, room *scratch[T]) {
	cols := streamBytes / sizeOf[T]()
	one := rowMajor(room.right, 1, 1, 1)
	one.Data[0] = 1
	for j := 0; j < c.Cols; j += cols {
		right := min(j+cols, c.Cols)
		strip, chains := b.Slice(0, b.Rows, j, right), rowMajor(room.left, c.Rows, right-j, chainsStride/sizeOf[T]())
		for run := 0; run < a.Cols; run += RunLength {
			s.streamRun(&chains, a, &strip, run, min(run+RunLength, a.Cols))
			for i := range c.Rows { // one times a chain is the chain, so a tile can add it to c
				out, row := c.Slice(i, i+1, j, right), s.unpacked(nil, chains.Slice(i, i+1, 0, chains.Cols))
				s.multiplyRun(&out, &one, &row, modeAt(run, accumulate))
			}
		}
	}
}

// streamRun computes the chains of the run [from, to).
func (s *Set[T]) streamRun(chains, a, b *Matrix[T], from, to int) {
	depth, mode := streamDepth(a.Rows), tileStore
	share := ceilDiv(depth, ceilDiv(a.Rows, streamHeight))
	for k := from; k < to; k += depth {
		end := min(k+depth, to)
		step, next := s.unpacked(nil, b.Slice(k, end, 0, b.Cols)), regionOf(b, end, 0, depth, b.Cols)
		for i := 0; i < a.Rows; i += streamHeight {
			bottom := min(i+streamHeight, a.Rows)
			out, left := chains.Slice(i, bottom, 0, chains.Cols), a.Slice(i, bottom, k, end)
			s.multiplyRun(&out, &left, &step, mode, next.take(share).mirror(s.panelCols()*sizeOf[T]()))
		}
		mode = tileResume
	}
}
