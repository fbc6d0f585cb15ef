package shard

import (
	"context"
	"io"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
)

// mosaic reads a dense operand from its shards.
type mosaic[T blocks.Float] struct {
	ctx    context.Context
	places []Place
	means  Means
	// scattered says that all shards are.
	scattered bool
}

func (m mosaic[T]) read(box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
	var touched []Place
	for _, place := range m.places {
		if !place.Box.Intersect(box).IsEmpty() {
			touched = append(touched, place)
		}
	}
	if len(touched) == 1 && touched[0].Box.Holds(box) && !m.scattered {
		return m.readOne(touched[0], box, buf)
	}
	tile := tileFor(box, buf)
	tile.Clear()
	var partBuf memory.Buffer[T]
	defer partBuf.Free()
	for _, place := range touched {
		if part := place.Box.Intersect(box); m.scattered {
			if err := m.readScattered(place, part, tile.Slice(part.Within(box))); err != nil {
				return tile, err
			}
			continue
		}
		for stretch := range place.Box.Intersect(box).Stretches(4 * stretchCells).Tiles() {
			part, err := m.readOne(place, stretch, &partBuf)
			if err != nil {
				return tile, err
			}
			overlay(tile.Slice(stretch.Within(box)), part)
		}
	}
	return tile, nil
}

func tileFor[T blocks.Float](box blocks.Box, buf *memory.Buffer[T]) blocks.Dense[T] {
	rows, cols := int(box.Rows.Len()), int(box.Cols.Len())
	return blocks.RowMajor(rows, cols, buf.Take(rows*cols))
}

// readOne returns a box that lies in one shard, as rows.
func (m mosaic[T]) readOne(place Place, box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
	held, pull := m.means.Locate(place.Shard)
	if held == nil {
		tile := tileFor(box, buf)
		return tile, pull(m.ctx, place.own(box), func(r io.Reader) error {
			_, err := io.ReadFull(r, memory.Bytes(tile.Data))
			return err
		})
	}
	here, ok := held.(*dense[T])
	if !ok {
		return blocks.Dense[T]{}, errOutside
	}
	tile, err := here.Read(place.own(box), buf)
	if err != nil || tile.IsRowMajor() {
		return tile, err
	}
	// This part of a folder is stored the other way round from the first.
	rows := blocks.NewDense[T](tile.Rows, tile.Cols)
	rows.CopyFrom(tile)
	return rows, nil
}

// overlay copies the cells that are not +0. The boxes of shards may overlap, but
// each cell is in one only, and reads as +0 in the others.
func overlay[T blocks.Float](dst, src blocks.Dense[T]) {
	for i := range src.Rows {
		row := dst.Row(i)
		for j, v := range src.Row(i) {
			if math.Float64bits(float64(v)) != 0 {
				row[j] = v
			}
		}
	}
}
