package kernel

import "math/bits"

// A panic in this package is a caller's bug: extents are checked before any assembly runs.
const (
	badView   = "kernel: a matrix reaches outside its data or has no stride of 1"
	badRange  = "kernel: range out of bounds"
	badShape  = "kernel: operand shapes do not match"
	badLayout = "kernel: operand is not row-major"
	badBuffer = "kernel: buffer too short"
	badPacker = "kernel: operand was packed by another kernel set"
)

func must(ok bool, message string) {
	if !ok {
		panic(message)
	}
}

// Matrix is a strided view: cell (i, j) is Data[i*RowStride+j*ColStride]. One of the strides
// is 1, and either may be anything when its extent is at most 1. Extents of 0 are valid.
type Matrix[T Float] struct {
	Data                 []T
	Rows, Cols           int
	RowStride, ColStride int
}

func rowMajor[T Float](data []T, rows, cols, stride int) Matrix[T] {
	return Matrix[T]{Data: data, Rows: rows, Cols: cols, RowStride: stride, ColStride: 1}
}

// Slice returns the view of rows [rowFrom, rowTo) and columns [colFrom, colTo).
func (m Matrix[T]) Slice(rowFrom, rowTo, colFrom, colTo int) Matrix[T] {
	must(0 <= rowFrom && rowFrom <= rowTo && rowTo <= m.Rows &&
		0 <= colFrom && colFrom <= colTo && colTo <= m.Cols, badRange)
	m.Rows, m.Cols = rowTo-rowFrom, colTo-colFrom
	if m.Rows == 0 || m.Cols == 0 {
		m.Data = nil
	} else {
		m.Data = m.Data[rowFrom*m.RowStride+colFrom*m.ColStride:]
	}
	return m
}

// T returns the transposed view.
func (m Matrix[T]) T() Matrix[T] {
	return Matrix[T]{Data: m.Data, Rows: m.Cols, Cols: m.Rows, RowStride: m.ColStride, ColStride: m.RowStride}
}

// IsZero reports whether every cell is +0 or -0. It stops at the first that is not.
func (m Matrix[T]) IsZero() bool { return m.everyLine(allZero) }

// IsFinite reports whether no cell is NaN or infinite.
func (m Matrix[T]) IsFinite() bool { return m.everyLine(allFinite) }

func (m *Matrix[T]) empty() bool { return m.Rows == 0 || m.Cols == 0 }

func (m *Matrix[T]) isRowMajor() bool { return m.ColStride == 1 || m.Cols <= 1 }

func (m *Matrix[T]) row(i int) []T { return m.Data[i*m.RowStride:][:m.Cols] }

// check panics unless every cell lies inside Data.
func (m *Matrix[T]) check() {
	must(m.Rows >= 0 && m.Cols >= 0, badView)
	if m.empty() {
		return
	}
	down, across := reach(m.Rows, m.RowStride, len(m.Data)), reach(m.Cols, m.ColStride, len(m.Data))
	must(down+across < len(m.Data) && (m.isRowMajor() || m.RowStride == 1 || m.Rows == 1), badView)
}

// everyLine reports whether ok holds for each contiguous stretch of cells.
func (m Matrix[T]) everyLine(ok func([]T) bool) bool {
	m.check()
	if m.empty() {
		return true
	}
	if !m.isRowMajor() {
		m = m.T()
	}
	if m.RowStride == m.Cols {
		return ok(m.Data[:m.Rows*m.Cols])
	}
	for i := range m.Rows {
		if !ok(m.row(i)) {
			return false
		}
	}
	return true
}

// reach returns the offset of the last of n strided elements, or limit if that is not in [0, limit).
func reach(n, stride, limit int) int {
	if n == 1 {
		return 0
	}
	high, low := bits.Mul(uint(n-1), uint(stride))
	if high != 0 || low >= uint(limit) {
		return limit
	}
	return int(low)
}

func allZero[T Float](line []T) bool {
	for _, x := range line {
		if x != 0 {
			return false
		}
	}
	return true
}

// allFinite relies on x*0 being NaN for exactly the values that are not finite.
func allFinite[T Float](line []T) bool {
	var even, odd T
	for ; len(line) >= 8; line = line[8:] {
		even += (line[0]*0 + line[1]*0) + (line[2]*0 + line[3]*0)
		odd += (line[4]*0 + line[5]*0) + (line[6]*0 + line[7]*0)
	}
	for _, x := range line {
		even += x * 0
	}
	return even+odd == 0
}
