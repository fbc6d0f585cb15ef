package parts

import (
	"context"
	"fmt"
	"sort"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
)

// layouts are the orders in which a part's cells can be read in place.
type layouts struct{ rowMajor, colMajor bool }

func layoutsOf(source formats.Source) layouts {
	dense, ok := source.(formats.DenseSource)
	if !ok {
		return layouts{}
	}
	info := dense.Info()
	lines, length := info.Rows, info.Cols
	if info.ColMajor {
		lines, length = length, lines
	}
	if _, stride := dense.Dense(); stride != length && lines > 1 {
		return layouts{}
	}
	either := min(lines, length) <= 1
	return layouts{rowMajor: either || !info.ColMajor, colMajor: either || info.ColMajor}
}

// dense is stacked parts that are read in place. It is its own formats.Array.
type dense struct {
	*matrix
	// starts holds the first row of each part, and then the number of rows.
	starts []int64
}

func inPlace(m *matrix) (formats.DenseSource, bool) {
	all, starts := layouts{true, true}, []int64{0}
	for i, p := range m.parts {
		all = layouts{all.rowMajor && p.layouts.rowMajor, all.colMajor && p.layouts.colMajor}
		starts = append(starts, starts[i]+p.rows)
	}
	// A read down a column passes through all parts of its rows, and the next opens them again.
	const worthOpening = 1 << 20
	if !all.rowMajor && (!all.colMajor || len(m.parts) > maxIdle && saturate.Mul(m.info.Rows, m.info.Cols)/int64(len(m.parts)) < worthOpening) {
		return nil, false
	}
	m.info.ColMajor = !all.rowMajor
	return dense{m, starts}, true
}

func (d dense) Dense() (formats.Array, int64) {
	if d.info.ColMajor {
		return d, d.info.Rows
	}
	return d, d.info.Cols
}

func (d dense) Len() int64 { return saturate.Mul(d.info.Rows, d.info.Cols) }

func (d dense) ReadFloat32(at int64, dst []float32) error {
	return read(d, formats.Array.ReadFloat32, at, dst)
}

func (d dense) ReadFloat64(at int64, dst []float64) error {
	return read(d, formats.Array.ReadFloat64, at, dst)
}

func (d dense) ReadInt64(at int64, dst []int64) error {
	return read(d, formats.Array.ReadInt64, at, dst)
}

func read[T formats.Number](d dense, method func(formats.Array, int64, []T) error, at int64, dst []T) error {
	if at < 0 || at > d.Len()-int64(len(dst)) {
		return fmt.Errorf("%s: %d values from position %d are outside an array of %d", d.info.Name, len(dst), at, d.Len())
	}
	for len(dst) > 0 {
		i, from, run := d.locate(at)
		run = min(run, int64(len(dst)))
		// Nothing that is read in place has to be unpacked, so there is nothing to cancel.
		err := d.with(context.Background(), i, func(source formats.Source) error {
			values, _ := source.(formats.DenseSource).Dense()
			return method(values, from, dst[:run])
		})
		if err != nil {
			return err
		}
		at, dst = at+run, dst[run:]
	}
	return nil
}

// locate returns the part that holds a position, the position within that part,
// and how many values from there on follow each other in both.
func (d dense) locate(at int64) (i int, from, run int64) {
	rows, cols := d.info.Rows, d.info.Cols
	row := at / cols
	if d.info.ColMajor {
		row = at % rows
	}
	i = sort.Search(len(d.parts), func(i int) bool { return d.starts[i+1] > row })
	if d.info.ColMajor {
		return i, at/rows*d.parts[i].rows + row - d.starts[i], d.starts[i+1] - row
	}
	return i, at - d.starts[i]*cols, d.starts[i+1]*cols - at
}
