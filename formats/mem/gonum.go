package mem

import (
	"errors"
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
)

// Gonum returns a source for m. A *mat.Dense, a *mat.VecDense and a transpose of
// one are read in place, and others are copied. A diagonal or band matrix is
// sparse, and so is any other type with DoNonZero but a triangular one.
func Gonum(m mat.Matrix) (formats.Source, error) {
	stored, transposed := m, false
	for {
		if v := reflect.ValueOf(stored); stored == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			return nil, errors.New("the matrix is nil")
		}
		view, ok := stored.(mat.Untransposer)
		if !ok {
			break
		}
		stored, transposed = view.Untranspose(), !transposed
	}
	rows, cols := m.Dims()
	if visit := nonZerosOf(stored); visit != nil {
		var is, js []int
		var values []float64
		visit(func(i, j int, v float64) { is, js, values = append(is, i), append(js, j), append(values, v) })
		if transposed {
			is, js = js, is
		}
		return COO(int64(rows), int64(cols), is, js, values)
	}
	if _, raw := stored.(mat.RawMatrixer); !raw && (min(rows, cols) < 0 || saturate.Mul(int64(rows), int64(cols), 8) > memory.Machine()) {
		return nil, fmt.Errorf("a dense copy of a %d × %d %T does not fit in memory", rows, cols, stored)
	}
	return Dense(blocks.FromGonum(m))
}

// nonZerosOf returns what visits the entries of a sparse matrix, or nil for a dense one.
func nonZerosOf(m mat.Matrix) func(visit func(i, j int, v float64)) {
	switch m := m.(type) {
	case mat.Diagonal:
		return func(visit func(int, int, float64)) {
			for i := range m.Diag() {
				visit(i, i, m.At(i, i))
			}
		}
	case mat.RawTriangular:
	case mat.NonZeroDoer:
		return m.DoNonZero
	}
	return nil
}
