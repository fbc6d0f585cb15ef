package blocks

import (
	"math"

	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
)

// Dense is a view of a dense block: cell (i, j) is
// Data[i*RowStride+j*ColStride]. One of the strides is 1. Views share their
// data, so slicing and transposing cost nothing.
type Dense[T Float] struct {
	Data                 []T
	Rows, Cols           int
	RowStride, ColStride int
}

// NewDense returns a row-major block of zeros.
func NewDense[T Float](rows, cols int) Dense[T] {
	return RowMajor(rows, cols, make([]T, rows*cols))
}

// RowMajor views data as rows that follow each other, as in C.
func RowMajor[T Float](rows, cols int, data []T) Dense[T] {
	return Dense[T]{Data: data, Rows: rows, Cols: cols, RowStride: cols, ColStride: 1}
}

// ColMajor views data as columns that follow each other, as in Fortran.
func ColMajor[T Float](rows, cols int, data []T) Dense[T] {
	return RowMajor(cols, rows, data).T()
}

// At returns cell (i, j).
func (d Dense[T]) At(i, j int) T { return d.Data[i*d.RowStride+j*d.ColStride] }

// Set stores v in cell (i, j).
func (d Dense[T]) Set(i, j int, v T) { d.Data[i*d.RowStride+j*d.ColStride] = v }

// IsRowMajor reports whether each row's cells are adjacent in Data.
func (d Dense[T]) IsRowMajor() bool { return d.ColStride == 1 || d.Cols <= 1 }

// Row returns row i of a row-major block.
func (d Dense[T]) Row(i int) []T {
	if d.Cols == 0 {
		return nil
	}
	return d.Data[i*d.RowStride:][:d.Cols]
}

// T returns the transposed view.
func (d Dense[T]) T() Dense[T] { return Dense[T](d.matrix().T()) }

// Slice returns the view of the cells in box.
func (d Dense[T]) Slice(box Box) Dense[T] {
	return Dense[T](d.matrix().Slice(int(box.Rows.From), int(box.Rows.To), int(box.Cols.From), int(box.Cols.To)))
}

// CopyFrom copies src, which has the same shape and any layout, into d.
func (d Dense[T]) CopyFrom(src Dense[T]) { kernel.Copy(d.matrix(), src.matrix()) }

// Symmetrize copies the cells above the diagonal of a square to their mirror images.
func (d Dense[T]) Symmetrize() {
	n := int64(d.Rows)
	if n <= 16 {
		for i := range d.Rows {
			for j := range i {
				d.Set(i, j, d.At(j, i))
			}
		}
		return
	}
	first, second := Range{0, n / 2}, Range{n / 2, n}
	d.Slice(Box{second, first}).CopyFrom(d.Slice(Box{first, second}).T())
	d.Slice(Box{first, first}).Symmetrize()
	d.Slice(Box{second, second}).Symmetrize()
}

// Flatten returns the cells row after row. It copies them to buf unless they lie so already.
func (d Dense[T]) Flatten(buf *memory.Buffer[T]) []T {
	if !d.IsRowMajor() || d.Rows > 1 && d.RowStride != d.Cols {
		rows := RowMajor(d.Rows, d.Cols, buf.Take(d.Rows*d.Cols))
		rows.CopyFrom(d)
		return rows.Data
	}
	return d.Data[:d.Rows*d.Cols]
}

// IsEmpty reports whether every cell is +0, as in storage that was never written.
func (d Dense[T]) IsEmpty() bool {
	if !d.IsRowMajor() {
		d = d.T()
	}
	for i := range d.Rows {
		for _, v := range d.Row(i) {
			if math.Float64bits(float64(v)) != 0 {
				return false
			}
		}
	}
	return true
}

// Clear sets every cell to zero.
func (d Dense[T]) Clear() {
	if !d.IsRowMajor() {
		d = d.T()
	}
	if d.RowStride == d.Cols {
		clear(d.Data[:d.Rows*d.Cols])
		return
	}
	for i := range d.Rows {
		clear(d.Row(i))
	}
}

func (d Dense[T]) matrix() kernel.Matrix[T] { return kernel.Matrix[T](d) }
