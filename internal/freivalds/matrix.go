package freivalds

import (
	"cmp"
	"context"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/saturate"
)

// Matrix is a matrix that can be read by box. It has no cells beyond its shape.
type Matrix struct {
	Rows, Cols int64
	// Sparse is nil if the matrix is Dense, which is stored by columns if ColMajor.
	Sparse   *reblock.Sparse[float64]
	Dense    reblock.Dense[float64]
	ColMajor bool
}

func (m Matrix) entries() int64 {
	if m.Sparse != nil {
		return m.Sparse.Entries()
	}
	return saturate.Mul(m.Rows, m.Cols)
}

// anyColumn is all columns of any matrix.
var anyColumn = blocks.Range{To: blocks.MaxDimension}

// run is some stored cells of one row: in the columns cols or, if that is nil, in all those of span.
type run struct {
	row    int64
	span   blocks.Range
	cols   []int64
	values []float64
}

func (r *run) col(e int) int64 {
	if r.cols != nil {
		return r.cols[e]
	}
	return r.span.From + int64(e)
}

// find returns the place in values of a column of the span, and whether it has one.
func (r *run) find(col int64) (int, bool) {
	if r.cols != nil {
		return slices.BinarySearch(r.cols, col)
	}
	return int(col - r.span.From), true
}

// reader is one goroutine's buffers for reading a matrix.
type reader struct {
	tile, turned memory.Buffer[float64]
	page         reblock.Buffer[float64]
}

func (r *reader) free() {
	r.tile.Free()
	r.turned.Free()
	r.page.Free()
}

// each visits the stored cells in a box. A row's runs come from left to right, and rows start in order.
func (r *reader) each(ctx context.Context, m Matrix, rows, cols blocks.Range, visit func(*run) error) error {
	const tileCells, longestSide = 1 << 17, 1 << 11
	box := blocks.Box{Rows: rows, Cols: cols}.Intersect(blocks.Whole(m.Rows, m.Cols))
	if box.IsEmpty() {
		return nil
	}
	var next run
	if m.Sparse != nil {
		return m.Sparse.Scan(box, &r.page, func(page *blocks.Sparse[float64]) error {
			for i, row := range page.Row {
				cols, values := page.Entries(i)
				next = run{row, blocks.Range{From: cols[0], To: cols[len(cols)-1] + 1}, cols, values}
				if err := visit(&next); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	width := min(box.Cols.Len(), longestSide)
	if m.ColMajor {
		width = min(width, tileCells/min(box.Rows.Len(), longestSide))
	}
	for part := range (blocks.Grid{Box: box, TileRows: tileCells / width, TileCols: width}).Tiles() {
		tile, err := m.Dense.Read(part, &r.tile)
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		if !tile.IsRowMajor() {
			tile = blocks.RowMajor(tile.Rows, tile.Cols, tile.Flatten(&r.turned))
		}
		for i := range tile.Rows {
			next = run{row: part.Rows.From + int64(i), span: part.Cols, values: tile.Row(i)}
			if err := visit(&next); err != nil {
				return err
			}
		}
	}
	return nil
}
