package freivalds

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
)

// closeColumns are multiplied out at a time.
const closeColumns = 1 << 18

// lookCloser multiplies out the suspects and any wrong row, and holds each cell to its own bound.
func (c *check) lookCloser(ctx context.Context, found *findings) error {
	// The time for a sparse B must follow its entries.
	if c.B.Sparse != nil && max(c.B.Cols, c.C.Cols) > closeColumns || c.B.entries() == 0 {
		return nil
	}
	var rows []int64
	for _, s := range found.suspects {
		rows = append(rows, s.row)
	}
	if wrong := found.Wrong; wrong != nil && wrong.Kind != AllFinite {
		rows = append(rows, wrong.Row)
	}
	slices.Sort(rows)
	faults := make([]*Fault, len(rows))
	err := parallel.For(ctx, len(c.threads), len(rows), func(ctx context.Context, thread, i int) (err error) {
		faults[i], err = c.multiplyOut(ctx, &c.threads[thread].reader, rows[i])
		return err
	})
	found.Wrong = cmp.Or(cmp.Or(faults...), found.Wrong)
	return err
}

// cell is one of A × B, with the magnitudes and the count of its terms, and the same one of C.
type cell struct {
	want, size, got float64
	terms           int64
}

// multiplyOut returns the first wrong cell of a row, if it has one.
func (c *check) multiplyOut(ctx context.Context, r *reader, row int64) (*Fault, error) {
	var left reader
	var buffer memory.Buffer[cell]
	defer left.free()
	defer buffer.Free()
	only, p := blocks.Range{From: row, To: row + 1}, precisionOf(c.Type)
	all := blocks.Range{To: c.B.Cols}
	for cols := range all.Steps(closeColumns) {
		cells := buffer.Take(int(cols.Len()))
		clear(cells)
		if err := left.each(ctx, c.A, only, anyColumn, func(a *run) error {
			return r.each(ctx, c.B, a.span, cols, func(b *run) error {
				if at, stored := a.find(b.row); stored {
					addRow(cells, cols.From, a.values[at], b)
				}
				return nil
			})
		}); err != nil {
			return nil, err
		}
		if err := r.each(ctx, c.C, only, cols, func(got *run) error {
			for e, v := range got.values {
				cells[got.col(e)-cols.From].got = v
			}
			return nil
		}); err != nil {
			return nil, err
		}
		for j, cell := range cells {
			off, bound := math.Abs(cell.got-cell.want), p.cellBound(cell.size, cell.terms)
			if !(off <= bound) && !p.mayOverflow(cell.size, cell.terms) {
				fits := off <= precisionOf(blocks.Float32).cellBound(cell.size, cell.terms)
				return &Fault{Row: row, Kind: WrongCell, Error: off, Bound: bound, Col: cols.From + int64(j), Got: cell.got, Want: cell.want, FitsFloat32: fits}, nil
			}
		}
	}
	return nil, nil
}

// addRow adds a times b to the cells, the first of which is in the given column.
func addRow(cells []cell, first int64, a float64, b *run) {
	for e, v := range b.values {
		// Adding a zero rounds nothing.
		if term := a * v; term != 0 {
			cell := &cells[b.col(e)-first]
			cell.want, cell.size, cell.terms = cell.want+term, cell.size+math.Abs(term), cell.terms+1
		}
	}
}
