package kernel

// WorkBytes is the size of the work buffer that Gemm needs.
const WorkBytes = rightBytes + leftBytes + turnBytes + lineBytes

const (
	rightBytes = 512 << 10              // for a block of b; no set's blockBytes is larger
	leftBytes  = fewRows * chainsStride // for resting chains, or a slab of a
	turnBytes  = 128 << 10              // for a block of the transposed product

	// slabRows is a multiple of every tile height.
	slabRows = 24
	// fewRows is the most rows of a for which b is streamed, since packing it would not pay.
	fewRows = 20
	// manyRows is the fewest rows of a that hide the time in which a block of b arrives.
	manyRows = 512
	// fewCols is the most columns of b for which a column-major a is not worth transposing.
	fewCols = fewRows
	// smallBytes is the most that a and b may hold together to need no blocking or prefetching.
	smallBytes = 32 << 10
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
	switch {
	case !a.isRowMajor() && c.Cols <= fewCols && c.Cols < c.Rows && (c.Cols < s.lanes || !near[T](a.ColStride)):
		s.turned(&c, &a, &b, accumulate, &room)
	case a.Cols <= RunLength && (c.Rows+c.Cols)*a.Cols*sizeOf[T]() <= smallBytes:
		if b.panelCols == 0 {
			b = s.inPanels(room.right, b.body)
		}
		s.multiplyRun(&c, &a, &b, modeAt(0, accumulate))
	default:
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
// row of a over it.
func (s *Set[T]) blocked(c, a *Matrix[T], b *Right[T], accumulate bool, room *scratch[T]) {
	depth, cols := s.blockShape(c.Rows, b)
	for j := 0; j < c.Cols; j += cols {
		right := min(j+cols, c.Cols)
		out, strip := c.Slice(0, c.Rows, j, right), b.columns(j, right)
		for k := 0; k < a.Cols; k += depth {
			end := min(k+depth, a.Cols)
			nextK, nextJ := end, j
			if end == a.Cols {
				nextK, nextJ = 0, right
			}
			left, block := a.Slice(0, a.Rows, k, end), strip.Inner(k, end)
			var nextB region
			if block.panelCols == 0 {
				block = s.inPanels(room.right, block.body)
				nextB = regionOf(&b.body, nextK, nextJ, depth, cols)
			}
			var nextA region
			if nextJ < c.Cols {
				nextA = regionOf(a, 0, nextK, slabHeight(a, c.Cols), RunLength)
			}
			block.skips, block.diagonal = b.skips, b.diagonal-j
			s.multiplyBlock(&out, &left, &block, accumulate || k > 0, room, lookahead{nextA, nextB})
		}
	}
}

// blockShape makes a block of b as wide as fits, and then as many runs deep.
func (s *Set[T]) blockShape(rows int, b *Right[T]) (depth, cols int) {
	area := s.blockBytes / sizeOf[T]()
	if b.panelCols == 0 && rows < manyRows { // leave room for the next block to arrive
		area /= 2
	}
	depth, cols = b.body.Rows, b.body.Cols
	if roundUp(cols, s.lanes)*depth <= area {
		return depth, cols
	}
	cols = min(cols, area/min(depth, RunLength)/s.panelCols()*s.panelCols())
	return max(1, area/roundUp(cols, s.lanes)/RunLength) * RunLength, cols
}

// inPanels packs b into spare, unless the tiles can read it as fast where it lies.
func (s *Set[T]) inPanels(spare []T, b Matrix[T]) Right[T] {
	if b.isRowMajor() && near[T](b.RowStride) {
		return s.unpacked(spare, b)
	}
	return s.packed(spare, b)
}

// readsInPlace reports whether the tiles read a where it lies, which they do unless each step
// along k would land far from the last.
func readsInPlace[T Float](a *Matrix[T]) bool { return a.isRowMajor() || near[T](a.ColStride) }

// slabHeight is the number of rows of a that go through a whole block before the next do.
func slabHeight[T Float](a *Matrix[T], cols int) int {
	if readsInPlace(a) {
		// Planning a slab takes as long as multiplying short rows by few columns.
		return slabRows * max(1, min(16, RunLength/(a.Cols*ceilDiv(cols, perLine[T]()))))
	}
	return slabRows * 16 / sizeOf[T]() // six cache lines of each column
}

// multiplyBlock multiplies a by one block of b, slab by slab. Meanwhile it prefetches the first
// slab and the block that follow.
func (s *Set[T]) multiplyBlock(c, a *Matrix[T], b *Right[T], accumulate bool, room *scratch[T], following lookahead) {
	rows := slabHeight(a, c.Cols)
	height, panels := s.firstSweep(c.Cols)
	share := following.b.rows
	if share > 0 {
		share = ceilDiv(share, ceilDiv(c.Rows, rows)*ceilDiv(a.Cols, RunLength))
	}
	for i := 0; i < c.Rows; i += rows {
		bottom := min(i+rows, c.Rows)
		wanted := b
		if skipped := (i + b.diagonal) / b.panelCols * b.panelCols; b.skips && skipped > 0 {
			if skipped >= c.Cols {
				return
			}
			narrower := b.columns(skipped, c.Cols)
			wanted = &narrower
			height, panels = s.firstSweep(c.Cols - skipped)
		}
		out := c.Slice(i, bottom, c.Cols-wanted.body.Cols, c.Cols)
		for k := 0; k < a.Cols; k += RunLength {
			end := min(k+RunLength, a.Cols)
			ahead := lookahead{following.a, following.b.take(share)}
			if end < a.Cols {
				ahead.a = regionOf(a, i, end, rows, RunLength)
			} else if bottom < c.Rows {
				ahead.a = regionOf(a, bottom, 0, rows, RunLength)
			}
			left, run := a.Slice(i, bottom, k, end), wanted.Inner(k, end)
			if !readsInPlace(a) {
				copied := rowMajor(room.left, left.Rows, left.Cols, RunLength+perLine[T]())
				s.copy(copied, left)
				left = copied
			}
			ofA, ofB := ahead.plan(max(1, out.Rows/height), panels, end-k)
			s.multiplyRun(&out, &left, &run, modeAt(k, accumulate), ofA, ofB)
		}
	}
}
