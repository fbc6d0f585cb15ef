package blocks

import "iter"

// MaxDimension is the most rows or columns that a matrix may have.
const MaxDimension = 1 << 62

// Range is the indices From, From+1, ..., To-1.
type Range struct{ From, To int64 }

// Len returns the number of indices.
func (r Range) Len() int64 { return max(0, r.To-r.From) }

// Contains reports whether i is in the range.
func (r Range) Contains(i int64) bool { return r.From <= i && i < r.To }

// Intersect returns the indices that are in both ranges.
func (r Range) Intersect(o Range) Range {
	from := max(r.From, o.From)
	return Range{from, max(from, min(r.To, o.To))}
}

// Count returns how many steps of the given length cover the range.
func (r Range) Count(step int64) int64 {
	if r.Len() == 0 {
		return 0
	}
	return (r.Len()-1)/step + 1
}

// Step returns step number i of the range. The last one may be short.
func (r Range) Step(step, i int64) Range {
	from := r.From + i*step
	return Range{from, from + min(step, r.To-from)}
}

// Steps yields the steps of the range in order.
func (r Range) Steps(step int64) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for i := range r.Count(step) {
			if !yield(r.Step(step, i)) {
				return
			}
		}
	}
}

// Box is a rectangle of cells.
type Box struct{ Rows, Cols Range }

// Whole returns the box of an entire matrix.
func Whole(rows, cols int64) Box { return Box{Range{0, rows}, Range{0, cols}} }

// T returns the same cells' box in the transposed matrix.
func (b Box) T() Box { return Box{b.Cols, b.Rows} }

// IsEmpty reports whether the box has no cells.
func (b Box) IsEmpty() bool { return b.Rows.Len() == 0 || b.Cols.Len() == 0 }

// Intersect returns the cells that are in both boxes.
func (b Box) Intersect(o Box) Box { return Box{b.Rows.Intersect(o.Rows), b.Cols.Intersect(o.Cols)} }

// Holds reports whether o has cells, and all of them are in the box.
func (b Box) Holds(o Box) bool { return !o.IsEmpty() && b.Intersect(o) == o }

// Stretches cuts the box into tiles of at most so many cells, which follow each
// other in row-major order.
func (b Box) Stretches(cells int64) Grid {
	width := max(1, min(b.Cols.Len(), cells))
	return Grid{Box: b, TileRows: cells / width, TileCols: width}
}

// Moved returns the box that lies so many rows down and columns to the right.
func (b Box) Moved(down, right int64) Box {
	return Box{Range{b.Rows.From + down, b.Rows.To + down}, Range{b.Cols.From + right, b.Cols.To + right}}
}

// Within returns the box in the indices of a block that holds outer.
func (b Box) Within(outer Box) Box { return b.Moved(-outer.Rows.From, -outer.Cols.From) }

// Grid cuts a box into tiles. The tiles on the bottom and right edges are
// ragged: they hold what is left.
type Grid struct {
	Box
	TileRows, TileCols int64
}

// Dims returns the number of tiles down and across.
func (g Grid) Dims() (down, across int64) {
	return g.Rows.Count(g.TileRows), g.Cols.Count(g.TileCols)
}

// Tile returns the tile at position (i, j) of the grid.
func (g Grid) Tile(i, j int64) Box {
	return Box{g.Rows.Step(g.TileRows, i), g.Cols.Step(g.TileCols, j)}
}

// Tiles yields the tiles, row after row.
func (g Grid) Tiles() iter.Seq[Box] {
	return func(yield func(Box) bool) {
		for rows := range g.Rows.Steps(g.TileRows) {
			for cols := range g.Cols.Steps(g.TileCols) {
				if !yield(Box{rows, cols}) {
					return
				}
			}
		}
	}
}
