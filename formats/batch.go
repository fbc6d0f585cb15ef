package formats

import "github.com/mapmm/mapmm/blocks"

// Batch is some decoded cells of a matrix, all inside any declared shape.
// Sparse sources yield Cells and dense ones yield Tiles. Values are float64,
// which holds every float32 exactly, but a float32 source may yield TileOf[float32].
type Batch interface {
	// Len returns the number of cells.
	Len() int
}

// Cells is a batch of entries in any order. Duplicates are summed in file
// order, and zeros are dropped.
type Cells []blocks.Cell[float64]

// Len returns the number of cells.
func (c Cells) Len() int { return len(c) }

// TileOf is a batch of dense cells, the first of which is (Row, Col). Tiles do
// not overlap, and a cell that none covers is zero.
type TileOf[T blocks.Float] struct {
	Row, Col int64
	Values   blocks.Dense[T]
}

// Tile is the TileOf that any dense source may yield.
type Tile = TileOf[float64]

// AnyTile is a TileOf either type.
type AnyTile interface {
	Batch
	// Box returns the cells that the tile covers.
	Box() blocks.Box
	// Lowered returns the same cells, so many rows further down.
	Lowered(rows int64) AnyTile
}

// Len returns the number of cells.
func (t TileOf[T]) Len() int { return t.Values.Rows * t.Values.Cols }

// Box implements AnyTile.
func (t TileOf[T]) Box() blocks.Box {
	return blocks.Whole(int64(t.Values.Rows), int64(t.Values.Cols)).Moved(t.Row, t.Col)
}

// Lowered implements AnyTile.
func (t TileOf[T]) Lowered(rows int64) AnyTile {
	t.Row += rows
	return t
}
