package formats

import "github.com/mapmm/mapmm/blocks"

// Batch is some decoded cells of a matrix, all inside any declared shape.
// Sparse sources yield Cells and dense ones yield Tiles. Values are float64,
// which holds every float32 exactly.
type Batch interface {
	// Len returns the number of cells.
	Len() int
}

// Cells is a batch of entries in any order. Duplicates are summed in file
// order, and zeros are dropped.
type Cells []blocks.Cell[float64]

// Len returns the number of cells.
func (c Cells) Len() int { return len(c) }

// Tile is a batch of dense cells, the first of which is (Row, Col). Tiles do
// not overlap, and a cell that none covers is zero.
type Tile struct {
	Row, Col int64
	Values   blocks.Dense[float64]
}

// Len returns the number of cells.
func (t Tile) Len() int { return t.Values.Rows * t.Values.Cols }
