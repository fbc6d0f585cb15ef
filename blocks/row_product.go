package blocks

import (
	"maps"
	"math"
	"slices"
)

// RowProduct is one row of sparse × sparse, for a row whose terms do not fit in
// memory. It gives the bits of SparseProduct, but keeps only as many columns as
// it is allowed, the lowest; the caller goes through the terms again for the rest.
type RowProduct[T Float] struct {
	// Symmetric is as in SparseProduct.
	Symmetric bool
	cols      Range
	most      int
	cells     map[int64]rowCell
}

// RowCellBytes is what a RowProduct needs for each column, the map's garbage included.
const RowCellBytes = 256

type rowCell struct {
	total      total
	chain      float64
	run, terms int64
}

// NewRowProduct returns a product over cols that keeps at most most of them, and at least 2.
func NewRowProduct[T Float](cols Range, most int) *RowProduct[T] {
	return &RowProduct[T]{cols: cols, most: max(2, most), cells: map[int64]rowCell{}}
}

// Add multiplies factor, which is entry number position of the left operand's
// row, by entries of the matching row on the right. Positions must not descend.
func (p *RowProduct[T]) Add(position int64, factor T, col []int64, val []T) {
	run := position / RunLength
	for e, to := within(col, p.cols); e < to && col[e] < p.cols.To; e++ {
		cell := p.cells[col[e]]
		if p.Symmetric {
			run = cell.terms / RunLength
			cell.terms++
		}
		if cell.run != run {
			cell.total.add(cell.chain)
			cell.chain, cell.run = 0, run
		}
		cell.chain = math.FMA(float64(factor), float64(val[e]), cell.chain)
		if p.cells[col[e]] = cell; len(p.cells) > p.most {
			p.cols.To = slices.Sorted(maps.Keys(p.cells))[p.most/2]
			maps.DeleteFunc(p.cells, func(col int64, _ rowCell) bool { return col >= p.cols.To })
		}
	}
}

// Finish emits the columns that were kept, and returns the column after them.
func (p *RowProduct[T]) Finish(row int64, emit func(*Sparse[T]) error) (next int64, err error) {
	out := emitter[T]{emit: emit}
	for _, at := range slices.Sorted(maps.Keys(p.cells)) {
		cell := p.cells[at]
		cell.total.add(cell.chain)
		col, val, err := out.room(1)
		if err != nil {
			return 0, err
		}
		col[0], val[0] = at, T(cell.total.value())
		out.keep(row, 1)
	}
	return p.cols.To, out.flush()
}
