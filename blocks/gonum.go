package blocks

import (
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
)

// FromGonum returns the cells of m. A general dense matrix or vector, and a
// transpose of one, is viewed without a copy.
func FromGonum(m mat.Matrix) Dense[float64] {
	switch m := m.(type) {
	case mat.Untransposer:
		return FromGonum(m.Untranspose()).T()
	case mat.RawMatrixer:
		raw := m.RawMatrix()
		return Dense[float64]{Data: raw.Data, Rows: raw.Rows, Cols: raw.Cols, RowStride: raw.Stride, ColStride: 1}
	case *mat.VecDense:
		raw := m.RawVector()
		return Dense[float64]{Data: raw.Data, Rows: raw.N, Cols: 1, RowStride: raw.Inc, ColStride: 1}
	}
	d := NewDense[float64](m.Dims())
	for i := range d.Rows {
		for j := range d.Cols {
			d.Set(i, j, m.At(i, j))
		}
	}
	return d
}

// Gonum returns d as a gonum matrix, which shares the cells if they are
// row-major float64. Gonum has no shape with a dimension of 0, so such a block
// gives its empty matrix.
func (d Dense[T]) Gonum() *mat.Dense {
	if d.Rows == 0 || d.Cols == 0 {
		return &mat.Dense{}
	}
	if data, ok := any(d.Data).([]float64); ok && d.ColStride == 1 && d.RowStride >= d.Cols {
		var m mat.Dense
		m.SetRawMatrix(blas64.General{Rows: d.Rows, Cols: d.Cols, Stride: d.RowStride, Data: data})
		return &m
	}
	m := mat.NewDense(d.Rows, d.Cols, nil)
	m.Apply(func(i, j int, _ float64) float64 { return float64(d.At(i, j)) }, m)
	return m
}

// Gonum returns the block as a read-only gonum matrix of the given shape,
// without making it dense.
func (s *Sparse[T]) Gonum(rows, cols int) mat.Matrix { return sparseMatrix[T]{s, rows, cols} }

type sparseMatrix[T Float] struct {
	entries    *Sparse[T]
	rows, cols int
}

func (m sparseMatrix[T]) Dims() (rows, cols int) { return m.rows, m.cols }

func (m sparseMatrix[T]) T() mat.Matrix { return mat.Transpose{Matrix: m} }

func (m sparseMatrix[T]) At(i, j int) float64 {
	var cell [1]T
	m.entries.Scatter(Box{Range{int64(i), int64(i) + 1}, Range{int64(j), int64(j) + 1}}, RowMajor(1, 1, cell[:]))
	return float64(cell[0])
}
