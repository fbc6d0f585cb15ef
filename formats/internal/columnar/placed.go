package columnar

import (
	"fmt"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// maxPlaced bounds the offsets that are kept in memory.
const maxPlaced = 1 << 18

// placed is a table whose chunks are all plain arrays. It is read in place, with no scratch.
type placed struct {
	*table
	// offsets has one for each chosen column of each group.
	offsets []int64
}

// place returns nil unless the table can be read in place.
func (t *table) place() *placed {
	placer, ok := t.file.(Placer)
	if !ok || t.info.Cols == 0 || int64(t.groups())*int64(len(t.chosen.Values)) > maxPlaced {
		return nil
	}
	p := &placed{table: t}
	for group := range t.groups() {
		for n := range t.chosen.Values {
			offset, ok := placer.Place(t.chunk(group, n), unshared())
			if !ok {
				return nil
			}
			p.offsets = append(p.offsets, offset)
		}
	}
	return p
}

// Dense implements formats.DenseSource.
func (p *placed) Dense() (formats.Array, int64) {
	if p.isList {
		return p, p.width
	}
	return p, p.rows()
}

func (p *placed) Len() int64 { return p.info.Rows * p.info.Cols }

func (p *placed) ReadFloat32(at int64, dst []float32) error {
	return readPlaced(p, at, dst, func(a ndarray.Array, at int64, dst []float32) error { return a.ReadFloat32(at, dst) })
}

func (p *placed) ReadFloat64(at int64, dst []float64) error {
	return readPlaced(p, at, dst, func(a ndarray.Array, at int64, dst []float64) error { return a.ReadFloat64(at, dst) })
}

func (p *placed) ReadInt64(at int64, dst []int64) error {
	return readPlaced(p, at, dst, func(a ndarray.Array, at int64, dst []int64) error { return a.ReadInt64(at, dst) })
}

// readPlaced reads the chosen columns as if each followed the whole of the one before.
// read takes a chunk by value, which keeps it off the heap.
func readPlaced[T any](p *placed, at int64, dst []T, read func(ndarray.Array, int64, []T) error) error {
	if at < 0 || at > p.Len()-int64(len(dst)) {
		return fmt.Errorf("%s: %d values from position %d are outside an array of %d", p.Name(), len(dst), at, p.Len())
	}
	for inColumn := p.rows() * p.width; len(dst) > 0; {
		n, cell := int(at/inColumn), at%inColumn
		group := p.groupOf(cell / p.width)
		rows := p.rowsOf(group)
		chunk := ndarray.Array{Name: p.Name(), File: p.Input, Header: ndarray.Header{
			DType:  p.columns[p.chosen.Values[n]].Element.DType(),
			Offset: p.offsets[group*len(p.chosen.Values)+n],
			Len:    rows.Len() * p.width,
		}}
		count := min(int64(len(dst)), rows.To*p.width-cell)
		if err := read(chunk, cell-rows.From*p.width, dst[:count]); err != nil {
			return err
		}
		at, dst = at+count, dst[count:]
	}
	return nil
}
