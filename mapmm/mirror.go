package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
)

// A dense Gram matrix is computed only on and above its diagonal. A cell and its
// mirror image would add the same terms in the same order, so no bit changes.

// mirrorFrom is the least side and inner dimension at which the flops that are
// saved outweigh writing half of the result by columns.
const mirrorFrom = 96

// isBelowDiagonal reports whether a job leaves all cells of a box to their mirror images.
func (j *Job) isBelowDiagonal(box blocks.Box) bool { return j.Mirrored && box.Cols.To <= box.Rows.From }

// mirror is the Output that completes finished tiles, of which only the cells on
// and above the diagonal are right. It passes each cell of the result on once.
type mirror[T blocks.Float] struct{ Output }

func (m mirror[T]) Put(ctx context.Context, task Task, block blocks.Block) error {
	tile, finished := block.(blocks.Dense[T])
	if !finished {
		return m.Output.Put(ctx, task, block)
	}
	whole := task.Box()
	put := func(box blocks.Box, cells blocks.Dense[T]) error {
		task.Rows, task.Cols = box.Rows, box.Cols
		return m.Output.Put(ctx, task, cells)
	}
	// The diagonal crosses a square, with a part of the tile above it and a part to its right.
	crossed := whole.Rows.Intersect(whole.Cols)
	above := blocks.Box{Rows: whole.Rows.Intersect(blocks.Range{To: whole.Cols.From}), Cols: whole.Cols}
	right := blocks.Box{Rows: crossed, Cols: blocks.Range{From: crossed.To, To: whole.Cols.To}}
	for _, box := range []blocks.Box{above, right} {
		if box.IsEmpty() {
			continue
		}
		cells := tile.Slice(box.Within(whole))
		if err := put(box, cells); err != nil {
			return err
		}
		if err := put(box.T(), cells.T()); err != nil {
			return err
		}
	}
	if crossed.Len() == 0 {
		return nil
	}
	square := blocks.Box{Rows: crossed, Cols: crossed}
	cells := tile.Slice(square.Within(whole))
	cells.Symmetrize()
	return put(square, cells)
}
