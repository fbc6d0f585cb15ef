package mem

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
)

type dense struct {
	source
	values formats.Array
	stride int64
}

func (d *dense) Dense() (formats.Array, int64) { return d.values, d.stride }

// Dense returns a source for a view with any strides, such as blocks.ColMajor gives.
func Dense[T blocks.Float](cells blocks.Dense[T]) (formats.Source, error) {
	d := &dense{source: newSource(int64(cells.Rows), int64(cells.Cols), blocks.TypeOf[T]())}
	if d.info.ColMajor = !cells.IsRowMajor(); d.info.ColMajor {
		cells = cells.T()
	}
	cells, err := trimRows(cells)
	if err != nil {
		return nil, err
	}
	d.values, d.stride = formats.Slice[T](cells.Data), int64(cells.RowStride)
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

// Flat returns a source for values that go row after row. One dimension may be
// formats.Unknown.
func Flat[T blocks.Float](rows, cols int64, values []T) (formats.Source, error) {
	if err := checkShape(rows, cols); err != nil {
		return nil, err
	}
	d, n := &dense{source: newSource(rows, cols, blocks.TypeOf[T]()), values: formats.Slice[T](values)}, int64(len(values))
	switch {
	case rows == formats.Unknown && cols > 0:
		d.info.Rows = n / cols
	case cols == formats.Unknown && rows > 0:
		d.info.Cols = n / rows
	}
	if d.stride = d.info.Cols; min(d.info.Rows, d.info.Cols) < 0 || saturate.Mul(d.info.Rows, d.info.Cols) != n {
		return nil, fmt.Errorf("%d values do not make a %d × %d matrix", n, rows, cols)
	}
	return d, nil
}

// Vector returns a source that is a row on the left of a product and a column on the right.
func Vector[T blocks.Float](values []T) formats.Source {
	d := &dense{newSource(int64(len(values)), 1, blocks.TypeOf[T]()), formats.Slice[T](values), 1}
	d.info.Vector = true
	return d
}

// Rows returns a source for rows of equal length.
func Rows[T blocks.Float](rows [][]T) (formats.Source, error) {
	var length int64
	for i, row := range rows {
		if length = int64(len(rows[0])); int64(len(row)) != length {
			return nil, fmt.Errorf("row %d has %d values and row 0 has %d", i, len(row), length)
		}
	}
	count := int64(len(rows))
	values := chained{count, length, func(i int64) formats.Array { return (*formats.Slice[T])(&rows[i]) }}
	return &dense{newSource(count, length, blocks.TypeOf[T]()), values, length}, nil
}

// chained is arrays of one length, one after another.
type chained struct {
	count, length int64
	link          func(i int64) formats.Array
}

func (c chained) Len() int64 { return c.count * c.length }

func (c chained) ReadFloat32(at int64, dst []float32) error {
	return readChained(c, at, dst, formats.Array.ReadFloat32)
}

func (c chained) ReadFloat64(at int64, dst []float64) error {
	return readChained(c, at, dst, formats.Array.ReadFloat64)
}

func (c chained) ReadInt64(at int64, dst []int64) error {
	return readChained(c, at, dst, formats.Array.ReadInt64)
}

func readChained[T formats.Number](c chained, at int64, dst []T, read func(formats.Array, int64, []T) error) error {
	err := formats.CheckRange(c.Len(), at, len(dst))
	for len(dst) > 0 && err == nil {
		within := at % c.length
		n := min(int64(len(dst)), c.length-within)
		err = read(c.link(at/c.length), within, dst[:n])
		at, dst = at+n, dst[n:]
	}
	return err
}
