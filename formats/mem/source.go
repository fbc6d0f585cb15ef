// Package mem owns the sources and targets for matrices in memory.
package mem

import (
	"errors"
	"fmt"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
)

// source is what all sources in memory share.
type source struct{ info formats.Info }

func newSource[T blocks.Float](rows, cols int64) source {
	return source{formats.Info{Name: "a matrix in memory", Format: "memory", Rows: rows, Cols: cols, Type: blocks.TypeOf[T]()}}
}

func (s source) Info() formats.Info { return s.info }

func (source) Verify() error { return nil }

func (source) Close() error { return nil }

type dense[T blocks.Float] struct {
	source
	values formats.Slice[T]
	stride int64
}

func (d *dense[T]) Dense() (formats.Array, int64) { return d.values, d.stride }

// Dense returns a source that reads cells where they lie. They must not change
// while it is in use.
func Dense[T blocks.Float](cells blocks.Dense[T]) (formats.Source, error) {
	d := &dense[T]{source: newSource[T](int64(cells.Rows), int64(cells.Cols))}
	if d.info.ColMajor = !cells.IsRowMajor(); d.info.ColMajor {
		cells = cells.T()
	}
	cells, err := trimRows(cells)
	if err != nil {
		return nil, err
	}
	d.values, d.stride = cells.Data, int64(cells.RowStride)
	return d, nil
}

// trimRows checks a row-major view, and cuts its data after the last cell.
func trimRows[T blocks.Float](cells blocks.Dense[T]) (blocks.Dense[T], error) {
	if cells.Rows <= 1 || cells.Cols == 0 {
		cells.RowStride = cells.Cols
	}
	if cells.Rows < 0 || cells.Cols < 0 || !cells.IsRowMajor() || cells.RowStride < cells.Cols {
		return cells, fmt.Errorf("strides of %d and %d do not make a %d × %d matrix", cells.RowStride, cells.ColStride, cells.Rows, cells.Cols)
	}
	var need int64
	if cells.Rows > 0 {
		need = saturate.Add(saturate.Mul(int64(cells.Rows-1), int64(cells.RowStride)), int64(cells.Cols))
	}
	if need > int64(len(cells.Data)) {
		return cells, fmt.Errorf("a dense matrix needs %d values and has %d", need, len(cells.Data))
	}
	cells.Data, cells.ColStride = cells.Data[:need], 1
	return cells, nil
}

// Gonum returns a source that reads m, without a copy if it is a *mat.Dense, a
// *mat.VecDense or a transpose of one.
func Gonum(m mat.Matrix) (formats.Source, error) {
	if v := reflect.ValueOf(m); m == nil || (v.Kind() == reflect.Pointer && v.IsNil()) {
		return nil, errors.New("the matrix is nil")
	}
	return Dense(blocks.FromGonum(m))
}

type compressed struct {
	source
	arrays formats.Compressed
}

func (c *compressed) Compressed() formats.Compressed { return c.arrays }

// CSR returns a source that reads compressed sparse rows where they lie. Row i
// has the entries pointers[i] to pointers[i+1]-1 of indices and values, in any
// order; duplicates are summed.
func CSR[I int | int32 | int64, T blocks.Float](rows, cols int64, pointers, indices []I, values []T) (formats.Source, error) {
	if rows < 0 || cols < 0 || cols > blocks.MaxDimension || int64(len(pointers))-1 != rows || len(indices) != len(values) {
		return nil, fmt.Errorf("%d pointers, %d indices and %d values do not make a %d × %d CSR matrix", len(pointers), len(indices), len(values), rows, cols)
	}
	c := &compressed{newSource[T](rows, cols), formats.Compressed{
		Pointers: formats.Slice[I](pointers), Indices: formats.Slice[I](indices), Values: formats.Slice[T](values),
	}}
	c.info.Sparse, c.info.Entries = true, int64(len(values))
	return c, nil
}
