package kernel

// WorkBytes is the size of the work buffer that Gemm needs.
const WorkBytes = rightBytes + leftBytes + turnBytes + lineBytes

const (
	rightBytes = 512 << 10 // for a block of b; no set's blockBytes is larger
	leftBytes  = 192 << 10 // for a block of a
	turnBytes  = 128 << 10 // for a block of the transposed product

	// slabRows is a multiple of every tile height.
	slabRows = 24
	// fewRows is the most rows of a for which b is streamed, since no block of it would be reused.
	fewRows = 8
	// fewCols is the most columns of b for which a column-major a is not worth transposing.
	fewCols = 24
	// nearBytes is the longest stride at which the caches and their prefetchers still see one stream.
	nearBytes = 1 << 10
)

// scratch is the work buffer, cut up.
type scratch[T Float] struct{ right, left, turn []T }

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
	if c.empty() {
		return
	}
	if a.Cols == 0 {
		for i := 0; i < c.Rows && !accumulate; i++ {
			clear(c.row(i))
		}
		return
	}

	work = aligned(work)
	left, turn := rightBytes/sizeOf[T](), (rightBytes+leftBytes)/sizeOf[T]()
	room := scratch[T]{work[:left], work[left:turn], work[turn:]}
	if !a.isRowMajor() && c.Cols <= fewCols && c.Cols < c.Rows && (c.Cols < s.lanes || !near[T](a.ColStride)) {
		s.turned(&c, &a, &b, accumulate, &room)
	} else {
		s.product(&c, &a, &b, accumulate, &room)
	}
}

func near[T Float](stride int) bool { return stride*sizeOf[T]() <= nearBytes }

func modeAt(k int, accumulate bool) tileMode {
	if k == 0 && !accumulate {
		return tileStore
	}
	return tileAdd
}

// turned computes cᵀ = bᵀaᵀ, in which the vectors run down the columns of a column-major a.
func (s *Set[T]) turned(c, a *Matrix[T], b *Right[T], accumulate bool, room *scratch[T]) {
	for j := 0; j < c.Cols; {
		left := b.panelAt(j).T()
		rows := turnBytes / sizeOf[T]() / left.Rows
		rows -= rows % max(s.panelCols(), perLine[T]())
		for i := 0; i < c.Rows; i += rows {
			bottom := min(i+rows, c.Rows)
			out := c.Slice(i, bottom, j, j+left.Rows).T()
			block := rowMajor(room.turn, out.Rows, out.Cols, roundUp(out.Cols, perLine[T]()))
			right := InPlace(a.Slice(i, bottom, 0, a.Cols).T())
			if accumulate {
				s.copy(block, out)
			}
			s.product(&block, &left, &right, accumulate, room)
			s.copy(out, block)
		}
		j += left.Rows
	}
}

func (s *Set[T]) product(c, a *Matrix[T], b *Right[T], accumulate bool, room *scratch[T]) {
	if b.panelCols != 0 || !b.body.isRowMajor() || near[T](b.body.RowStride) || c.Rows > fewRows || c.Cols < s.panelCols() {
		s.blocked(c, a, b, accumulate, room)
		return
	}
	cols := c.Cols - c.Cols%s.panelCols()
	s.streamed(c.Slice(0, c.Rows, 0, cols), a, &b.body, accumulate, room)
	if cols < c.Cols {
		out, edge := c.Slice(0, c.Rows, cols, c.Cols), b.columns(cols, c.Cols)
		s.blocked(&out, a, &edge, accumulate, room)
	}
}

// blocked takes b a block at a time, as large as stays in the level 2 cache, and passes every
// row of a over it. A block is as wide as it can be, and then as many runs deep.
func (s *Set[T]) blocked(c, a *Matrix[T], b *Right[T], accumulate bool, room *scratch[T]) {
	area := s.blockBytes / sizeOf[T]()
	cols, depth := c.Cols, a.Cols
	if roundUp(cols, s.lanes)*depth > area {
		cols = min(cols, area/min(depth, RunLength)/s.panelCols()*s.panelCols())
		depth = max(1, area/roundUp(cols, s.lanes)/RunLength) * RunLength
	}
	for j := 0; j < c.Cols; j += cols {
		right := min(j+cols, c.Cols)
		out, strip := c.Slice(0, c.Rows, j, right), b.columns(j, right)
		for k := 0; k < a.Cols; k += depth {
			end := min(k+depth, a.Cols)
			left, block := a.Slice(0, a.Rows, k, end), strip.Inner(k, end)
			switch {
			case block.panelCols != 0:
			case block.body.isRowMajor() && near[T](block.body.RowStride):
				block = s.unpacked(room.right, block.body)
			default:
				block = s.packed(room.right, block.body)
			}
			s.multiplyBlock(&out, &left, &block, accumulate || k > 0, room)
		}
	}
}

// multiplyBlock multiplies a by one block of b, a slab of rows at a time. The tiles read a
// where it lies, unless each step along k would land on another page.
func (s *Set[T]) multiplyBlock(c, a *Matrix[T], b *Right[T], accumulate bool, room *scratch[T]) {
	rows, inPlace := slabRows, a.isRowMajor() || near[T](a.ColStride)
	if !inPlace {
		rows = leftBytes / sizeOf[T]() / RunLength
	}
	for i := 0; i < c.Rows; i += rows {
		bottom := min(i+rows, c.Rows)
		out := c.Slice(i, bottom, 0, c.Cols)
		for k := 0; k < a.Cols; k += RunLength {
			end := min(k+RunLength, a.Cols)
			left, run := a.Slice(i, bottom, k, end), b.Inner(k, end)
			if !inPlace {
				copied := rowMajor(room.left, left.Rows, left.Cols, RunLength)
				s.copy(copied, left)
				left = copied
			}
			s.multiplyRun(&out, &left, &run, modeAt(k, accumulate))
		}
	}
}

// streamDepth is the number of rows of b that are streamed side by side.
const streamDepth = 8

// streamed multiplies a few rows by the first c.Cols columns of b, which it reads once, along
// its rows. The chains rest in a buffer between steps.
func (s *Set[T]) streamed(c Matrix[T], a, b *Matrix[T], accumulate bool, room *scratch[T]) {
	width := s.panelCols()
	cols := leftBytes / sizeOf[T]() / fewRows
	one := rowMajor(room.right, 1, 1, 1)
	one.Data[0] = 1
	for j := 0; j < c.Cols; j += cols {
		right := min(j+cols, c.Cols)
		chains := rowMajor(room.left, c.Rows, right-j, right-j)
		for run := 0; run < a.Cols; run += RunLength {
			mode := tileStore
			for k := run; k < min(run+RunLength, a.Cols); k += streamDepth {
				end := min(k+streamDepth, a.Cols)
				left := a.Slice(0, a.Rows, k, end)
				s.multiplyRun(&chains, &left, &Right[T]{body: b.Slice(k, end, j, right), panelCols: width, panelStep: width}, mode)
				mode = tileResume
			}
			for i := range c.Rows { // one times a chain is the chain
				out := c.Slice(i, i+1, j, right)
				row := Right[T]{body: chains.Slice(i, i+1, 0, chains.Cols), panelCols: width, panelStep: width}
				s.multiplyRun(&out, &one, &row, modeAt(run, accumulate))
			}
		}
	}
}
