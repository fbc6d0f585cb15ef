package columnar

import (
	"context"
	"fmt"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// maxPlaced bounds the places that are kept in memory.
const maxPlaced = 1 << 18

// placed is a table whose chunks are all plain arrays. It is read in place, with no scratch.
type placed struct {
	*table
	// places has one for each chosen column of each group.
	places []Place
}

// place returns nil unless the table can be read in place.
func (t *table) place() *placed {
	placer, ok := t.file.(Placer)
	if !ok || t.info.Cols == 0 || int64(t.groups())*int64(len(t.chosen.Values)) > maxPlaced {
		return nil
	}
	p := &placed{t, make([]Place, t.groups()*len(t.chosen.Values))}
	// Nothing has to be unpacked, so there is nothing to cancel.
	if t.eachChunk(context.Background(), len(t.chosen.Values), t.chunk, func(i int, c Chunk) error {
		var ok bool
		if p.places[i], ok = placer.Place(c, Unshared()); !ok {
			return errEnough
		}
		return nil
	}) != nil {
		return nil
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
		rows, place := p.rowsOf(group), p.places[group*len(p.chosen.Values)+n]
		chunk := ndarray.Array{Name: p.Name(), File: place.File, Header: ndarray.Header{
			DType:  p.columns[p.chosen.Values[n]].Element.DType(),
			Offset: place.Offset,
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
