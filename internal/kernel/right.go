package kernel

import "unsafe"

// packDepth is the number of rows that are packed side by side: few enough for the hardware
// prefetcher to follow each.
const packDepth = 8

// Right is the right operand of Gemm, in place or packed. It is read-only, so threads may share it.
//
// The kernels see it as column panels: a body of panels as wide as the widest tile, and a
// narrower edge that is padded to whole vectors.
type Right[T Float] struct {
	body      Matrix[T] // has the whole operand's extents
	panelCols int       // 0 while the operand is a plain matrix
	panelStep int       // from one panel of the body to the next
	edge      []T
	edgeRow   int
	Skip
}

// Skip is the cells of a product that may be left with any value. The zero value is none.
type Skip struct {
	skips    bool
	diagonal int
}

// Below returns the cells (i, j) with j < i+diagonal.
func Below(diagonal int) Skip { return Skip{true, diagonal} }

// InPlace returns b as a right operand, without a copy.
func InPlace[T Float](b Matrix[T]) Right[T] { return Right[T]{body: b} }

// PackedLen returns the length of the buffer that Pack needs for a k × n operand.
func (s *Set[T]) PackedLen(k, n int) int { return k*roundUp(n, s.lanes) + perLine[T]() }

// Pack copies b into dst in the order in which this set's kernels read it.
func (s *Set[T]) Pack(dst []T, b Matrix[T]) Right[T] {
	b.check()
	must(len(dst) >= s.PackedLen(b.Rows, b.Cols), badBuffer)
	return s.packed(aligned(dst), b)
}

// Inner returns rows [from, to) of the operand, without a copy.
func (r Right[T]) Inner(from, to int) Right[T] {
	if r.body.Cols < r.panelCols { // all edge: the body has no data to step through
		r.body.RowStride = 0
	}
	r.body = r.body.Slice(from, to, 0, r.body.Cols)
	r.edge = r.edge[from*r.edgeRow:]
	return r
}

// IsZero reports whether every cell is +0 or -0.
func (r Right[T]) IsZero() bool { return r.everyPanel(Matrix[T].IsZero) }

// IsFinite reports whether no cell is NaN or infinite.
func (r Right[T]) IsFinite() bool { return r.everyPanel(Matrix[T].IsFinite) }

func (r *Right[T]) everyPanel(ok func(Matrix[T]) bool) bool {
	if r.body.empty() {
		return true
	}
	for j := 0; j < r.body.Cols; {
		panel := r.panelAt(j)
		if !ok(panel) {
			return false
		}
		j += panel.Cols
	}
	return true
}

// panelAt returns the panel that starts at column j. A plain matrix is all one panel.
func (r *Right[T]) panelAt(j int) Matrix[T] {
	switch {
	case r.panelCols == 0:
		return r.body
	case j+r.panelCols > r.body.Cols:
		return rowMajor(r.edge, r.body.Rows, r.body.Cols-j, r.edgeRow)
	default:
		return rowMajor(r.body.Data[j/r.panelCols*r.panelStep:], r.body.Rows, r.panelCols, r.body.RowStride)
	}
}

// columns returns columns [from, to). If r is in panels, both ends must be those of panels.
func (r Right[T]) columns(from, to int) Right[T] {
	if r.panelCols == 0 {
		return InPlace(r.body.Slice(0, r.body.Rows, from, to))
	}
	if r.body.Cols = to - from; r.body.Cols >= r.panelCols { // else it is all edge
		r.body.Data = r.body.Data[from/r.panelCols*r.panelStep:]
	}
	return r
}

func (s *Set[T]) panelCols() int { return len(s.tiles) * s.lanes }

// packed copies b into dst as panels.
func (s *Set[T]) packed(dst []T, b Matrix[T]) Right[T] {
	width := s.panelCols()
	r := Right[T]{body: rowMajor(dst, b.Rows, b.Cols, width), panelCols: width, panelStep: b.Rows * width}
	if b.empty() {
		return r
	}
	panels := b.Cols / width
	if b.isRowMajor() {
		batch := callElements / (packDepth * width)
		for k := 0; k < b.Rows; k += packDepth {
			for p := 0; p < panels; p += batch {
				s.pack(&dst[p*r.panelStep+k*width], &b.Data[k*b.RowStride+p*width],
					r.panelStep, b.RowStride, min(packDepth, b.Rows-k), min(batch, panels-p))
			}
		}
	} else {
		for j := 0; j < panels*width; j += width {
			s.copy(r.panelAt(j), b.Slice(0, b.Rows, j, j+width))
		}
	}
	r.edge, r.edgeRow = s.padded(dst[panels*r.panelStep:], b.Slice(0, b.Rows, panels*width, b.Cols))
	return r
}

// unpacked presents a row-major b as panels where it lies. Only a ragged edge is copied, to spare.
func (s *Set[T]) unpacked(spare []T, b Matrix[T]) Right[T] {
	width := s.panelCols()
	r := Right[T]{body: b, panelCols: width, panelStep: width}
	edge := b.Slice(0, b.Rows, b.Cols-b.Cols%width, b.Cols)
	switch padding := -edge.Cols & (s.lanes - 1); {
	case edge.Cols == 0:
	// The next row can stand in for padding, whose lanes are never stored.
	case padding == 0, b.RowStride == b.Cols && b.Cols < s.lanes && len(b.Data) >= b.Rows*b.Cols+padding:
		r.edge, r.edgeRow = edge.Data, edge.RowStride
	default:
		r.edge, r.edgeRow = s.padded(spare, edge)
	}
	return r
}

// padded copies edge to dst with each row padded to whole vectors. The padding is zeroed, since
// arithmetic on stale subnormals would be slow.
func (s *Set[T]) padded(dst []T, edge Matrix[T]) (data []T, stride int) {
	stride = roundUp(edge.Cols, s.lanes)
	data = dst[:edge.Rows*stride]
	if stride != edge.Cols {
		clear(data)
	}
	s.copy(rowMajor(data, edge.Rows, edge.Cols, stride), edge)
	return data, stride
}

func addressOf[T Float](data []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

// aligned drops the elements before the first cache line boundary.
func aligned[T Float](buffer []T) []T {
	return buffer[int(-addressOf(buffer)%lineBytes)/sizeOf[T]():]
}
