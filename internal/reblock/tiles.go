package reblock

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// putTile takes cells, the first of which is (row, col).
type putTile[T blocks.Float] func(row, col int64, cells blocks.Dense[T]) error

// eachTileAs gives put the cells of a dense source's batch, in their stored order.
// Those of the other type are converted in buf, a part at a time.
func eachTileAs[T blocks.Float](src formats.Source, batch formats.Batch, buf *memory.Buffer[T], put putTile[T]) error {
	switch tile := batch.(type) {
	case formats.TileOf[T]:
		return put(tile.Row, tile.Col, tile.Values)
	case formats.TileOf[float32]:
		return convertTile(tile, buf, put)
	case formats.TileOf[float64]:
		return convertTile(tile, buf, put)
	}
	return fmt.Errorf("%s is dense, but gave sparse cells", src.Info().Name)
}

func convertTile[From, To blocks.Float](tile formats.TileOf[From], buf *memory.Buffer[To], put putTile[To]) error {
	if tile.Len() == 0 {
		return nil
	}
	if v := tile.Values; v.Cols == 1 && v.Rows > 1 && v.RowStride == 1 || !v.IsRowMajor() {
		turned := formats.TileOf[From]{Row: tile.Col, Col: tile.Row, Values: v.T()}
		return convertTile(turned, buf, func(row, col int64, cells blocks.Dense[To]) error { return put(col, row, cells.T()) })
	}
	width := min(int64(tile.Values.Cols), bounceCells)
	return eachTile(tile.Values, bounceCells/width, width, func(box blocks.Box, part blocks.Dense[From]) error {
		converted := blocks.RowMajor(part.Rows, part.Cols, buf.Grow(part.Rows*part.Cols))
		for i := range part.Rows {
			dst := converted.Row(i)
			for j, v := range part.Row(i) {
				dst[j] = To(v)
			}
		}
		return put(tile.Row+box.Rows.From, tile.Col+box.Cols.From, converted)
	})
}
